"""The distribution that an example's partner is drawn from."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from metacomp.core.settings import Settings
from metacomp.kernels.base import Kernel
from metacomp.kernels.top_k import Neighbours


class Partners(Settings):
    """p = neighbour_share * softmax(score / temperature) over the top k + (1 - neighbour_share) / N.

    With no `similarity`, partners are uniform.
    """

    similarity: Kernel | None = None
    top_k: PositiveInt = 1000
    temperature: PositiveFloat = 4.0
    neighbour_share: Annotated[float, Field(ge=0, le=1)] = 0.5

    def draw(self, rows: np.ndarray, size: int, neighbours: Neighbours | None, rng: np.random.Generator) -> np.ndarray:
        """One partner for each of `rows`, out of `size` examples."""
        anyone = rng.integers(size, size=len(rows))
        if neighbours is None:
            return anyone
        scores = neighbours.scores[rows].astype(np.float64)
        lonely = neighbours.ids[rows, 0] < 0  # Every other example has the same source.
        scores[lonely] = 0
        cumulative = np.exp((scores - scores[:, :1]) / self.temperature).cumsum(1)
        ranks = (cumulative < rng.random((len(rows), 1)) * cumulative[:, -1:]).sum(1)
        near = (rng.random(len(rows)) < self.neighbour_share) & ~lonely
        return np.where(near, neighbours.ids[rows, ranks], anyone)
