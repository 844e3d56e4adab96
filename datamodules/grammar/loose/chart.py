"""The sum over all loose derivations of a source, and the best one. B sources of n words; D dots and S states."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from metacomp.core.compiled import compiled
from metacomp.datamodules.grammar.loose.frames import Node
from metacomp.datamodules.grammar.loose.layout import Dot, Layout
from metacomp.datamodules.grammar.rules import Derivation, renumbered

MOST_WORDLESS = 2
"""How many frames with one slot and no word may stand on top of one another."""


class Weights(NamedTuple):
    """A derivation's weight is the product of these, for all that it uses. All are float64, and not logarithms."""

    first_word: Tensor  # (B, n, D): a word that opens a gap
    next_word: Tensor  # (B, n, D): a further word in a gap
    span: Tensor  # (B, n, n, S): a state, by its first and last word
    start: Tensor  # (B or 1, 1, D): the first dot of an order
    wordless: Tensor  # (B or 1, 1, D): the last dot of a frame that has one slot and no word
    link: Tensor  # (B or 1, S, D): a state in the slot that a dot has just read
    completes: Tensor  # (B or 1, D, S)
    root: Tensor  # (B or 1, S)


class _Row(NamedTuple):
    """The chart's entries for all spans of one width, (B, spans, D or S)."""

    after_word: Tensor
    after_slot: Tensor
    layers: list[Tensor]
    """Whole states, by how many wordless frames they end in."""
    as_child: Tensor
    before_slot: Tensor
    """At each dot, the weight of the dot before it."""


def _fill(weights: Weights, add: Callable, matmul: Callable, total: Callable) -> list[_Row]:
    """One row for each width, from 1. The three operations make it a sum over derivations, or a maximum."""
    n = weights.first_word.shape[1]
    empty_start = weights.start.roll(1, -1)  # Before the first slot, when no word has been read.
    rows: list[_Row] = []
    for width in range(1, n + 1):
        spans = n - width + 1
        if width == 1:
            after_word = weights.start * weights.first_word
            after_slot = torch.zeros_like(after_word)
        else:
            shorter = rows[-1]
            after_word = add(
                shorter.after_word[:, :spans] * weights.next_word[:, width - 1 :],
                shorter.after_slot[:, :spans] * weights.first_word[:, width - 1 :],
            )
            prefixes = torch.stack([row.before_slot[:, :spans] for row in rows])
            children = torch.stack([row.as_child[:, start:] for start, row in enumerate(reversed(rows), 1)])
            after_slot = total(prefixes * children, 0)

        span = weights.span.diagonal(width - 1, 1, 2).mT
        layers = [matmul(add(after_word, after_slot), weights.completes) * span]
        as_child = top = matmul(layers[0], weights.link)
        for _ in range(MOST_WORDLESS):
            layers.append(matmul(top * empty_start * weights.wordless, weights.completes) * span)
            top = matmul(layers[-1], weights.link)
            as_child = add(as_child, top)
        after_slot = add(after_slot, as_child * empty_start)
        rows.append(_Row(after_word, after_slot, layers, as_child, add(after_word, after_slot).roll(1, -1)))
    return rows


def total_weight(weights: Weights) -> Tensor:
    """(B,)."""
    whole = _fill(weights, torch.add, torch.matmul, torch.sum)[-1]
    return (torch.stack(whole.layers).sum(0)[:, 0] * weights.root).sum(-1)


def _max_product(a: Tensor, b: Tensor) -> Tensor:
    """For one source: (1, spans, K) by (1, K, M)."""
    return torch.from_numpy(_largest_products(a[0].contiguous().numpy(), b[0].contiguous().numpy()))[None]


@compiled
def _largest_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """A matrix product with the maximum in place of the sum. No weight is below 0, and most of `a` is 0."""
    largest = np.zeros((len(a), b.shape[1]), a.dtype)
    for k in range(len(b)):
        for row in range(len(a)):
            weight = a[row, k]
            if weight > 0:
                for column in range(b.shape[1]):
                    largest[row, column] = max(largest[row, column], weight * b[k, column])
    return largest


class Restricted(NamedTuple):
    """Weights that allow only one tree for each source. Its nodes are the states, and their dots are the dots."""

    weights: Weights
    dots: Tensor
    """(B, D): the number of each dot in the layout."""


