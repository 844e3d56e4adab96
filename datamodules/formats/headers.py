"""Telling a table's header from its examples, and finding the source and the target by their columns' names."""

import re
from collections import Counter
from collections.abc import Sequence

PLAIN_NAMES = {
    "source": {"source", "sources", "src", "input", "inputs"},
    "target": {"target", "targets", "tgt", "trg", "output", "outputs"},
}
"""These say which side a column is. The usual names only suggest it."""
USUAL_NAMES = {
    "source": {"in", "question", "sentence", "command", "commands", "text", "utterance", "prompt", "nl"}
    | {"instruction", "intent", "description", "natural language", "lemma"},
    "target": {"out", "answer", "query", "sql", "action", "actions", "label", "logical form", "lf", "parse", "program"}
    | {"translation", "completion", "response", "code", "snippet", "meaning", "mr", "meaning representation", "funql"}
    | {"semantic parse", "sparql", "form"},
}
OTHER_NAMES = {"id", "english", "german", "french", "spanish", "italian", "chinese", "en", "de", "fr", "es", "it", "zh"}
"""These mark a header, but do not say which way to translate."""
SUFFIXES = {"text", "texts", "sentence", "sentences", "seq", "sequence", "str", "string", "tokens", "words"}

ABOUT_A_SIDE = {"id", "split", "type", "length", "len", "toks", "lang", "language"}
"""A column such as `question_id` only tells something about a side."""
NAME = re.compile(r"[^\W\d][\w#/.()-]{0,30}(?: [\w#/()-]{1,20}){0,3}")
MOST_ROWS_LIKE_A_HEADER = 0.05
FEWEST_ROWS_TO_COMPARE = 5
ROWS_COMPARED = 10_000


def bare_name(cell: str) -> str:
    """`SourceText`, `source_text` and `Source (en)` all give `source`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"\(\w+\)$", "", cell))
    words = re.split(r"[\s_.-]+", spaced.strip().casefold())
    return " ".join(words[:-1] if len(words) > 1 and words[-1] in SUFFIXES else words)


def column_named(side: str, cells: Sequence[str], plain_only: bool = False) -> int | None:
    """The one column whose name says that it is this side, counted from 0."""
    names = [bare_name(cell) for cell in cells]
    for known in [PLAIN_NAMES] if plain_only else [PLAIN_NAMES, USUAL_NAMES]:
        columns = [column for column, name in enumerate(names) if name in known[side]]
        if columns and known is USUAL_NAMES:  # Beside `answer`, a `gold_sql` or a `target_lf` may as well be meant.
            words = PLAIN_NAMES[side] | USUAL_NAMES[side]
            columns = [column for column, name in enumerate(names) if column in columns or _hints_at(name, words)]
        if columns:
            return columns[0] if len(columns) == 1 else None
    return None


def _hints_at(name: str, words: set[str]) -> bool:
    parts = name.split()
    return bool(words.intersection(parts)) and parts[-1] not in ABOUT_A_SIDE


def names_both_sides(cells: Sequence[str]) -> bool:
    return all(column_named(side, cells) is not None for side in PLAIN_NAMES)


def has_header_words(cells: Sequence[str]) -> bool:
    known = OTHER_NAMES.union(*PLAIN_NAMES.values(), *USUAL_NAMES.values())
    names = {bare_name(cell) for cell in cells}
    return len(names & known) > 1 or bool(names & set(PLAIN_NAMES))


def first_is_unlike_the_rest(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row reads as names, one of which no other row uses, and hardly any other row does."""
    rows = rows[:ROWS_COMPARED]
    rows_with = Counter(word for cells in rows for word in _words_by_column(cells))

    def could_be_names(cells: Sequence[str]) -> bool:
        filled = [cell.casefold() for cell in cells if cell]
        if len(filled) < 2 or not all(map(NAME.fullmatch, filled)):
            return False
        if filled[0] in filled[1].split("_") or filled[1] in filled[0].split("_"):  # A primitive: `jump` and `I_JUMP`.
            return False
        shared_columns = {column for column, word in _words_by_column(cells) if rows_with[column, word] > 1}
        return len(shared_columns) < len(filled)

    if len(rows) <= FEWEST_ROWS_TO_COMPARE or not could_be_names(rows[0]):
        return False
    others = rows[2:]  # The first row may be a title, with the header under it.
    return sum(map(could_be_names, others)) <= MOST_ROWS_LIKE_A_HEADER * len(others)


def _words_by_column(cells: Sequence[str]) -> set[tuple[int, str]]:
    return {(column, word) for column, cell in enumerate(cells) for word in cell.casefold().split()}
