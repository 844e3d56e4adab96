"""A search for the split of maximum compound divergence (Keysers et al. 2020) that uses every example."""

import numpy as np
from scipy import sparse

from metacomp.core.compiled import compiled
from metacomp.datamodules.splits.divergence import ATOM_EXPONENT, COMPOUND_EXPONENT

ATOM_TOLERANCE = 0.02
ATOM_PENALTY = 20.0
SWAPS_PER_UNIT = 100
FEWEST_SWAPS = 20_000
MOST_SWAPS = 3_000_000
STARTS = 4

Counts = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A sparse matrix as numba can take it: where each row starts, each entry's column, and each entry's count."""


def most_divergent(
    atoms: sparse.csr_array, compounds: sparse.csr_array, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Mark about `size` rows to hold out, by swapping pairs of rows for as long as that helps.

    The search maximises compound divergence, minus a penalty on atom divergence above the tolerance. No swap takes
    the last occurrence of an atom out of train. The best of several random starts wins.
    """
    atom_counts = atoms.indptr, atoms.indices, atoms.data
    compound_counts = compounds.indptr, compounds.indices, compounds.data
    units = atoms.shape[0]
    swaps = min(MOST_SWAPS, max(FEWEST_SWAPS, SWAPS_PER_UNIT * units))
    results = [_search(atom_counts, compound_counts, rng.permutation(units), size, swaps, rng) for _ in range(STARTS)]
    _, best_rows = max(results, key=lambda result: result[0])
    held = np.zeros(units, np.bool_)
    held[best_rows] = True
    return held


@compiled
def _move(counts: Counts, totals: np.ndarray, sums: np.ndarray, row: int, out: int, exponent: float) -> bool:
    """Move a row out of train (`out` 1) or back (-1), and say whether train still has all of the row's parts.

    `totals` are each part's counts in train and held out; `sums` are their two sums and the raw Chernoff coefficient.
    """
    starts, parts, amounts = counts
    covered = True
    for entry in range(starts[row], starts[row + 1]):
        total, amount = totals[parts[entry]], out * amounts[entry]
        total[0] -= amount
        total[1] += amount
        term = total[1] * (total[0] / total[1]) ** exponent if total[1] else 0.0
        sums[0] -= amount
        sums[1] += amount
        sums[2] += term - total[2]
        total[2] = term
        covered &= total[0] > 0
    return covered


@compiled
def _divergence(sums: np.ndarray, exponent: float) -> float:
    return 1 - sums[2] / (sums[0] ** exponent * sums[1] ** (1 - exponent)) if sums[0] and sums[1] else 0.0


@compiled
def _all_in_train(counts: Counts) -> tuple[np.ndarray, np.ndarray]:
    _, parts, amounts = counts
    totals = np.zeros((parts.max() + 1 if len(parts) else 0, 3))
    for entry in range(len(parts)):
        totals[parts[entry], 0] += amounts[entry]
    return totals, np.array([amounts.sum(), 0.0, 0.0])


@compiled
def _search(
    atoms: Counts, compounds: Counts, order: np.ndarray, size: int, swaps: int, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    """`order[:held]` are the rows held out."""
    (atom_totals, atom_sums), (compound_totals, compound_sums) = _all_in_train(atoms), _all_in_train(compounds)

    def move(row: int, out: int) -> bool:
        _move(compounds, compound_totals, compound_sums, row, out, COMPOUND_EXPONENT)
        return _move(atoms, atom_totals, atom_sums, row, out, ATOM_EXPONENT)

    def aim(tolerance: float) -> float:
        excess = max(0.0, _divergence(atom_sums, ATOM_EXPONENT) - tolerance)
        return _divergence(compound_sums, COMPOUND_EXPONENT) - ATOM_PENALTY * excess

    held = 0
    for place in range(len(order)):
        if held < size:
            if move(order[place], 1):
                order[held], order[place] = order[place], order[held]
                held += 1
            else:
                move(order[place], -1)

    # With many rare words even a random split is past the tolerance, so it counts from there.
    tolerance = _divergence(atom_sums, ATOM_EXPONENT) + ATOM_TOLERANCE
    best = aim(tolerance)
    for _ in range(swaps if 0 < held < len(order) else 0):
        i, j = rng.integers(0, held), rng.integers(held, len(order))
        move(order[i], -1)
        if move(order[j], 1) and aim(tolerance) > best:
            best = aim(tolerance)
            order[i], order[j] = order[j], order[i]
        else:
            move(order[j], -1)
            move(order[i], 1)
    return best, order[:held]
