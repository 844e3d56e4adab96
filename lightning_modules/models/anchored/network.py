"""The anchored network as a whole."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor

from metacomp.core.errors import MetacompError
from metacomp.core.words import Words
from metacomp.datamodules.anchoring.labels import Labels
from metacomp.datamodules.anchoring.reader import Reader
from metacomp.datamodules.anchoring.sources import Source, SourceReader
from metacomp.datamodules.anchoring.targets import Target, Targets, read_target, target_tensors
from metacomp.datamodules.batching.sending import send
from metacomp.datamodules.example import Example
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.lightning_modules.models.anchored import chain
from metacomp.lightning_modules.models.anchored.counts import count_log_likelihood
from metacomp.lightning_modules.models.anchored.encoder import Encoded, Encoder
from metacomp.lightning_modules.models.anchored.order import Order
from metacomp.lightning_modules.models.anchored.search import BeamSearch, Found
from metacomp.lightning_modules.models.anchored.steps import Stepper, Tables
from metacomp.lightning_modules.models.example_model import ExampleModel
from metacomp.lightning_modules.models.ops.packing import Packing
from metacomp.lightning_modules.models.output import ModelOutput
from metacomp.lightning_modules.models.sizes import Rate, Size, checked
from metacomp.lightning_modules.predictor import Prediction, Search

LEAST_BEAM = 16
MOST_PIECES = 200
MOST_LABELS = 10_000
MOST_CELLS = 2_000_000
"""Time and memory grow with an example's cells: its target tokens times its source pieces squared."""
CELLS_AT_ONCE = {"cpu": 200_000, "cuda": 20_000_000}
"""Examples of like size are padded together, up to about so many cells."""
SEARCHED_AT_ONCE = 1_000_000
MOST_REMEMBERED = 8_000


