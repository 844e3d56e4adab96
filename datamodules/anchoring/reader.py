"""The anchored network's segmenter. A source becomes pieces, and a target becomes labels and copied pieces."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from typing import Self

from pydantic import BaseModel

from metacomp.core.brackets import balanced_brackets
from metacomp.core.words import Words
from metacomp.datamodules.anchoring.phrases import learn_phrases
from metacomp.datamodules.anchoring.pieces import cut, learn_unusual_seams
from metacomp.datamodules.anchoring.symbols import learn_joints, symbols
from metacomp.datamodules.example import Example
from metacomp.datamodules.segmenters import GLUE, SEGMENTERS, Segmenter, glued

SPELLINGS: tuple[Callable[[str], str], ...] = (str, str.capitalize, str.lower, str.upper)

SEPARATORS = (",", ".", ";")
SPACE = "\u2423"
"""It stands for a space, where the text is read by character."""

MOSTLY = 0.8
SHARE_WITH_REPEATS = 0.02
MOST_SAMPLED = 2_000
MOST_SLOTS = 5
RARE = 50
MANY_EXAMPLES, MANY_UNIQUE = 50, 0.3

log = logging.getLogger(__name__)


class Lexicon(BaseModel):
    """What the training set shows of how its text is written."""

    first_cut: tuple[str, str]
    """The kind and the model of the segmenter that makes the words."""
    joints: str
    unusual_seams: set[str]
    brackets: dict[str, str]
    """Those that give targets their structure."""
    written: set[str]
    """The target symbols that the source does not always supply."""
    copied: set[str]
    """The target tokens that it mostly does."""
    rare: dict[str, int]
    """How often each rare piece of the sources occurs, in lower case."""
    phrases: set[Words] = set()
    staying: set[str] = set()
    """The closing brackets and the separators. No piece of the source stands for them."""
    with_slots: set[str] = set()
    """The labels whose brackets hold few items, so that an item's place in them can have a meaning."""
    repeats_copies: bool = False
    """Whether targets copy a piece more often than their source has it, as SPARQL does with a name."""


