"""Fitting a model that is no network."""

import shutil
import time

import torch

from metacomp.experiments.run.models import load_predictor
from metacomp.experiments.run.plan import Run
from metacomp.experiments.run.prepare import PreparedPredictor
from metacomp.experiments.store.records import Cost, Hardware, Training
from metacomp.lightning_modules.predictor import Predictor
from metacomp.lightning_modules.products import cpu_name


def fit_predictor(run: Run, prepared: PreparedPredictor) -> tuple[Predictor, Training]:
    folder, start = run.folder.predictor_path, time.monotonic()
    scratch = folder.with_name(".predictor.unfinished")
    for leftover in scratch, folder:
        shutil.rmtree(leftover, ignore_errors=True)
    scratch.mkdir()
    prepared.predictor.fit(prepared.examples, scratch, run.settings.seed)
    scratch.rename(folder)
    seconds = round(time.monotonic() - start, 1)
    training = Training(
        steps=0,
        checkpoint=None,
        parameters=0,
        training_seconds=seconds,
        cost=Cost(seconds=seconds),
        hardware=Hardware(device=cpu_name(), processes=1, threads=torch.get_num_threads()),
    )
    return load_predictor(folder, run.settings.model), training
