"""How often a COGS run draws, as a partner, each sentence that is the only one to show a word.

`python benchmarks/exposure.py RUN_FOLDER` needs a run with a kernel, but not its checkpoint. Uniform partners would
give 1 for every sentence.
"""

import sys
from pathlib import Path

import numpy as np
from measuring import reopen
from scipy.special import softmax

from metacomp.experiments.run_folder import RunFolder

if __name__ == "__main__":
    run = reopen(RunFolder(Path(sys.argv[1])))
    partners, (ids, scores) = run.plan.kernel, run.data.pool.neighbours
    chance = softmax(scores / partners.temperature, axis=1)
    near, filler = (
        partners.neighbour_share * np.bincount(ids.ravel(), weights.ravel(), len(ids))
        for weights in (chance, chance * (scores == 0))
    )
    draws = near + 1 - partners.neighbour_share
    print(f"lists filled up with examples of zero similarity: {(scores[:, -1] == 0).sum()} of {len(ids)}")
    for row, example in enumerate(run.corpus.train):
        if example.case.startswith("exposure"):
            print(f"line {row + 1}: {draws[row]:.1f} an epoch, {filler[row]:.1f} as filler: {' '.join(example.source)}")
