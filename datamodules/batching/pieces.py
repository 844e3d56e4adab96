"""Cutting a batch into pieces where a few long examples would pad all the others to their length."""

import numpy as np
import torch

from metacomp.datamodules.batching.batch import Batch, Examples
from metacomp.datamodules.batching.pool import Pool
from metacomp.datamodules.vocabulary import PAD

# A cell is a pair of positions, as attention compares them. The cut changes which dropout masks are drawn, so it is
# only made where a batch has this many cells, and this many times as many as its examples need. No shipped dataset
# gets there at the default batch size, even in characters.
MOST_CELLS, MOST_WASTE = 2**23, 24
HUGE_CELLS, MOST_WASTE_IF_HUGE = 2**27, 4
CELLS_IN_A_PIECE = 2**20


def pieces(batch: Batch) -> list[Batch]:
    size, width = len(batch.source.ids), max(batch.source.ids.shape[1], batch.target.ids.shape[1])
    if size * width**2 <= MOST_CELLS:
        return [batch]
    cells = torch.maximum((batch.source.ids != PAD).sum(1), (batch.target.ids != PAD).sum(1)) ** 2
    most_waste = MOST_WASTE_IF_HUGE if size * width**2 > HUGE_CELLS else MOST_WASTE
    if size * width**2 <= most_waste * cells.sum():
        return [batch]
    cut, waiting = [], cells.argsort(descending=True, stable=True)
    while len(waiting):
        count = max(1, CELLS_IN_A_PIECE // int(cells[waiting[0]]))
        cut.append(batch.rows(waiting[:count]))
        waiting = waiting[count:]
    return cut


def example_pieces(rows: np.ndarray, pool: Pool) -> list[Examples]:
    """For a model that reads examples as text. It may need a cell for each target token and two source tokens."""
    cells = np.cumsum(pool.targets.lengths[rows] * pool.sources.lengths[rows] ** 2)
    cuts = np.flatnonzero(np.diff(cells // MOST_CELLS)) + 1
    return [Examples(pool.examples[row] for row in part) for part in np.split(rows, cuts) if len(part)]
