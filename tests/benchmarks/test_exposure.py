"""The expected draws of each example, against counted ones."""

import numpy as np
import pytest
from exposure import draws_an_epoch

from metacomp.kernels.partial_tree import PartialTreeKernel
from metacomp.kernels.partners import Partners
from metacomp.kernels.top_k import Neighbours, drop_filler


@pytest.mark.parametrize("filler", [True, False])
def test_the_expected_draws_are_the_counted_ones(filler):
    ids = np.array([[1, 2], [2, 0], [0, 1], [2, 0]])
    scores = np.array([[0.9, 0.2], [0.5, 0.0], [0.0, 0.0], [0.7, 0.0]])
    partners, neighbours = (
        Partners(similarity=PartialTreeKernel(), filler=filler, temperature=0.5),
        Neighbours(ids, scores),
    )
    if not filler:
        drop_filler(neighbours, 0.0)
    epochs = 40_000
    drawn = partners.draw(np.tile(np.arange(4), epochs), 4, neighbours, np.random.default_rng(0))
    expected, as_filler = draws_an_epoch(partners, neighbours)
    assert expected == pytest.approx(np.bincount(drawn) / epochs, abs=0.02)
    assert as_filler.any() == filler
