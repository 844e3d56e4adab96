"""A generative model of the sources given their trees, trained by EM. The parser's weights start from it.

A parser that is only trained to tell targets apart learns to skip words. This model must account for every word: each
is either its frame's own, or a filler such as "the".
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from metacomp.core.progress import progress
from metacomp.datamodules.grammar.folds import FOLDS
from metacomp.datamodules.grammar.loose.chart import Weights, restrict, total_weight
from metacomp.datamodules.grammar.loose.examples import TreeExample, batches, word_numbers
from metacomp.datamodules.grammar.loose.layout import Layout, State

ITERATIONS = 8
ALIGNER_ITERATIONS = 10
BATCH = 64
DISCOUNT = 0.5
"""Taken off each count of a word as a label's own, so that a label keeps few words."""
SMOOTHING = 0.3
FLOOR = 1e-3
LEAST_UNPROMPTED = 0.02
WALK_SHARE = 0.3


class Priors(NamedTuple):
    """V words, L labels, G gaps, P places and F frames."""

    own_word: Tensor  # (V, L)
    filler_word: Tensor  # (V, L)
    order: Tensor  # (G,), as are the next two. These three are logarithms.
    opening: Tensor
    going_on: Tensor
    prompts: Tensor  # (V, L): how likely a word is to bring a label with it
    unprompted: Tensor  # (L,): how freely a label comes with no word that prompts it
    link: Tensor  # (P, F), a logarithm


class _Counts(NamedTuple):
    own_words: Tensor  # (V, L)
    filler_words: Tensor  # (V, L)
    orders: Tensor  # (G,)
    openings: Tensor
    further_words: Tensor
    links: Tensor  # (P, F)


def learn_priors(examples: Sequence[TreeExample], layout: Layout, words: int) -> list[Priors]:
    """For each fold the priors from the other folds, and last those from all examples.

    The parser is trained on the former, so that it learns how far to trust them on examples that they have not seen.
    """
    folds = [[example for example in examples if example.fold == fold] for fold in range(FOLDS)]
    links = [_count_links(fold, layout) for fold in folds]
    priors = _first_priors(examples, layout, words)
    with progress("Aligning words", ITERATIONS) as advance:
        for _ in range(ITERATIONS):
            counts = [_expect(fold, layout, priors, of_fold) for fold, of_fold in zip(folds, links, strict=True)]
            total = _Counts(*(torch.stack(each).sum(0) for each in zip(*counts, strict=True)))
            priors = _estimate(total, layout)
            advance()
    others = [_Counts(*((a - b).clamp(min=0) for a, b in zip(total, own, strict=True))) for own in counts]
    return [*(_estimate(each, layout) for each in others), priors]


def _first_priors(examples: Sequence[TreeExample], layout: Layout, words: int) -> Priors:
    """From the words and labels that IBM Model 1 aligns in both directions."""
    word_counts, label_counts = torch.zeros(len(examples), words), torch.zeros(len(examples), layout.label_count)
    for row, example in enumerate(examples):
        states = [layout.state_numbers[State(node.frame)] for node in example.tree.nodes()]
        word_counts[row] = word_numbers([example.source])[0].bincount(minlength=words)
        label_counts[row] = layout.label_of_state[states].bincount(minlength=layout.label_count)
    with_null = word_counts.index_fill(1, torch.tensor(0), 1)
    agreed = _align(with_null, label_counts) * _align(label_counts, word_counts).T
    frequency = word_counts.sum(0)[:, None] + 1
    own = agreed / frequency + FLOOR / 10
    filler = (frequency / frequency.sum()).expand_as(own)
    gaps, unused = torch.zeros(len(layout.gaps)), torch.zeros(0)
    return Priors(own / own.sum(0) / 2, filler / 2, gaps, gaps, gaps, unused, unused, unused)


def _align(givens: Tensor, produced: Tensor) -> Tensor:
    """How often each of the given things produces each of the others. Both are counts by example."""
    probabilities = counts = torch.ones(givens.shape[1], produced.shape[1])
    for _ in range(ALIGNER_ITERATIONS):
        counts = probabilities * (givens.T @ (produced / (givens @ probabilities)))
        probabilities = _shares(counts + FLOOR)
    return counts


def _count_links(examples: Sequence[TreeExample], layout: Layout) -> Tensor:
    """A first child is counted for the plain state, since it is what decides between the states."""
    counts = torch.zeros(len(layout.places), len(layout.frame_numbers))
    for node in (node for example in examples for node in example.tree.nodes()):
        for slot, child in enumerate(node.children):
            state = layout.state(node) if slot else State(node.frame)
            counts[layout.places[state, slot], layout.frame_numbers[child.frame]] += 1
    return counts


