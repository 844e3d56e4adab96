"""The sequence loss."""

from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from metacomp.core.errors import MetacompError
from metacomp.core.settings import Settings
from metacomp.datamodules.batching.batch import Batch, Examples, Shard, Tokens
from metacomp.datamodules.vocabulary import PAD


class SequenceLoss(Settings):
    label_smoothing: Annotated[float, Field(ge=0, lt=1)] = 0.0
    per: Literal["example", "token"] = "example"

    def __call__(self, log_probs: Tensor, target: Tokens) -> Tensor:
        """The summed loss of the N target tokens, given log-probabilities (N, V) or, padded, (B, T, V)."""
        unpadded = target.unpadded()
        if log_probs.dim() == 3:
            log_probs = log_probs[unpadded]
        ids = target.ids[unpadded][:, None]  # (N, 1)
        weights = torch.ones_like(ids, dtype=log_probs.dtype)
        if target.other is not None and target.weight is not None:
            own, other = target.weight[unpadded][:, None].to(weights), target.other[unpadded][:, None]
            ids, weights = torch.cat([ids, other], 1), torch.cat([own, (1 - own) * (other != PAD)], 1)  # (N, 2)
        likelihood = (weights * log_probs.gather(1, ids)).sum()
        if not self.label_smoothing:
            return -likelihood
        uniform = (weights.sum(1) * log_probs.sum(1)).sum() / log_probs.shape[1]
        return -(1 - self.label_smoothing) * likelihood - self.label_smoothing * uniform

    def of_piece(self, log_probs: Tensor, piece: Batch | Examples) -> Tensor:
        if not isinstance(piece, Examples):
            return self(log_probs, piece.target)
        if log_probs.shape != (len(piece),):
            raise MetacompError(f"The model gave the shape {tuple(log_probs.shape)}. Give one number for each example.")
        return -log_probs.sum()

    def divisor(self, shard: Shard) -> int:
        return shard.examples if self.per == "example" else shard.tokens
