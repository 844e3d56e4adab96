"""Text as a tuple of words."""

import re
import sys
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

Words = tuple[str, ...]


def to_words(text: str) -> Words:
    return tuple(map(sys.intern, unicodedata.normalize("NFC", text).split()))


def cut_punctuation(word: str) -> tuple[Words, str, Words]:
    """What stands before a word, the word, and what follows. `(Kai's),` gives `(`, `Kai`, and `'s`, `)`, `,`."""
    inside = [place for place, character in enumerate(word) if not _is_punctuation(character)]
    if not inside:
        return (), word, ()
    start, end = inside[0], inside[-1] + 1
    core, *endings = re.split("(?=['\u2019])", word[start:end])
    return tuple(word[:start]), core, (*endings, *word[end:])


def bare_words(words: Words) -> list[str]:
    """In lower case, and without the punctuation around them."""
    return list(map(_bare, words))


@lru_cache(2**16)
def _bare(word: str) -> str:
    return cut_punctuation(word)[1].casefold()


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character).startswith("P") and character != "_"


class Respaced(str):
    """Words with one space between them, which remember how they were written. In SQL, that can matter."""

    written: str


def spaced(text: str) -> str:
    """The text's words, with one space between them. `as_written` gives the text back."""
    written, plain = as_written(text).strip(), " ".join(to_words(text))
    if plain == written:
        return plain
    respaced = Respaced(plain)
    respaced.written = written
    return respaced


def as_written(text: str) -> str:
    return text.written if isinstance(text, Respaced) else text


COLUMN_MARK = "\u241f"
"""The word that stands between the columns of a source that has several."""


def to_columns(words: Words) -> list[Words]:
    columns: list[list[str]] = [[]]
    for word in words:
        if word == COLUMN_MARK:
            columns.append([])
        else:
            columns[-1].append(word)
    return list(map(tuple, columns))


def from_columns(columns: Sequence[Words]) -> Words:
    return tuple(word for column in columns for word in (COLUMN_MARK, *column))[1:]
