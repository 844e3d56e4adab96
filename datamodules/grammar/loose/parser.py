"""The loose parser: its priors, and learned corrections to them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from metacomp.datamodules.grammar.loose.chart import Weights, best_derivation, restrict, total_weight
from metacomp.datamodules.grammar.loose.examples import NO_WORD, batches, word_numbers
from metacomp.datamodules.grammar.loose.frames import Node
from metacomp.datamodules.grammar.loose.layout import Layout
from metacomp.datamodules.grammar.loose.priors import Priors
from metacomp.datamodules.grammar.rules import Derivation

LONGEST_SOURCE = 60
BATCH = 32
LINK_PRIOR_WEIGHT = 0.5
LINK_SCALE = 0.5
"""Links learn more slowly than words, or the parser would only find the combinations that training shows."""

# Each table has a row for each word, and a column for each frame.
WORD_TABLES = ("within", "first", "last", "before", "after")


class LooseParse(NamedTuple):
    derivation: Derivation
    probability: float
    """Of its target, over all derivations."""


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums depend on how they are shared among threads, and the rules must not."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def zero_tables(layout: Layout, words: int, word_pairs: int) -> dict[str, Tensor]:
    frames, states, gaps = len(layout.frame_numbers), len(layout.states), len(layout.gaps)
    shapes = dict.fromkeys(WORD_TABLES, (words, frames)) | {
        "label": (words, layout.label_count),
        "pair": (word_pairs + 1, frames),
        "frame_slot_to_frame": (len(layout.frame_slots), frames),
        "frame_slot_to_state": (len(layout.frame_slots), states),
        "place_to_frame": (len(layout.places), frames),
    }
    sizes = {"order": gaps, "opening": gaps, "frame": frames, "wordless": frames, "root": states}
    matrices = {name: torch.zeros(shape) for name, shape in shapes.items()}
    return matrices | {name: torch.zeros(size) for name, size in sizes.items()}


class LooseParser:
    def __init__(self, layout: Layout, word_pairs: Sequence[str], priors: Priors, tables: dict[str, Tensor]) -> None:
        """`tables` also says which frames were seen as a root and as a child: `is_root` and `is_child`."""
        self.layout, self.word_pairs, self.priors, self.tables = layout, list(word_pairs), priors, tables
        self._pair_numbers = {pair: number for number, pair in enumerate(word_pairs, 1)}

    def weights(self, sources: Sequence[str], priors: Priors | None = None) -> Weights:
        """For sources of one length."""
        layout, tables, priors = self.layout, self.tables, priors or self.priors
        words, gaps, frames = word_numbers(sources), layout.gap_of_dot, layout.frame_of_dot
        pairs = torch.tensor([[self._pair_numbers.get(s[i - 1 : i + 1], 0) for i in range(len(s))] for s in sources])
        likelihood = (priors.own_word[words] + priors.filler_word[words]).log()
        by_label = likelihood - likelihood.amax(-1, keepdim=True) + tables["label"][words]
        word = by_label[..., layout.label_of_dot] + tables["within"][words][..., frames]
        # Masks apply in float64. The gradient at a masked place can pass float32's range, and 0 times that is NaN.
        root = tables["root"].double().exp() * tables["is_root"][layout.frame_of_state]
        return Weights(
            first_word=(word + (priors.opening + tables["opening"])[gaps]).double().exp(),
            next_word=(word + priors.going_on[gaps] + tables["pair"][pairs][..., frames]).double().exp(),
            span=self._spans(words, priors),
            start=((priors.order + tables["order"])[gaps].double().exp() * layout.is_first)[None, None],
            wordless=(tables["wordless"][frames].double().exp() * layout.may_be_wordless)[None, None],
            link=self._links(priors),
            completes=layout.completes[None],
            root=root[None],
        )

    def _spans(self, words: Tensor, priors: Priors) -> Tensor:
        """By the words at a span's edges, and by whether any word in it prompts the frame."""
        layout, tables = self.layout, self.tables
        padded = F.pad(words, (1, 1), value=NO_WORD)
        begins = tables["first"][words] + tables["before"][padded[:, :-2]] + tables["frame"]
        ends = tables["last"][words] + tables["after"][padded[:, 2:]]
        begins, ends = (each[..., layout.frame_of_state].double().exp() for each in (begins, ends))
        prompts = F.pad(priors.prompts[words].cumsum(1), (0, 0, 1, 0))
        prompted = (prompts[:, None, 1:] - prompts[:, :-1, None]).clamp(0, 1) + priors.unprompted
        return begins[:, :, None] * ends[:, None] * prompted[..., layout.label_of_state]

    def _links(self, priors: Priors) -> Tensor:
        layout, tables, frames = self.layout, self.tables, self.layout.frame_of_state
        of_frame_slots = tables["frame_slot_to_frame"][:, frames] + tables["frame_slot_to_state"]
        learned = of_frame_slots[layout.frame_slot_of_place] + tables["place_to_frame"][:, frames]
        scores = LINK_SCALE * learned + LINK_PRIOR_WEIGHT * priors.link[:, frames]  # (places, states)
        allowed = scores.double().exp() * layout.fits * tables["is_child"][frames]
        return allowed[layout.place_of_dot].T[None]

    def log_probabilities(self, sources: Sequence[str], trees: Sequence[Node], priors: Priors | None = None) -> Tensor:
        """Of each tree given its source, for sources of one length. Minus infinity if it cannot be derived."""
        weights = self.weights(sources, priors)
        own, everything = total_weight(restrict(weights, trees, self.layout).weights), total_weight(weights)
        possible = own > 0
        return torch.where(possible, (own.where(possible, 1) / everything.where(possible, 1)).log(), -torch.inf)

    @torch.no_grad()
    def probabilities(self, pairs: Sequence[tuple[str, Node]]) -> list[float]:
        found = [0.0] * len(pairs)
        usable = [
            row for row, (source, tree) in enumerate(pairs) if len(source) <= LONGEST_SOURCE and self.layout.knows(tree)
        ]
        with one_thread():
            for rows in batches(usable, lambda row: len(pairs[row][0]), BATCH):
                sources, trees = zip(*(pairs[row] for row in rows), strict=True)
                for row, probability in zip(rows, self.log_probabilities(sources, trees).exp().tolist(), strict=True):
                    found[row] = probability
        return found

    @torch.no_grad()
    def parse(self, source: str) -> LooseParse | None:
        if not 0 < len(source) <= LONGEST_SOURCE:
            return None
        with one_thread():
            best = best_derivation(source, self.weights([source]), self.layout.dots)
        return LooseParse(best[0], self.probabilities([(source, best[1])])[0]) if best else None

    @torch.no_grad()
    def derive(self, source: str, tree: Node) -> Derivation | None:
        """The best derivation that has this tree."""
        with one_thread():
            weights, dots = restrict(self.weights([source]), [tree], self.layout)
            best = best_derivation(source, weights, [self.layout.dots[number] for number in dots[0]])
        return best[0] if best else None