def _expect(examples: Sequence[TreeExample], layout: Layout, priors: Priors, links: Tensor) -> _Counts:
    """The expected counts. They are the gradient of the log-likelihood with respect to the log-probabilities."""
    either = priors.own_word + priors.filler_word
    tables = [each.clone().requires_grad_() for each in (either.log(), priors.order, priors.opening, priors.going_on)]
    word, order, opening, going_on = tables
    counts = [torch.zeros_like(table) for table in tables]
    states, gaps = len(layout.states), layout.gap_of_dot
    for batch in batches(examples, lambda example: len(example.source), BATCH):
        words = word[word_numbers([example.source for example in batch])][..., layout.label_of_dot]
        size, n, dots = words.shape
        one = torch.ones((), dtype=torch.float64)
        weights = Weights(
            first_word=(words + opening[gaps]).double().exp(),
            next_word=(words + going_on[gaps]).double().exp(),
            span=one.expand(size, n, n, states),
            start=(order[gaps].double().exp() * layout.is_first)[None, None],
            wordless=layout.may_be_wordless.double()[None, None],
            link=one.expand(1, states, dots),
            completes=layout.completes[None],
            root=one.expand(1, states),
        )
        likelihoods = total_weight(restrict(weights, [example.tree for example in batch], layout).weights)
        gradients = torch.autograd.grad(likelihoods[likelihoods > 0].log().sum(), tables, materialize_grads=True)
        counts = [count + gradient for count, gradient in zip(counts, gradients, strict=True)]
    word_counts, orders, openings, further_words = counts
    own = word_counts * priors.own_word / either
    return _Counts(own, word_counts - own, orders, openings, further_words, links)


def _estimate(counts: _Counts, layout: Layout) -> Priors:
    own_total, filler_total = counts.own_words.sum(0), counts.filler_words.sum(0)
    own_share = (own_total + 0.5) / (own_total + filler_total + 1)
    own = (counts.own_words - DISCOUNT).clamp(min=0) + counts.own_words.clamp(max=DISCOUNT) / 10
    filler = _shares(counts.filler_words.sum(1) + SMOOTHING)[:, None]

    frequency = (counts.own_words + counts.filler_words).sum(1, keepdim=True) + 0.5
    label_of_gap = torch.zeros(len(layout.gaps), dtype=torch.long).index_put((layout.gap_of_dot,), layout.label_of_dot)
    label_uses = torch.zeros(layout.label_count).index_add(0, label_of_gap, counts.orders)
    prompted_uses = (counts.own_words**2 / frequency).sum(0)
    unprompted_share = (label_uses - prompted_uses).clamp(min=0) / (label_uses + 2)
    order, opening, going_on = _estimate_gaps(counts, layout)
    return Priors(
        own_word=own_share * _shares((own + FLOOR).T).T,
        filler_word=(1 - own_share) * filler,
        order=order,
        opening=opening,
        going_on=going_on,
        prompts=own / frequency,
        unprompted=unprompted_share**2 + LEAST_UNPROMPTED,
        link=_estimate_links(counts.links, layout),
    )


def _estimate_gaps(counts: _Counts, layout: Layout) -> tuple[Tensor, Tensor, Tensor]:
    """An order is charged for all its gaps being empty, and a gap that opens gets that back."""
    is_first = torch.tensor([slots_read == 0 for _, _, slots_read in layout.gaps])
    is_leaf = torch.tensor([not order for _, order, _ in layout.gaps])
    frames = torch.tensor([layout.frame_numbers[frame] for frame, _, _ in layout.gaps])
    orders = is_first.cumsum(0) - 1  # The number of each gap's order.
    uses = counts.orders[is_first][orders] + SMOOTHING
    frame_uses = torch.zeros(len(layout.frame_numbers)).index_add(0, frames, uses * is_first)[frames]

    opens = torch.where(is_leaf, 1, ((counts.openings + SMOOTHING) / (uses + SMOOTHING)).clamp(max=0.999))
    stays_empty = torch.where(is_leaf, 0, (1 - opens).log())
    goes_on = (counts.further_words + SMOOTHING) / (counts.further_words + counts.openings + 1)
    all_empty = torch.zeros(int(is_first.sum())).index_add(0, orders, stays_empty)[orders]
    return (uses / frame_uses).log() + all_empty, opens.log() - stays_empty + (1 - goes_on).log(), goes_on.log()


def _estimate_links(counts: Tensor, layout: Layout) -> Tensor:
    """A place's counts, backed by its frame's, and those by a walk to the slots that have the same children."""
    of_frames = torch.zeros(len(layout.frame_slots), counts.shape[1]).index_add(0, layout.frame_slot_of_place, counts)
    seen = (of_frames > 0).float()
    step = _shares(seen) @ _shares(seen.T)
    near = step @ _shares(seen)
    walk = _shares(0.7 * near + 0.25 * step @ near + 0.05 * _shares(seen.sum(0) + 0.1))
    backing = ((1 - WALK_SHARE) * _shares(of_frames) + WALK_SHARE * walk)[layout.frame_slot_of_place]
    strength = 3 * (counts > 0).sum(1, keepdim=True) + 1
    smoothed = (counts + strength * backing) / (counts.sum(1, keepdim=True) + strength)
    rows = []
    for place in layout.places:
        if place and place[1] == 0:  # A first child was counted for the plain state.
            place = State(place[0].frame), 0
        rows.append(layout.places[place])
    return smoothed[rows].log()


def _shares(counts: Tensor) -> Tensor:
    return counts / counts.sum(-1, keepdim=True).clamp(min=1e-9)
