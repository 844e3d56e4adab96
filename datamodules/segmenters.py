"""Words to tokens, and back."""

import io
import json
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal

import sentencepiece

from metacomp.core.errors import MetacompError
from metacomp.core.words import COLUMN_MARK, Words, cut_punctuation, to_columns
from metacomp.datamodules.example import Example

SPACE_MARK = "\u2581"
"""SentencePiece writes a space as this. Where the text itself has it, it is replaced by one that no word can hold."""
STAND_IN = "\u2003"
PRIVATE_STAND_IN = "\U0010fffd"  # For a pretrained tokenizer, which would cut the text at the other.
PART_OF_A_CHARACTER = "\ufffd"

# These marks hold white space, so no word can be taken for one.
GLUE = "\u200a"
"""It stands at the side of a token that touches its neighbour."""
CASE_MARKS: dict[str, Callable[[str], str]] = {"<first capital>": str.capitalize, "<all capitals>": str.upper}

Tokenising = Literal["words", "text", "characters", "bpe"]
ColumnTokenising = Literal["words", "text", "characters", "tags"]


class Segmenter:
    """Cuts words into tokens. This one keeps them whole."""

    kind = "words"
    by_character = False

    def __init__(self, model: bytes = b"") -> None:
        self.model = model

    def split(self, words: Words) -> Sequence[str]:
        return words

    def split_target(self, words: Words) -> Sequence[str]:
        return self.split(words)

    def join(self, tokens: Sequence[str]) -> Words:
        return tuple(tokens)

    def beginnings(self, tokens: Sequence[str]) -> list[str]:
        """The texts that these tokens may start, if more follow. One ends in a space if its last word is over."""
        with_a_letter = " ".join(self.join([*tokens, "a"]))
        return [with_a_letter[:-1].rstrip(PART_OF_A_CHARACTER)]

    def pieces(self) -> list[str]:
        """The tokens of a pretrained model's tokenizer, by their ids. Other segmenters have none."""
        return []

    def keeping(self, examples: Sequence[Example]) -> "Segmenter":
        """One that gives these examples' text back unchanged, if this one does not and can be made to."""
        return self


class Characters(Segmenter):
    kind = "characters"
    by_character = True

    def split(self, words: Words) -> Sequence[str]:
        return tuple(" ".join(words))

    def join(self, tokens: Sequence[str]) -> Words:
        return tuple("".join(tokens).split())


class Tags(Segmenter):
    """Cuts at semicolons and commas too. A tag keeps a semicolon, so that the tag `V` is not the letter."""

    def split(self, words: Words) -> Sequence[str]:
        return tuple(f";{tag}" for word in words for tag in re.split("[;,]", word) if tag)


class Text(Segmenter):
    """Cuts punctuation off a word, and writes its capitals as a mark after it: `Kai?` is `kai`, a mark, and `?`.

    So a model that copies a token can give it other punctuation, and another case. Nothing is lost.
    """

    kind = "text"

    def split(self, words: Words) -> Sequence[str]:
        return [token for word in words for token in _text_tokens(word)]

    def join(self, tokens: Sequence[str]) -> Words:
        spelt: list[str] = []
        for token in tokens:
            if token not in CASE_MARKS:
                spelt.append(token)
            elif spelt:
                spelt[-1] = CASE_MARKS[token](spelt[-1])
        return glued(spelt)

    def beginnings(self, tokens: Sequence[str]) -> list[str]:
        """A mark may yet change the last word's case."""
        is_marked = any(token in CASE_MARKS for token in tokens[-1:])
        recased = [] if is_marked else [[*tokens, mark] for mark in CASE_MARKS]
        return [" ".join(self.join(each)) for each in (tokens, *recased)]


def glued(tokens: Sequence[str]) -> Words:
    return tuple(re.sub(f" ?{GLUE} ?", "", " ".join(tokens)).split())


@lru_cache(2**16)
def _text_tokens(word: str) -> tuple[str, ...]:
    opening, core, closing = cut_punctuation(word)
    tokens = [core]
    for mark, recase in CASE_MARKS.items():
        if core != core.lower() and recase(core.lower()) == core and core.isalpha():
            tokens = [core.lower(), mark]
            break
    return (*(each + GLUE for each in opening), *tokens, *(GLUE + each for each in closing))


class Columns(Segmenter):
    """Cuts each column of a source in its own way. The model is JSON that names those ways, and the target's."""

    kind = "columns"

    def __init__(self, model: bytes) -> None:
        super().__init__(model)
        kinds = json.loads(model)
        ways = {"words": Segmenter(), "text": Text(), "characters": Characters(), "tags": Tags()}
        self.of_columns = [ways[kind] for kind in kinds["source"]]
        self.of_target = ways[kinds["target"]]
        self.by_character = any(each.by_character for each in self.of_columns)

    @classmethod
    def of(cls, source: Sequence[str], target: str) -> "Columns":
        return cls(json.dumps({"source": list(source), "target": target}).encode())

    def split(self, words: Words) -> Sequence[str]:
        if COLUMN_MARK not in words:  # Only a source has several columns.
            return self.of_target.split(words)
        columns = zip(self.of_columns, to_columns(words), strict=False)
        return [token for segmenter, column in columns for token in (COLUMN_MARK, *segmenter.split(column))][1:]

    def join(self, tokens: Sequence[str]) -> Words:
        return self.of_target.join(tokens)

    def beginnings(self, tokens: Sequence[str]) -> list[str]:
        return self.of_target.beginnings(tokens)


