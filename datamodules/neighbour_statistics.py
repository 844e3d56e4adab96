"""What the neighbours of a training set are like."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from metacomp.datamodules.example import Example


def neighbour_statistics(examples: Sequence[Example], ids: np.ndarray) -> list[dict[str, Any]]:
    """Table 5 of Conklin et al. An atom is a one-word neighbour whose word occurs in the example's source.

    It may occur inside a word, as `change` does in `changed`.
    """
    lengths = np.array([len(example.texts()[0]) for example in examples])
    single = np.array([len(example.source) == 1 for example in examples])
    atom_ranks = [
        rank
        for example, row in zip(examples, ids, strict=True)
        for rank in np.flatnonzero(single[row] & (row >= 0))
        if examples[row[rank]].source[0] in example.texts()[0]
    ]
    return [
        {
            "top": top,
            "length": float(lengths[ids[:, :top][ids[:, :top] >= 0]].mean()),
            "atoms": float(np.less(atom_ranks, top).sum() / len(examples)),
        }
        for top in sorted({min(top, ids.shape[1]) for top in (10, 100, 1000)})
    ]
