"""The runs of `benchmarks/results/anchored`. Repeat the command to resume.

python benchmarks/anchored.py FOLDER anchored|behind_grammar|lstm [TASK ...]
"""

import shutil
import sys
from pathlib import Path

from metacomp.experiments.api import train

SEEDS = (5, 6, 7)
RATES = (2e-3, 5e-3, 1.2e-2)
TASKS = {
    "okapi_calendar": "dataset=okapi dataset.domain=calendar",
    "okapi_email": "dataset=okapi dataset.domain=email",
    "okapi_document": "dataset=okapi dataset.domain=document",
    "top_weather": "dataset=topv2 dataset.domain=weather dataset.samples=25",
    "top_reminder": "dataset=topv2 dataset.domain=reminder dataset.samples=25",
    "atis_length": "dataset=atis_funql dataset.split=length",
    "overnight_calendar": "dataset=overnight dataset.domain=calendar dataset.split=template_0",
    "overnight_blocks": "dataset=overnight dataset.domain=blocks dataset.split=template_0",
    "geoquery_tmcd": "dataset=geoquery_funql dataset.split=nqg_tmcd_1",
    "geoquery_length": "dataset=geoquery_funql dataset.split=nqg_length_1",
}
VARIANTS = {
    "anchored": "experiment=anchored",
    "behind_grammar": "experiment=anchored parser=grammar",
    "lstm": "experiment=copying trainer.max_steps=1000 evaluation.every_steps=250",
}


def run(task: str, variant: str, seed: int, folder: Path, *more: str) -> float:
    """Its score on dev."""
    has_punctuation = variant == "lstm" and task.startswith(("okapi", "top"))
    words = f"{VARIANTS[variant]} {TASKS[task]} {'dataset.tokens=text' if has_punctuation else ''}".split()
    trained = train(*words, *more, f"seed={seed}", "trainer.threads=1", f"output_dir={folder}")
    return trained.result["metrics"]["dev"][trained.config["evaluation"]["metrics"][0]]


def main(root: Path, variant: str, tasks: list[str]) -> None:
    for task in tasks or TASKS:
        folders = {seed: root / "runs" / f"{task}-{variant}-seed{seed}" for seed in SEEDS}
        chosen, trained_already = [], {}
        if variant == "lstm":
            tuned = {rate: root / "tuning" / f"{task}-{rate}" for rate in RATES}
            only_dev = "evaluation.sets=[dev]"
            best = max(
                RATES, key=lambda rate: run(task, variant, SEEDS[0], tuned[rate], f"optimizer.lr={rate}", only_dev)
            )
            chosen, trained_already = [f"optimizer.lr={best}"], {SEEDS[0]: tuned[best]}
        elif variant == "behind_grammar":
            trained_already = {seed: root / "runs" / f"{task}-anchored-seed{seed}" for seed in SEEDS}
        for seed, folder in folders.items():
            if seed in trained_already and not folder.exists():
                shutil.copytree(trained_already[seed], folder)
            run(task, variant, seed, folder, *chosen)


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[2] not in VARIANTS:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
