"""Scoring a run: predicting its evaluation sets, measuring them, and writing the result."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import torch

from metacomp.core.code import split_off_ours
from metacomp.datamodules.augment.base import members
from metacomp.experiments.run.origin import load_or_find_trained_on, updated_record
from metacomp.experiments.run.plan import Run
from metacomp.experiments.scoring.base import PredictedSet
from metacomp.experiments.scoring.scores import (
    AMONG_NEW,
    NOT_AMONG_NEW,
    ScoredSet,
    check_sources,
    parsed_subset,
    predict_sets,
    score_set,
    with_exact_match,
)
from metacomp.experiments.store.provenance import library_versions
from metacomp.experiments.store.records import Code, Result, ScoredCheckpoint
from metacomp.experiments.store.upgrades import SCORING
from metacomp.lightning_modules.predictor import Predictor


def score(run: Run, predictor: Predictor | None, kept: Mapping[str, ScoredSet]) -> dict[str, ScoredSet]:
    """Every process of the run calls this. Only sets that are not among the `kept` are predicted."""
    corpus, sets = run.data.corpus, run.scored_sets
    predictions = {name: each.predictions for name, each in kept.items()}
    subsets = {name: dict(each.subsets) for name, each in kept.items()}
    if predictor is not None:
        missing = {name: examples for name, examples in sets.items() if name not in kept}
        check_sources(predictor, missing)
        predictions |= predict_sets(predictor, missing, run.search)
        subsets |= {name: parsed_subset(predictor, examples) for name, examples in missing.items()}
    if members(run.settings.augment) and not all(AMONG_NEW in each for each in subsets.values()):
        new_sources = run.new_sources()
        for name, examples in sets.items():
            subsets[name][AMONG_NEW] = [example.source in new_sources for example in examples]
            subsets[name][NOT_AMONG_NEW] = [example.source not in new_sources for example in examples]
    scored = {}
    for name, examples in sets.items():
        predicted = PredictedSet(examples, predictions[name], corpus.database, predictor)
        scored[name] = score_set(predicted, run.settings.metric, corpus.case_groups, subsets[name])
    return scored


def write_result(
    run: Run, scored: Mapping[str, ScoredSet], parser_folder: Path | None, usage: Mapping[str, int] = {}
) -> None:
    """An earlier result is removed first and the new one is written last, so that a stop never leaves a mixture.

    `parser_folder` holds the parser that was just fitted, if the run has one. It is None if the model did not run.
    """
    folder, corpus = run.folder, run.data.corpus
    record = updated_record(run, model_runs=parser_folder is not None)
    if usage and record.training:
        record.training.cost.usage = dict(usage)
    earlier, stored = folder.result(), folder.config()
    had_parser = stored and stored["parser"]["_target_"]
    folder.write_record(record)
    folder.result_path.unlink(missing_ok=True)
    folder.write_config(run.config)
    for name in earlier.metrics.keys() - scored.keys() if earlier else []:
        folder.remove_scored_set(name)
    for name, each in scored.items():
        folder.write_scored_set(name, each)
    if parser_folder is not None and (had_parser or run.config["parser"]["_target_"]):
        shutil.rmtree(folder.parser_path, ignore_errors=True)
        if run.config["parser"]["_target_"]:
            shutil.copytree(parser_folder, folder.parser_path)
    if run.data.form:
        run.data.form.save(folder.way_back_path)

    training, trained_on = record.training, load_or_find_trained_on(run)
    assert training is not None
    if training.checkpoint and training.checkpoint.name != run.checkpoint:
        training.checkpoint = ScoredCheckpoint(name=run.checkpoint, step=training.steps)
    own, of_clone = split_off_ours(record.code)
    result = Result(
        **dict(training),
        seed=run.settings.seed,
        metrics={name: each.scores for name, each in scored.items()},
        metric_info={name: metric.info() for name, metric in with_exact_match(run.settings.metric).items()},
        overlap={name: trained_on.overlap(each.examples) for name, each in scored.items()},
        case_groups=record.case_groups,
        set_notes=dict(corpus.set_notes),
        spread=corpus.spread,
        data=record.data,
        database=run.data.database_checksum,
        code=Code(model=own, clone=of_clone, metrics=run.metric_code, git_commit=record.git_commit),
        versions=earlier.versions if earlier else library_versions(str(torch.__version__)),
        scoring=SCORING,
    )
    folder.write_result(result)
