"""The hidden anchors of a given target: the sum over all of them, and the best."""

import torch
from torch import Tensor

from metacomp.datamodules.anchoring.targets import NO_TOKEN
from metacomp.lightning_modules.models.anchored.encoder import WAYS, Encoded
from metacomp.lightning_modules.models.anchored.steps import TINY, Step


def counts_before(columns: Tensor, source: Encoded) -> Tensor:
    """(B, T, L + n), from the column (B, T) that counts each token."""
    is_counted = columns[..., None] == torch.arange(source.expected.shape[1], device=columns.device)
    ones = is_counted.to(source.expected.dtype)
    return ones.cumsum(1) - ones


def transitions(step: Step, source: Encoded, tokens: Tensor) -> Tensor:
    """(B, T, n, n): the probability of token t and anchor j, given anchor i. Padding keeps the anchor, for free."""
    size, length, n, staying = step.stays.shape
    labels = step.fits.shape[-1] - WAYS

    label = tokens.clamp(0, labels - 1)[..., None]
    written = source.emits.mT.gather(1, label.expand(size, length, n)) * step.fits.gather(2, label)
    is_copy = source.copies[:, None] == tokens[..., None, None]  # (B, T, n, 4)
    copied = (source.emits[:, None, :, labels:] * step.fits[:, :, None, labels:] * is_copy).sum(-1) * step.copy_gates
    emitted = (written * (label == tokens[..., None]) + copied) / step.total + TINY  # (B, T, n)

    which = tokens.clamp(0, staying - 1)[..., None, None].expand(size, length, n, 1)
    stayed = torch.where((tokens == NO_TOKEN)[..., None], 1, step.stays.gather(3, which)[..., 0] + TINY)
    stays = ((tokens >= NO_TOKEN) & (tokens < staying))[..., None]
    arrives = emitted * ~stays * source.is_piece[:, None]
    return (step.moves + TINY) * arrives[:, :, None] + torch.diag_embed(stayed * stays)


def log_total(by_token: Tensor) -> Tensor:
    """The forward algorithm, (B, T, n, n) to (B,). The first anchor is the start."""
    belief, totals = by_token[:, 0, :1], []
    for of_token in by_token.unbind(1)[1:]:
        totals.append(belief.sum(-1, keepdim=True))
        belief = (belief / totals[-1]).bmm(of_token)
    return torch.cat([*totals, belief.sum(-1, keepdim=True)], 1).log().sum((1, 2))


def best_anchors(by_token: Tensor) -> list[int]:
    """Viterbi's algorithm, for one example (T, n, n)."""
    scores, came_from = by_token[0, 0].log(), []
    for of_token in by_token[1:]:
        scores, origins = (scores[:, None] + of_token.log()).max(0)
        came_from.append(origins.tolist())
    anchors = [int(scores.argmax())]
    for origin_of in reversed(came_from):
        anchors.append(origin_of[anchors[-1]])
    return anchors[::-1]
