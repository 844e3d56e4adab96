"""The runs of `benchmarks/results/language_models`. Repeat the command to resume.

python benchmarks/language_models.py FOLDER [VARIANT ...]
"""

import random
import sys
from pathlib import Path

import anchored

from metacomp.datamodules.formats.writers import write_new
from metacomp.experiments.api import train
from metacomp.experiments.config.composing import resolve
from metacomp.experiments.config.data_settings import DataSettings

SEED = 5
SAMPLE = 100
TASKS = ("geoquery_tmcd", "geoquery_length", "okapi_email")
LSTM_SETTINGS = {
    "geoquery_tmcd": "optimizer.lr=5e-3",
    "geoquery_length": "optimizer.lr=2e-3",
    "okapi_email": "optimizer.lr=1.2e-2 dataset.tokens=text",
}
"""As `benchmarks/anchored.py` chose them on dev."""
PROMPTED = "model=prompted model.name=HuggingFaceTB/SmolLM2-360M-Instruct model.at_once=16 evaluation.sets=[sample]"
VARIANTS = {
    "bm25": f"{PROMPTED} kernel=bm25",
    "cover": f"{PROMPTED} kernel=bm25 model.cover=true",
    "random": f"{PROMPTED} kernel=uniform",
    "lora": "model=pretrained model.lora_rank=16 objective=supervised batch.size=16 optimizer.lr=2e-3"
    " trainer.max_steps=400 evaluation.monitor=null evaluation.checkpoint=last",
    "lstm": anchored.VARIANTS["lstm"],
    "anchored": anchored.VARIANTS["anchored"],
}


def as_files(task: str, folder: Path) -> list[str]:
    """The settings of the task's data, with one more set: a random sample of test."""
    settings = DataSettings.of(resolve(anchored.TASKS[task].split()))
    corpus = settings.dataset.load(settings.store)
    sample = random.Random(0).sample(list(corpus.evaluation["test"]), SAMPLE)
    sets = {"train": corpus.train, **corpus.evaluation, "sample": sample}
    write_new({folder / f"{name}.tsv": examples for name, examples in sets.items()})
    words = [f"dataset.{name}={folder / name}.tsv" for name in ("train", "dev", "test")]
    return ["dataset=files", f"dataset.name={task}", *words, f"+dataset.sets.sample={folder}/sample.tsv"]


def main(root: Path, variants: list[str]) -> None:
    data = {task: as_files(task, root / "data" / task) for task in TASKS}
    for variant in variants or VARIANTS:
        for task in TASKS:
            words = [*VARIANTS[variant].split(), *data[task]]
            words += LSTM_SETTINGS[task].split() if variant == "lstm" else []
            train(*words, f"seed={SEED}", "trainer.threads=1", f"output_dir={root}/runs/{task}-{variant}-seed{SEED}")


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(VARIANTS):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
