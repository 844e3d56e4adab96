"""The distribution that an example's partner is drawn from."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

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
    tie_seed: NonNegativeInt | None = 0
    """Of equal scores, the top k takes a random choice for each example. None: the first in the training file."""
    filler: bool = False
    """Whether examples that share nothing with an example may fill up its top k."""

    def draw(self, rows: np.ndarray, size: int, neighbours: Neighbours | None, rng: np.random.Generator) -> np.ndarray:
        """One partner for each of `rows`, out of `size` examples."""
        uniform_partners = rng.integers(size, size=len(rows))
        if neighbours is None:
            return uniform_partners
        scores = neighbours.scores[rows].astype(np.float64)  # (rows, k), best first.
        has_neighbours = np.isfinite(scores[:, 0])  # False if all others have the same source, or share nothing.
        scores[~has_neighbours] = 0

        # Draw one neighbour for each row from the softmax of its scores.
        weights = np.exp((scores - scores[:, :1]) / self.temperature)
        cumulative = weights.cumsum(1)
        thresholds = rng.random((len(rows), 1)) * cumulative[:, -1:]
        ranks = (cumulative < thresholds).sum(1)

        takes_neighbour = rng.random(len(rows)) < self.neighbour_share
        return np.where(takes_neighbour & has_neighbours, neighbours.ids[rows, ranks], uniform_partners)
