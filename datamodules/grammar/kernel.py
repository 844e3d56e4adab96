"""The derivation kernel: examples are alike if the induced grammar derives them with the same rules."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy import sparse

from metacomp.datamodules.grammar.grammar import Pair, learn_grammar
from metacomp.datamodules.grammar.model import links_of
from metacomp.kernels.base import Kernel, Scorer
from metacomp.kernels.features import Occurrences, cosine_scorer


class DerivationKernel(Kernel):
    """The cosine of the counts of rules, and of rules within a parent's slot. It is 0 without a derivation."""

    reads = "pair"
    unrelated = 0.0

    def scorer(self, items: Sequence[Pair]) -> Scorer:
        derivations = learn_grammar(items).derivations
        numbers: dict[Hashable, int] = {}
        rows, features = [], []
        for row, item in enumerate(items):
            for slot, rule in links_of(derivations[item]) if item in derivations else []:
                for feature in [rule, (slot, rule)] if slot else [rule]:
                    rows.append(row)
                    features.append(numbers.setdefault(feature, len(numbers)))
        occurrences = Occurrences(np.array(rows, np.int64), np.array(features, np.int64))
        counts = sparse.csr_array((np.ones(len(rows)), occurrences), shape=(len(items), len(numbers) + 1))

        def products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
            return (counts[left] * counts[right]).sum(axis=1)

        return cosine_scorer(occurrences, np.ones(len(items), bool), products)