class Anchored(ExampleModel):
    @checked
    def __init__(
        self,
        vocabulary: Vocabulary,
        *,
        hidden: Size = 96,
        inner: Size = 32,
        dropout: Rate = 0.5,
        hiding: Rate = 0.3,
        count_floor: Annotated[float, Field(gt=0, le=1)] = 3e-4,
        order_weight: NonNegativeFloat = 2.0,
    ) -> None:
        super().__init__()
        if not isinstance(vocabulary.segmenter, Reader):
            raise MetacompError("The anchored network needs the vocabulary that Anchored.learn_vocabulary gives.")
        self.reader = vocabulary.segmenter
        self.labels = Labels(self.reader, vocabulary.target.tokens)
        if len(self.labels) > MOST_LABELS:
            raise MetacompError(
                f"The targets have {len(self.labels):,} words that are not copied, and model=anchored can write "
                f"{MOST_LABELS:,}. For translation, use model=transformer."
            )
        self.source_reader = SourceReader(vocabulary.source.tokens, self.labels)
        self.encoder = Encoder(self.labels, len(self.source_reader.feature_ids) + 1, hidden, inner, dropout, hiding)
        self.stepper = Stepper(self.labels, hidden, inner, dropout)
        self.order = Order(self.labels, order_weight)
        self.count_floor = count_floor
        self._read_before: dict[Example, tuple[Source, Target]] = {}

    @classmethod
    def learn_vocabulary(cls, train: Sequence[Example], usual: Vocabulary) -> Vocabulary:
        return Vocabulary([], [], Reader.learn(train, usual.segmenter)).extended(train)

    def check_size(self, source: Words, target: Words) -> None:
        pieces, tokens = len(self.reader.split(source)), len(self.reader.split_target(target))
        if pieces > MOST_PIECES:
            raise ValueError(f"the source has {pieces:,} pieces, and model=anchored takes {MOST_PIECES}")
        if tokens * pieces**2 > MOST_CELLS:
            raise ValueError(
                f"{tokens:,} target tokens times {pieces} source pieces squared is over model=anchored's limit "
                f"of {MOST_CELLS:,}"
            )

    def forward(self, examples: Sequence[Example]) -> ModelOutput:
        sources, targets = zip(*map(self._read, examples), strict=True)
        log_probs, counts, order, places = [], [], [], []
        with torch.autocast(self._device.type, enabled=False):  # Long products of probabilities need float32.
            encoded, tables = self._encode(sources), self.stepper.tables()
            for rows in _groups(sources, targets, CELLS_AT_ONCE.get(self._device.type, CELLS_AT_ONCE["cpu"])):
                n = max(len(sources[row].pieces) for row in rows)
                source = encoded.rows(self._sent(torch.tensor(rows)), n)
                target = self._sent(target_tensors([targets[row] for row in rows]))
                log_probs.append(chain.log_total(self._transitions(source, target, tables)))
                counts.append(count_log_likelihood(source.asks, target.columns))
                order.append(self.order.log_likelihood(target.places, target.tokens))
                places += rows
        in_order = torch.cat(log_probs)[self._sent(torch.tensor(places).argsort())]
        return ModelOutput(in_order, {"counts": -torch.cat(counts).sum(), "order": -torch.cat(order).sum()})

    def predict(self, sources: Sequence[Words], search: Search) -> list[list[Prediction]]:
        found = self._search([self._read_source(source) for source in sources], search)
        return [[Prediction(" ".join(self.reader.join(each.tokens)), each.score) for each in best] for best in found]

    def explain(self, source: Words, answer: Words) -> str:
        """Each token that has an anchor, as `[piece -> token]`. A piece that occurs twice has its number."""
        read, texts = self._read_source(source), self.reader.split_target(answer)
        target = read_target(texts, read, self.labels)
        by_token = self._transitions(self._encode([read]), self._sent(target_tensors([target])), self.stepper.tables())
        shown = []
        for text, token, anchor in zip(texts, target.tokens, chain.best_anchors(by_token[0]), strict=False):
            piece = read.pieces[anchor]
            name = f"{piece}#{anchor}" if read.pieces.count(piece) > 1 else piece or "^"
            text = " ".join(self.reader.join([text]))
            shown.append(text if 0 <= token < self.labels.staying else f"[{name} -> {text}]")
        return " ".join(filter(None, shown))

    def _search(self, sources: Sequence[Source], search: Search) -> list[list[Found]]:
        beam = max(LEAST_BEAM, search.beam)
        searcher = BeamSearch(self.labels, self.stepper, self.order, self.count_floor, beam, search.wanted)
        longest = max(len(source.pieces) for source in sources)
        size = max(1, SEARCHED_AT_ONCE // (beam * (longest**2 + len(self.labels))))
        found = []
        for start in range(0, len(sources), size):
            part = sources[start : start + size]
            found += searcher(part, self._encode(part), [search.limit(len(each.pieces) - 1) for each in part])
        return found

    def _read_source(self, words: Words) -> Source:
        return self.source_reader.read(self.reader.split(words))

    def _read(self, example: Example) -> tuple[Source, Target]:
        if example in self._read_before:
            return self._read_before[example]
        source = self._read_source(example.source)
        read = source, read_target(self.reader.split_target(example.target), source, self.labels)
        if len(self._read_before) < MOST_REMEMBERED:
            self._read_before[example] = read
        return read

    def _encode(self, sources: Sequence[Source]) -> Encoded:
        tensors = self.source_reader.tensors(sources)
        return self.encoder(self._sent(tensors), Packing(tensors.is_piece.sum(1)))

    def _transitions(self, source: Encoded, target: Targets, tables: Tables) -> Tensor:
        step = self.stepper(source, target.places.near, chain.counts_before(target.columns, source), tables)
        return chain.transitions(step, source, target.tokens)

    @property
    def _device(self) -> torch.device:
        return self.order.rank.device

    def _sent(self, tensors: Any) -> Any:
        """A tensor, or a named tuple of them, on the network's device."""
        if isinstance(tensors, Tensor):
            return send(tensors, self._device)
        return type(tensors)(*map(self._sent, tensors))


def _groups(sources: Sequence[Source], targets: Sequence[Target], most_cells: int) -> Iterator[list[int]]:
    """The rows, in groups of like size."""
    sizes = [(len(source.pieces), len(target.tokens)) for source, target in zip(sources, targets, strict=True)]
    group: list[int] = []
    longest = 0
    for row in sorted(range(len(sizes)), key=lambda row: sizes[row]):
        pieces, tokens = sizes[row]
        if group and (len(group) + 1) * max(longest, tokens) * pieces**2 > most_cells:
            yield group
            group, longest = [], 0
        group.append(row)
        longest = max(longest, tokens)
    yield group
