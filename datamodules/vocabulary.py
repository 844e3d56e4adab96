"""Words to ids, and back."""

import base64
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self, get_args

from pydantic import BaseModel

from metacomp.core.errors import MetacompError
from metacomp.core.files import REPEAT_COMMAND, digest, read_record, with_checksum, write_json
from metacomp.core.words import Words
from metacomp.datamodules.anchoring.reader import Reader
from metacomp.datamodules.example import Example
from metacomp.datamodules.segmenters import SEGMENTERS, BytePairs, Segmenter, Tokenising

FORMAT = 1

# The special tokens are ids with no spelling, so a user's "<pad>" is just a word.
PAD, BOS, EOS, UNK = range(4)
SPECIALS = 4


class TokenTable:
    """The tokens of one side, numbered from `SPECIALS`."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self.tokens = list(tokens)
        self.ids = {token: number for number, token in enumerate(self.tokens, SPECIALS)}

    def __len__(self) -> int:
        return SPECIALS + len(self.tokens)

    def encode(self, tokens: Iterable[str]) -> list[int]:
        return [self.ids.get(token, UNK) for token in tokens]


class _Stored(BaseModel):
    segmenter: dict[str, str]
    source: list[str]
    target: list[str]


class Vocabulary:
    def __init__(self, source: Iterable[str], target: Iterable[str], segmenter: Segmenter | None = None) -> None:
        """The tokens of each side. Without a segmenter, they are whole words."""
        self.source = TokenTable(source)
        self.target = TokenTable(target)
        self.segmenter = segmenter or Segmenter()

    @classmethod
    def learn(cls, examples: Sequence[Example], tokens: str = "words", bpe_size: int = 10_000) -> "Vocabulary":
        if tokens not in get_args(Tokenising):
            raise MetacompError(f"There are no '{tokens}' tokens. Choose from: {', '.join(get_args(Tokenising))}.")
        segmenter = BytePairs.learn(examples, bpe_size) if tokens == "bpe" else SEGMENTERS[tokens](b"")
        return cls([], [], segmenter).extended(examples)

    def extended(self, examples: Sequence[Example]) -> Self:
        """With the tokens that only these examples have, the most frequent first. Known tokens keep their ids."""

        def extend(table: TokenTable, sentences: Iterable[Sequence[str]]) -> list[str]:
            counts = Counter(token for tokens in sentences for token in tokens)
            unknown = [token for token in counts if token not in table.ids]
            return table.tokens + sorted(unknown, key=lambda token: (-counts[token], token))

        source = extend(self.source, (self.segmenter.split(example.source) for example in examples))
        target = extend(self.target, (self.segmenter.split_target(example.target) for example in examples))
        return type(self)(source, target, self.segmenter)

    def completed(self, examples: Sequence[Example]) -> Self:
        """A pretrained tokenizer's vocabulary, with the characters that it lacks. Any other stays as it is."""
        if not self.segmenter.pieces():
            return self
        segmenter = self.segmenter.keeping(examples)
        both = type(self)(self.source.tokens, self.target.tokens, segmenter).extended(examples)
        missing = {*both.source.tokens, *both.target.tokens} - set(self.target.ids)
        tokens = self.target.tokens + sorted(missing)
        return type(self)(tokens, tokens, segmenter)

    def encode_source(self, words: Words) -> list[int]:
        return self.source.encode(self.segmenter.split(words))

    def encode_target(self, words: Words) -> list[int]:
        return [*self.target.encode(self.segmenter.split_target(words)), EOS]

    def decode(self, ids: Sequence[int], source: Words) -> Words:
        return self.segmenter.join(self.tokens_of(ids, source))

    def tokens_of(self, ids: Sequence[int], source: Words) -> list[str]:
        """Those of a prediction. An id past the target vocabulary copies the source token at that position."""
        tokens = self.target.tokens
        copies = self.segmenter.split(source) if max(ids, default=0) >= len(self.target) else ()
        return [tokens[i - SPECIALS] if i < len(self.target) else copies[i - len(self.target)] for i in ids]

    def fingerprint(self) -> str:
        return digest([self.source.tokens, self.target.tokens])

    def reads_as(self, other: "Vocabulary") -> bool:
        return self.fingerprint() == other.fingerprint() and self.segmenter.model == other.segmenter.model

    def save(self, path: Path) -> None:
        segmenter = {"kind": self.segmenter.kind, "model": base64.b64encode(self.segmenter.model).decode()}
        sides = {"source": self.source.tokens, "target": self.target.tokens}
        write_json(path, with_checksum(FORMAT, {"segmenter": segmenter, **sides}))

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        record = read_record(path, FORMAT, _Stored, REPEAT_COMMAND)
        try:
            kinds = SEGMENTERS | {Reader.kind: Reader}
            segmenter = kinds[record.segmenter["kind"]](base64.b64decode(record.segmenter["model"]))
        except (KeyError, ValueError, RuntimeError) as error:
            raise MetacompError(f"{path} is damaged ({error}). Restore it from a copy, or {REPEAT_COMMAND}.") from error
        return cls(record.source, record.target, segmenter)
