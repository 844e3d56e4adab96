"""How much of what SCAN MCD1 holds out is among GECA's right examples.

A clause is what stands on one side of `and` or `after`. `python benchmarks/clauses.py [augment.size=2 ...]` counts
those of train and dev, not of test.
"""

import re
import sys

from metacomp.datamodules.datasets.scan import is_right
from metacomp.datamodules.example import Example
from metacomp.experiments.config.composing import resolve
from metacomp.experiments.config.run_settings import RunSettings


def clauses(*examples: Example) -> set[str]:
    return {clause for example in examples for clause in re.split(" and | after ", " ".join(example.source))}


if __name__ == "__main__":
    settings = RunSettings.of(resolve(["dataset=scan_mcd1", "augment=geca", *sys.argv[1:]]))
    corpus = settings.dataset.load(settings.store)
    new, dev = settings.augment.of_corpus(corpus, settings.store.cache_dir), corpus.evaluation["dev"]
    right = [example for example in new if is_right(example)]
    seen, made = clauses(*corpus.train), clauses(*right)
    held_out = clauses(*dev) - seen
    print(f"new examples that are right by the grammar: {len(right)} of {len(new)}")
    print(f"clauses of dev that train lacks: {len(held_out)}")
    print(f"of which those supply {len(held_out & made)}: {', '.join(sorted(held_out & made))}")
    for name, known in ("without GECA", seen), ("with GECA", seen | made):
        print(f"dev commands with an unseen clause, {name}: {sum(not clauses(e) <= known for e in dev)} of {len(dev)}")
