"""Building the top-1000 cache of COGS train, beside bare `cdist` over the same pairs with no selection.

`python benchmarks/neighbours.py scale` builds it with the tree kernel for COGS and for ten times as many rows.
"""

import json
import random
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from joblib import cpu_count
from measuring import announce, in_a_fresh_process, in_turns, peak_megabytes, ratio, seconds
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from metacomp.datamodules.example import Example
from metacomp.datamodules.neighbours import find_neighbours
from metacomp.experiments import api
from metacomp.experiments.config.composing import resolve
from metacomp.experiments.config.run_settings import RunSettings
from metacomp.kernels.levenshtein import as_code_points

KERNELS = {
    "levenshtein": api.LevenshteinKernel(),
    "tree": api.PartialTreeKernel(),
    "string": api.StringKernel(),
    "tree_edit": api.TreeEditKernel(),
}


def cogs(size: int = 0) -> list[Example]:
    """COGS train, filled up to `size` with copies that have one word changed."""
    settings, rng = RunSettings.of(resolve(["dataset=cogs"])), random.Random(0)
    train = list(settings.dataset.load(settings.store).train)
    for example in rng.choices(train, k=max(0, size - len(train))):
        source = list(example.source)
        source[rng.randrange(len(source))] = rng.choice(rng.choice(train).source)
        train.append(Example(tuple(source), example.target))
    return train


def build(name: str, examples: list[Example]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        find_neighbours(examples, KERNELS[name], 1000, cache_dir=Path(folder), trees="cogs")


def compare() -> None:
    announce()
    names = "levenshtein", "tree", "string"
    alone = {name: in_a_fresh_process("alone", name, "0") for name in (*names, "tree_edit")}
    examples = cogs()
    strings = as_code_points([example.source for example in examples])
    works = {
        "cdist": lambda _: cdist(strings, strings, scorer=Levenshtein.distance, dtype=np.uint8, workers=cpu_count())
    }
    times = in_turns(works | {name: lambda _, name=name: build(name, examples) for name in names}, rounds=3)
    for name in "cdist", *names:
        memory = f", peak {alone[name][1]:.0f} MB" if name in alone else ""
        print(f"{name}: {median(times[name]):.1f} s, {ratio(times, name, 'cdist'):.2f} x cdist{memory}")
    print(f"tree_edit, once: {alone['tree_edit'][0]:.1f} s, peak {alone['tree_edit'][1]:.0f} MB")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["alone", name, size]:
            examples = cogs(int(size))
            print(json.dumps([seconds(lambda: build(name, examples)), peak_megabytes()]))
        case ["scale"]:
            for size in 24_155, 240_000:
                time, memory = in_a_fresh_process("alone", "tree", str(size))
                print(
                    f"{size:,} rows: {time:.0f} s, peak {memory:.0f} MB, of which the cache maps {size * 0.008:.0f} MB"
                )
        case _:
            compare()
