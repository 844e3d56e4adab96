"""The grammar alone: its accuracy, and the time and memory of its induction, each row in a fresh process.

python benchmarks/grammar.py scan        the seven SCAN splits
python benchmarks/grammar.py cogs        COGS gen against the published forms, and ten times COGS
python benchmarks/grammar.py multi30k    data with no grammar to find
python benchmarks/grammar.py parsing     real semantic parsing, which has little
"""

import json
import random
import sys
import time
from collections.abc import Sequence

import torch
from measuring import announce, in_a_fresh_process, peak_megabytes

from metacomp.datamodules.datasets.set_names import main_set
from metacomp.datamodules.example import Example
from metacomp.datamodules.grammar.grammar import learn_grammar
from metacomp.experiments.config.composing import resolve
from metacomp.experiments.run.plan import Run

SCAN = ["simple", "length", "jump", "around_right", "turn_left", "mcd1", "mcd2", "mcd3"]
PARSING = ["okapi", "text2sql", "atis_funql", "cfq_mcd1"]
ROWS = {
    "scan": [[f"dataset=scan_{split}"] for split in SCAN],
    "cogs": [["dataset=cogs", "dataset.via=variable_free"], ["dataset=cogs", "dataset.via=variable_free", "x10"]],
    "multi30k": [["dataset=multi30k"]],
    "parsing": [["dataset=topv2", "dataset.samples=25"], *([f"dataset={name}"] for name in PARSING)],
}


def ten_times(examples: Sequence[Example]) -> list[Example]:
    """Distinct copies: in each, every word that both sides share is replaced by one of ten spellings of it."""
    rng = random.Random(0)

    def respelt(example: Example) -> Example:
        names = {word: f"{word}{rng.randrange(10)}" for word in example.source if word in example.target}
        return Example(*(tuple(names.get(word, word) for word in side) for side in (example.source, example.target)))

    return [respelt(example) for _ in range(10) for example in examples]


def measure(words: list[str]) -> dict[str, str]:
    data = Run(resolve(["model=grammar", *(word for word in words if word != "x10")])).data
    train, tested = data.learned.train, data.corpus.evaluation[main_set(data.corpus.evaluation)]
    if "x10" in words:
        train, tested = ten_times(train), []
    start = time.process_time()
    grammar = learn_grammar([(example.source, example.target) for example in train]).grammar
    row = {
        "Data": " ".join(words),
        "Distinct pairs": f"{grammar.summary.examples:,}",
        "Rules": f"{len(grammar.model.rules):,}",
        "CPU seconds": f"{time.process_time() - start:.1f}",
        "Peak MB": f"{peak_megabytes():,.0f}",
    }
    parsed = right = 0
    for example in tested:
        if answer := grammar.parse(example.source):
            words = tuple(grammar.target(answer.derivation))
            parsed += 1
            right += (data.form.restore(example.source, words) if data.form else words) == example.target
    shares = [f"{100 * count / len(tested):.2f}" if tested else "" for count in (parsed, right)]
    return row | dict(zip(["Parsed", "Exact match"], shares, strict=True))


def main(arguments: list[str]) -> None:
    torch.set_num_threads(1)
    if arguments[:1] == ["--row"]:
        print(json.dumps(measure(arguments[1:])))
        return
    if len(arguments) != 1 or arguments[0] not in ROWS:
        sys.exit(__doc__)
    announce()
    for number, words in enumerate(ROWS[arguments[0]]):
        row = in_a_fresh_process("--row", *words)
        for cells in [row, row.values()] if number == 0 else [row.values()]:
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