class BytePairs(Segmenter):
    kind = "bpe"

    def __init__(self, model: bytes) -> None:
        super().__init__(model)
        self.processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        self.knows_stand_in = self.processor.piece_to_id(STAND_IN) != self.processor.unk_id()

    @classmethod
    def learn(cls, examples: Sequence[Example], size: int) -> "BytePairs":
        """Merges learned on sources and targets together."""
        model = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=(_spaced(side) for e in examples for side in (e.source, e.target)),
                model_writer=model,
                model_type="bpe",
                vocab_size=size,
                hard_vocab_limit=False,
                character_coverage=1.0,
                normalization_rule_name="identity",
                max_sentence_length=1_000_000,
                unk_piece="<\t>",
                bos_id=-1,
                eos_id=-1,
                minloglevel=2,
            )
        except RuntimeError as error:
            raise MetacompError(f"dataset.bpe_size={size} cannot hold the text's characters. Raise it.") from error
        return cls(model.getvalue())

    def split(self, words: Words) -> Sequence[str]:
        return self.processor.encode(_spaced(words) if self.knows_stand_in else " ".join(words), out_type=str)

    def join(self, tokens: Sequence[str]) -> Words:
        return tuple("".join(tokens).replace(SPACE_MARK, " ").replace(STAND_IN, SPACE_MARK).split())


def _spaced(words: Words) -> str:
    return " ".join(words).replace(SPACE_MARK, STAND_IN)


class PretrainedPieces(Segmenter):
    """A Hugging Face tokenizer, kept whole as its JSON."""

    kind = "pretrained"

    def __init__(self, model: bytes) -> None:
        from tokenizers import Tokenizer

        super().__init__(model)
        self.tokenizer = Tokenizer.from_buffer(model)
        self.tokenizer.encode_special_tokens = True  # A user's "</s>" is just text.

    def split(self, words: Words) -> Sequence[str]:
        return self.tokenizer.encode(" ".join(words), add_special_tokens=False).tokens

    def join(self, tokens: Sequence[str]) -> Words:
        return tuple(self.tokenizer.decoder.decode(list(tokens)).split())

    def beginnings(self, tokens: Sequence[str]) -> list[str]:
        next_piece_decides = len(self.join(["a", "a"])) > 1  # As WordPiece's `##` does.
        return [" ".join(self.join(tokens))] if next_piece_decides else super().beginnings(tokens)

    def pieces(self) -> list[str]:
        return [self.tokenizer.id_to_token(number) or "" for number in range(self.tokenizer.get_vocab_size())]


class SpellingPieces(PretrainedPieces):
    """Text that the tokenizer has no piece for is cut into its characters, which a vocabulary can then add."""

    kind = "pretrained_spelling"

    def __init__(self, model: bytes) -> None:
        super().__init__(model)
        added = self.tokenizer.get_added_tokens_decoder().values()
        self.special_tokens = {token.content for token in added if token.special}
        self.marks_spaces = self.tokenizer.token_to_id(SPACE_MARK) is not None

    def split(self, words: Words) -> Sequence[str]:
        text = " ".join(words)
        if self.marks_spaces:
            text = text.replace(SPACE_MARK, PRIVATE_STAND_IN)
        tokens: list[str] = []
        encoded = self.tokenizer.encode(text, add_special_tokens=False)
        unknown = getattr(self.tokenizer.model, "unk_token", None)  # A unigram model gives the text itself.
        for token, (start, end) in zip(encoded.tokens, encoded.offsets, strict=True):
            if token == unknown:
                tokens += text[start:end]
            elif token in self.special_tokens or self.tokenizer.token_to_id(token) is None:
                tokens += token
            else:
                tokens.append(token)
        return tokens

    def join(self, tokens: Sequence[str]) -> Words:
        words = super().join(tokens)
        return tuple(word.replace(PRIVATE_STAND_IN, SPACE_MARK) for word in words) if self.marks_spaces else words

    def uncut(self) -> "SpellingPieces":
        """Without the truncation, padding and dropout that were saved with the tokenizer."""
        saved = json.loads(self.model)
        if "dropout" in saved["model"]:
            saved["model"]["dropout"] = None
        return SpellingPieces(json.dumps(saved | {"truncation": None, "padding": None}).encode())

    def keeping(self, examples: Sequence[Example]) -> "SpellingPieces":
        """A normaliser that would rewrite the text, as T5's turns `m²` into `m2`, is dropped. Sources may lose case."""
        uncut = self.uncut()

        def is_kept(example: Example) -> bool:
            source, target = (uncut.join(uncut.split(words)) for words in (example.source, example.target))
            return target == example.target and " ".join(source).lower() == " ".join(example.source).lower()

        saved = json.loads(uncut.model)
        if saved["normalizer"] is None or all(map(is_kept, examples)):
            return uncut
        steps = saved["normalizer"].get("normalizers", [saved["normalizer"]])
        of_spaces = [step for step in steps if SPACE_MARK in (step.get("prepend"), step.get("content"))]
        saved["normalizer"] = {"type": "Sequence", "normalizers": of_spaces}
        return SpellingPieces(json.dumps(saved).encode())


class Bytes(Segmenter):
    """As ByT5 reads text. A byte is spelt as the character of its number."""

    kind = "bytes"

    def split(self, words: Words) -> Sequence[str]:
        return tuple(" ".join(words).encode().decode("latin-1"))

    def join(self, tokens: Sequence[str]) -> Words:
        return tuple("".join(tokens).encode("latin-1").decode(errors="ignore").split())

    def pieces(self) -> list[str]:
        return ["<pad>", "</s>", "<unk>", *map(chr, range(256))]


SEGMENTERS = {
    each.kind: each
    for each in (Segmenter, Text, Characters, Columns, BytePairs, PretrainedPieces, SpellingPieces, Bytes)
}
