"""Dev exact match for each value of `parser.least_confidence`, from finished runs that have `parser=grammar`.

python benchmarks/confidence.py RUN_FOLDER ...
"""

import sys
from pathlib import Path
from statistics import fmean

from metacomp.datamodules.grammar import storage
from metacomp.experiments.api import load_run
from metacomp.experiments.store.folder import RunFolder
from metacomp.lightning_modules.decoding.network import Network
from metacomp.lightning_modules.predictor import ranked_predictions

THRESHOLDS = [0, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 2]  # At 2, the network answers everything.


def scores(folder: RunFolder) -> list[float]:
    run, grammar = load_run(folder.path), storage.load(folder.parser_path)
    examples = [example for example, _ in folder.predictions("dev")]
    ranked = ranked_predictions(Network(run.model, run.vocabulary), [e.source for e in examples], run.search)
    verdicts = []
    for example, [guess, *_] in zip(examples, ranked, strict=True):
        answer = grammar.parse(example.source)
        parser_is_right = answer is not None and grammar.target(answer.derivation) == example.target
        network_is_right = guess.text == example.texts()[1]
        verdicts.append(
            [parser_is_right if answer and answer.confidence >= least else network_is_right for least in THRESHOLDS]
        )
    return [100 * fmean(column) for column in zip(*verdicts, strict=True)]


if __name__ == "__main__":
    rows = {path: scores(RunFolder(Path(path))) for path in sys.argv[1:] or sys.exit(__doc__)}
    rows["mean"] = [fmean(column) for column in zip(*rows.values(), strict=True)]
    print("Run", *THRESHOLDS, sep=" | ")
    for name, row in rows.items():
        print(Path(name).name, *(f"{score:.1f}" for score in row), sep=" | ")
