"""How often a COGS run draws, as a partner, each example that alone shows a lexical case's word.

`python benchmarks/exposure.py RUN_FOLDER` needs a run with neighbours, such as Tree-MAML's, but not its checkpoint.
Uniform partners would give 1 for every example.
"""

import sys
from collections import Counter

import numpy as np
from measuring import named_run
from scipy.special import softmax

from metacomp.datamodules.example import Corpus
from metacomp.experiments.config.composing import with_local_paths
from metacomp.experiments.runs.prepare import prepare_network
from metacomp.experiments.runs.run import Run


def exposures(corpus: Corpus) -> list[int]:
    """The rows of train that the lexical cases turn on."""
    uses = Counter(word for example in corpus.train for word in example.source)
    tested = {word for example in corpus.evaluation["gen"] for word in example.source if uses[word] == 1}
    return [
        row
        for row, example in enumerate(corpus.train)
        if example.case.startswith(("exposure", "primitive")) and tested.intersection(example.source)
    ]


if __name__ == "__main__":
    run = Run(with_local_paths(named_run(sys.argv[1:], weights=False).config()))
    corpus, pool = run.data.corpus, prepare_network(run).data.pool
    if "gen" not in corpus.evaluation or pool.neighbours is None:
        sys.exit(__doc__)
    partners, (ids, scores) = pool.partners, pool.neighbours
    if not partners.filler:
        sys.exit("This script counts filler, and the run has kernel.filler=false.")
    chance = softmax(scores / partners.temperature, axis=1)
    near, filler = (
        partners.neighbour_share * np.bincount(ids.ravel(), weights.ravel(), len(ids))
        for weights in (chance, chance * (scores == 0))
    )
    draws = near + 1 - partners.neighbour_share
    print(f"lists filled up with examples of zero similarity: {(scores[:, -1] == 0).sum()} of {len(ids)}")
    for row in exposures(corpus):
        words = " ".join(corpus.train[row].source)
        print(f"line {row + 1}: {draws[row]:.1f} an epoch, {filler[row]:.1f} as filler: {words}")
