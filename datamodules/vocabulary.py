"""Words to tokens to ids, and back."""

import base64
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import sentencepiece

from metacomp.core.errors import MetacompError
from metacomp.core.files import digest, read_versioned, write_json
from metacomp.core.words import Words
from metacomp.datamodules.example import Example

FORMAT = 1

# The special tokens are ids with no spelling, so a user's "<pad>" is just a word.
PAD, BOS, EOS, UNK = range(4)
SPECIALS = 4


class Segmenter:
    """Cuts words into tokens. This one keeps them whole."""

    kind = "words"

    def __init__(self, model: bytes = b"") -> None:
        self.model = model

    def split(self, words: Words) -> Sequence[str]:
        return words

    def join(self, tokens: Sequence[str]) -> Words:
        return tuple(tokens)


class Characters(Segmenter):
    kind = "characters"

    def split(self, words: Words) -> Sequence[str]:
        return tuple(" ".join(words))

    def join(self, tokens: Sequence[str]) -> Words:
        return tuple("".join(tokens).split())


class BytePairs(Segmenter):
    kind = "bpe"

    def __init__(self, model: bytes) -> None:
        super().__init__(model)
        self.processor = sentencepiece.SentencePieceProcessor(model_proto=model)

    @classmethod
    def learn(cls, examples: Sequence[Example], size: int) -> "BytePairs":
        """Merges learned on sources and targets together."""
        model = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=(" ".join(side) for e in examples for side in (e.source, e.target)),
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
        return self.processor.encode(" ".join(words), out_type=str)

    def join(self, tokens: Sequence[str]) -> Words:
        return tuple("".join(tokens).replace("\u2581", " ").split())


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

    def pieces(self) -> list[str]:
        return [self.tokenizer.id_to_token(number) or "" for number in range(self.tokenizer.get_vocab_size())]


SEGMENTERS = {segmenter.kind: segmenter for segmenter in (Segmenter, Characters, BytePairs, PretrainedPieces)}


class TokenTable:
    """The tokens of one side, numbered from `SPECIALS`."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self.tokens = list(tokens)
        self.ids = {token: number for number, token in enumerate(self.tokens, SPECIALS)}

    def __len__(self) -> int:
        return SPECIALS + len(self.tokens)

    def encode(self, tokens: Iterable[str]) -> list[int]:
        return [self.ids.get(token, UNK) for token in tokens]


class Vocabulary:
    def __init__(self, source: Iterable[str], target: Iterable[str], segmenter: Segmenter | None = None) -> None:
        """The tokens of each side. Without a segmenter, they are whole words."""
        self.source = TokenTable(source)
        self.target = TokenTable(target)
        self.segmenter = segmenter or Segmenter()

    @classmethod
    def learn(cls, examples: Sequence[Example], tokens: str = "words", bpe_size: int = 10_000) -> "Vocabulary":
        if tokens not in ("words", "characters", "bpe"):
            raise MetacompError(f"There are no '{tokens}' tokens. Choose words, characters or bpe.")
        segmenter = BytePairs.learn(examples, bpe_size) if tokens == "bpe" else SEGMENTERS[tokens](b"")
        return cls([], [], segmenter).extended(examples)

    def extended(self, examples: Sequence[Example]) -> Self:
        """With the tokens that only these examples have, the most frequent first. Known tokens keep their ids."""

        def extend(table: TokenTable, sentences: Iterable[Words]) -> list[str]:
            counts = Counter(token for words in sentences for token in self.segmenter.split(words))
            unknown = [token for token in counts if token not in table.ids]
            return table.tokens + sorted(unknown, key=lambda token: (-counts[token], token))

        source = extend(self.source, (example.source for example in examples))
        target = extend(self.target, (example.target for example in examples))
        return type(self)(source, target, self.segmenter)

    def encode_source(self, words: Words) -> list[int]:
        return self.source.encode(self.segmenter.split(words))

    def encode_target(self, words: Words) -> list[int]:
        return [*self.target.encode(self.segmenter.split(words)), EOS]

    def decode(self, ids: Sequence[int], source: Words) -> Words:
        """Spell a prediction. An id past the target vocabulary copies the source token at that position."""
        tokens = self.target.tokens
        copies = self.segmenter.split(source) if max(ids, default=0) >= len(self.target) else ()
        spelt = [tokens[i - SPECIALS] if i < len(self.target) else copies[i - len(self.target)] for i in ids]
        return self.segmenter.join(spelt)

    def fingerprint(self) -> str:
        return digest([self.source.tokens, self.target.tokens])

    def save(self, path: Path) -> None:
        segmenter = {"kind": self.segmenter.kind, "model": base64.b64encode(self.segmenter.model).decode()}
        sides = {"source": self.source.tokens, "target": self.target.tokens}
        write_json(path, {"format": FORMAT, "segmenter": segmenter, **sides})

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        record = read_versioned(path, FORMAT)
        segmenter = SEGMENTERS[record["segmenter"]["kind"]](base64.b64decode(record["segmenter"]["model"]))
        return cls(record["source"], record["target"], segmenter)