def restrict(weights: Weights, trees: Sequence[Node], layout: Layout) -> Restricted:
    all_states: list[list[int]] = [[] for _ in trees]
    all_dots: list[list[int]] = [[] for _ in trees]
    links, completions = [], []

    def visit(node: Node, row: int) -> int:
        children = [visit(child, row) for child in node.children]
        states, dots, state = all_states[row], all_dots[row], layout.state(node)
        for number in layout.dots_of_state[state]:
            _, order, slots_read = layout.dots[number]
            if slots_read:
                links.append((row, children[order[slots_read - 1]], len(dots)))
            if slots_read == len(order):
                completions.append((row, len(dots), len(states)))
            dots.append(number)
        states.append(layout.state_numbers[state])
        return len(states) - 1

    roots = [(row, visit(tree, row)) for row, tree in enumerate(trees)]
    states, dots = _padded(all_states), _padded(all_dots)
    (size, state_count), dot_count = states.shape, dots.shape[1]

    def only(places: list, *shape: int) -> Tensor:
        allowed = torch.zeros(size, *shape, dtype=torch.float64)
        if places:
            allowed[tuple(torch.tensor(places).T)] = 1
        return allowed

    def of_dots(values: Tensor) -> Tensor:
        return values.take_along_dim(dots[:, None], -1)

    restricted = Weights(
        first_word=of_dots(weights.first_word),
        next_word=of_dots(weights.next_word),
        span=weights.span.take_along_dim(states[:, None, None], -1),
        start=of_dots(weights.start),
        wordless=of_dots(weights.wordless),
        link=weights.link[0][states[:, :, None], dots[:, None]] * only(links, state_count, dot_count),
        completes=only(completions, dot_count, state_count),
        root=weights.root[0][states] * only(roots, state_count),
    )
    return Restricted(restricted, dots)


def _padded(rows: list[list[int]]) -> Tensor:
    longest = max(map(len, rows))
    return torch.tensor([row + [0] * (longest - len(row)) for row in rows])


def best_derivation(source: str, weights: Weights, dots: Sequence[Dot]) -> tuple[Derivation, Node] | None:
    """For one source: its best derivation, and that one's tree of frames."""
    rows = _fill(weights, torch.maximum, _max_product, torch.amax)
    first_word, next_word, _, start, _, link, completes, root = (each[0].numpy() for each in weights)
    empty_start = np.roll(start[0], 1)
    # From here on the chart is indexed by [width][start of the span, dot or state].
    after_word, after_slot, as_child, before_slot = (
        {width: getattr(row, name)[0].numpy() for width, row in enumerate(rows, 1)}
        for name in ("after_word", "after_slot", "as_child", "before_slot")
    )
    layers = {width: torch.cat(row.layers).numpy() for width, row in enumerate(rows, 1)}

    def best_of(scores: np.ndarray, begin: int, width: int, layer: int | None = None) -> tuple[Derivation, Node]:
        """The best state over a span, given a further score for each state."""
        options = layers[width][:, begin] * scores
        if layer is None:
            layer = int(options.max(1).argmax())
        state = int(options[layer].argmax())
        if layer == 0:
            return read(state, begin, width)
        dot = int(completes[:, state].argmax())
        child, tree = best_of(link[:, dot], begin, width, layer - 1)
        frame = dots[dot].state.frame
        return Derivation(renumbered("\0", frame), (child,)), Node(frame, (tree,))

    def read(state: int, begin: int, width: int) -> tuple[Derivation, Node]:
        """Follow a state's dots from right to left. It has a word or several slots, so no child is as wide as it."""
        whole, ends = width, np.flatnonzero(completes[:, state]).tolist()

        def splits(dot: int, width: int) -> list[float]:
            alone = as_child[width][begin, dot] * empty_start[dot] if width < whole else 0
            return [alone, *(before_slot[k][begin, dot] * as_child[width - k][begin + k, dot] for k in range(1, width))]

        dot = int(max(ends, key=lambda dot: max(after_word[width][begin, dot], *splits(dot, width))))
        frame, order = dots[dot].state.frame, dots[dot].order
        ends_in_word = after_word[width][begin, dot] > max(splits(dot, width))
        pattern, children = "", {}
        while width:
            if ends_in_word:
                width -= 1
                pattern = source[begin + width] + pattern
                by_word, by_slot = next_word[begin + width, dot], first_word[begin + width, dot]
            else:
                split, slot = int(np.argmax(splits(dot, width))), order[dots[dot].slots_read - 1]
                children[slot] = best_of(link[:, dot], begin + split, width - split)
                pattern = chr(slot) + pattern
                width, dot, by_word, by_slot = split, dot - 1, 1, 1
            if width:
                ends_in_word = after_word[width][begin, dot] * by_word > after_slot[width][begin, dot] * by_slot
        derivation = Derivation(renumbered(pattern, frame), tuple(children[slot][0] for slot in order))
        return derivation, Node(frame, tuple(children[slot][1] for slot in range(len(order))))

    has_one = 0 < (layers[len(source)][:, 0] * root).max() < np.inf
    return best_of(root, 0, len(source)) if has_one else None
