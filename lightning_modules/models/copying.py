"""The copy mechanism: each token is either written from the vocabulary or copied from a source position."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metacomp.datamodules.batching.batch import NOTHING, Tokens
from metacomp.datamodules.vocabulary import SPECIALS, UNK, Vocabulary


class Copy(nn.Module):
    """Outputs have V + S columns: column V + j is source token j, where the target vocabulary lacks that token."""

    in_target: Tensor

    def __init__(self, vocabulary: Vocabulary, hidden: int) -> None:
        super().__init__()
        self.query, self.gate = nn.Linear(hidden, hidden, bias=False), nn.Linear(hidden, 1)
        in_target = [UNK] * SPECIALS + vocabulary.target.encode(vocabulary.source.tokens)
        self.register_buffer("in_target", torch.tensor(in_target), persistent=False)

    def forward(self, logits: Tensor, x: Tensor, states: Tensor, bias: Tensor, source: Tokens) -> Tensor:
        """Logits (B, T, V), decoder states (B, T, D) and source states (B, S, D) in, log-probabilities out."""
        copying = self.gate(x).to(states.dtype).sigmoid()  # (B, T, 1)
        scores = self.query(x) @ states.mT * x.shape[-1] ** -0.5
        copied = copying * (scores + bias[:, None]).softmax(-1)  # (B, T, S)
        probabilities = F.pad((1 - copying) * logits.softmax(-1), (0, states.shape[1]))
        shares: list[tuple[Tensor, Tensor]] = [(source.ids, copied)]
        if source.other is not None and source.weight is not None:
            own = copied * source.weight[:, None]
            other = torch.where(source.other == NOTHING, source.ids, source.other)
            shares = [(source.ids, own), (other, copied - own)]
        elsewhere = logits.shape[-1] + torch.arange(states.shape[1], device=states.device)
        for ids, share in shares:
            columns = torch.where(self.in_target[ids] == UNK, elsewhere, self.in_target[ids])  # (B, S)
            probabilities = probabilities.scatter_add(-1, columns[:, None].expand_as(share), share)
        return (probabilities + 1e-12).log()
