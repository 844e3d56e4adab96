"""The choice of each step's examples, as a part that a user can replace."""

from collections.abc import Sequence

import numpy as np

from metacomp.core.errors import MetacompError
from metacomp.core.settings import Settings
from metacomp.datamodules.batching.pool import Pool


class Sampler(Settings):
    """This one keeps the usual batches. A subclass defines `rows`."""

    def rows(self, step: int, usual: np.ndarray, pool: Pool, rng: np.random.Generator) -> Sequence[int] | np.ndarray:
        """A batch of this step, as rows of the pool. Keep no state and draw from `rng` alone, or resuming differs."""
        return usual

    def checked_rows(self, step: int, usual: np.ndarray, pool: Pool, rng: np.random.Generator) -> np.ndarray:
        rows = np.asarray(self.rows(step, usual, pool, rng))
        name = f"At step {step}, {type(self).__name__}.rows"
        if rows.shape != usual.shape:  # Budgets count the examples of the usual batches.
            raise MetacompError(f"{name} gave the shape {rows.shape}. Give len(usual) rows, which is {len(usual)}.")
        if rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= len(pool.examples):
            raise MetacompError(f"{name} gave {rows[:5]}. Give whole numbers from 0 to {len(pool.examples) - 1}.")
        return rows