class Reader(Segmenter):
    kind = "anchored"

    def __init__(self, model: bytes) -> None:
        super().__init__(model)
        self.lexicon = Lexicon.model_validate_json(model)
        kind, first_model = self.lexicon.first_cut
        self._first = SEGMENTERS[kind](first_model.encode())
        self.by_character = self._first.by_character
        self._phrases_from = defaultdict(list)
        for phrase in sorted(self.lexicon.phrases, key=len, reverse=True):
            self._phrases_from[phrase[0]].append(phrase)
        self._pieces = lru_cache(2**16)(lambda word: cut(word, self.lexicon.unusual_seams))
        self.depth = lru_cache(2**16)(self._depth)

    def __reduce__(self) -> tuple[type[Self], tuple[bytes]]:
        return type(self), (self.model,)

    @classmethod
    def of(cls, lexicon: Lexicon) -> Self:
        return cls(json.dumps(dict(lexicon), default=sorted, sort_keys=True).encode())

    @classmethod
    def learn(cls, train: Sequence[Example], usual: Segmenter) -> Self:
        """It starts from the tokens of the `usual` segmenter if those are characters, and otherwise from words."""
        first = usual if usual.by_character else Segmenter()
        pairs = [Example(_words(each.source, first), _words(each.target, first)) for each in train]
        joints = learn_joints(pairs)
        pairs = [Example(each.source, symbols(each.target, joints)) for each in pairs]
        unusual_seams = learn_unusual_seams(pairs)
        supplied, seen = _count_supplied(pairs, unusual_seams)
        mostly_supplied = {symbol for symbol in seen if supplied[symbol] >= MOSTLY * seen[symbol]}
        targets = sorted({pair.target for pair in pairs})
        balanced = balanced_brackets(list(map("".join, targets)))
        brackets = {opening: closing for opening, closing in balanced.items() if not _is_mostly_copied(opening, pairs)}
        structure = {*brackets, *brackets.values()}
        written = {each for each in seen if supplied[each] < seen[each] or each in structure}
        copied = mostly_supplied | {piece for each in seen.keys() - written for piece in cut(each, unusual_seams)}
        lexicon = Lexicon(
            first_cut=(first.kind, first.model.decode()),
            joints=joints,
            unusual_seams=unusual_seams,
            brackets=brackets,
            written=written,
            copied=copied - structure,
            rare=_count_rare(pairs, unusual_seams),
        )

        unique = sorted(symbol for symbol in written if seen[symbol] == 1 and not supplied[symbol])
        if len(train) >= MANY_EXAMPLES and len(unique) > MANY_UNIQUE * len(train):
            log.warning(
                f"{len(unique):,} target words, such as '{unique[0]}', occur once and cannot be copied. "
                "If they are parts of the source's words, try dataset.tokens=characters."
            )

        sample = targets[:: 1 + len(targets) // MOST_SAMPLED]
        lexicon.phrases = learn_phrases(sample, cls.of(lexicon).depth, lexicon.copied, written)
        reader = cls.of(lexicon)
        in_tokens = [reader.split_target(target) for target in {example.target for example in train}]
        lexicon.staying = set(filter(reader._stays, {token for tokens in in_tokens for token in tokens}))
        lexicon.with_slots = reader._with_few_items(in_tokens)
        some = sorted({(each.source, each.target) for each in train})[:: 1 + len(train) // MOST_SAMPLED]
        lexicon.repeats_copies = sum(reader._repeats_a_copy(*pair) for pair in some) > SHARE_WITH_REPEATS * len(some)
        return cls.of(lexicon)

    def split(self, words: Words) -> Sequence[str]:
        return [piece for word in _words(words, self._first) for piece in self._pieces(word)]

    def split_target(self, words: Words) -> Sequence[str]:
        """The longest phrase that fits, or else a symbol. One that is always copied is cut as sources are."""
        tokens: list[str] = []
        of_target, place = symbols(_words(words, self._first), self.lexicon.joints), 0
        while place < len(of_target):
            symbol = of_target[place]
            fitting = (
                each for each in self._phrases_from.get(symbol, ()) if of_target[place : place + len(each)] == each
            )
            phrase = next(fitting, (symbol,))
            if len(phrase) > 1 or symbol in self.lexicon.written or GLUE in symbol:
                tokens.append(" ".join(phrase))
            else:
                tokens += [token for piece in self._pieces(symbol) for token in (GLUE, piece)][1:]
            place += len(phrase)
        return tokens

    def join(self, tokens: Sequence[str]) -> Words:
        words = glued(tokens)
        return self._first.join([" " if word == SPACE else word for word in words]) if self.by_character else words

    def is_label(self, token: str) -> bool:
        """Whether the network can write it without a source piece to copy."""
        return token in self.lexicon.written or token not in self.lexicon.copied

    def _depth(self, token: str) -> int:
        """The brackets that it opens, less those that it closes."""
        return sum(token.count(each) - token.count(closing) for each, closing in self.lexicon.brackets.items())

    def _stays(self, token: str) -> bool:
        return self.depth(token) < 0 or (token.strip(GLUE) in SEPARATORS and token not in self.lexicon.copied)

    def _repeats_a_copy(self, source: Words, target: Words) -> bool:
        copies = Counter(token.casefold() for token in self.split_target(target) if not self.is_label(token))
        return bool(copies - Counter(map(str.casefold, self.split(source))))

    def _with_few_items(self, targets: Collection[Sequence[str]]) -> set[str]:
        most_items: Counter[str] = Counter()
        for target in targets:
            open_labels: list[tuple[str, list[str]]] = []
            for token in target:
                if open_labels and self.depth(token) < 0:
                    label, items = open_labels.pop()
                    most_items[label] = max(most_items[label], len(items))
                    continue
                if open_labels:
                    open_labels[-1][1].append(token)
                if self.depth(token) > 0:
                    open_labels.append((token, []))
        return {label for label, items in most_items.items() if items <= MOST_SLOTS}


def _words(words: Words, first: Segmenter) -> Words:
    return tuple(SPACE if token == " " else token for token in first.split(words)) if first.by_character else words


def _count_supplied(pairs: Sequence[Example], unusual_seams: set[str]) -> tuple[Counter[str], Counter[str]]:
    """For each target symbol: the examples whose source has all its pieces, and all the examples that have it."""

    @lru_cache(2**16)
    def pieces(word: str) -> Words:
        return cut(word, unusual_seams)

    supplied: Counter[str] = Counter()
    seen: Counter[str] = Counter()
    for pair in pairs:
        spelt = {spell(piece) for word in pair.source for piece in pieces(word) for spell in SPELLINGS}
        seen.update(set(pair.target))
        supplied.update(symbol for symbol in set(pair.target) if spelt.issuperset(pieces(symbol)))
    return supplied, seen


def _is_mostly_copied(character: str, pairs: Sequence[Example]) -> bool:
    counts = [("".join(pair.source).count(character), "".join(pair.target).count(character)) for pair in pairs]
    is_supplied = [in_source >= in_target for in_source, in_target in counts if in_target]
    return sum(is_supplied) >= MOSTLY * len(is_supplied)


def _count_rare(pairs: Sequence[Example], unusual_seams: set[str]) -> dict[str, int]:
    pieces: Counter[str] = Counter()
    for word, count in Counter(word.lower() for pair in pairs for word in pair.source).items():
        pieces.update(dict.fromkeys(cut(word, unusual_seams), count))
    return {piece: count for piece, count in pieces.items() if count <= RARE}
