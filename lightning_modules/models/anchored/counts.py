"""How often each label occurs, if each piece of the source asks for it with a probability of its own."""

import torch
from torch import Tensor
from torch.nn import functional as F

MOST = 6
"""This count stands for all higher ones too."""
LEAST_PROBABILITY = 1e-12


def count_distribution(logits: Tensor) -> Tensor:
    """The Poisson-binomial distribution (B, K, MOST + 1) of K counts, from each piece's log-odds (B, n, K)."""
    logits = logits.double()
    odds = logits.exp()
    none = F.logsigmoid(-logits).sum(1).exp()  # (B, K)
    probabilities = [none]
    before = torch.ones_like(odds)  # The summed odds of all ways to choose so many pieces before this one.
    for _ in range(1, MOST):
        up_to = (odds * before).cumsum(1)
        probabilities.append(none * up_to[:, -1])
        before = F.pad(up_to[:, :-1], (0, 0, 1, 0))
    exact = torch.stack(probabilities, -1)
    return torch.cat([exact, (1 - exact.sum(-1, keepdim=True)).clamp(min=0)], -1)


def count_log_likelihood(logits: Tensor, columns: Tensor) -> Tensor:
    """Of all K counts (B,), given the column of each target token (B, T), or -1 where it has none."""
    all_absent = F.logsigmoid(-logits).sum((1, 2))
    # Most columns are empty, so only those of the tokens get a whole distribution.
    present = logits.gather(2, columns.clamp(min=0)[:, None].expand(-1, logits.shape[1], -1))  # (B, n, T)
    counts = (columns[:, :, None] == columns[:, None]).sum(-1)  # (B, T)
    probability = count_distribution(present).gather(2, counts.clamp(max=MOST)[..., None])[..., 0]
    gain = (probability + LEAST_PROBABILITY).log().to(logits) - F.logsigmoid(-present).sum(1)
    return all_absent + (gain * (columns >= 0) / counts).sum(1)
