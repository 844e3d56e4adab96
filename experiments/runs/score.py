"""The last stage of a run: predicting and scoring its evaluation sets. A finished run can be scored again."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from metacomp.core.code import split_off_ours
from metacomp.datamodules.augment.base import members
from metacomp.experiments.config.identity import is_within
from metacomp.experiments.config.upgrades import SCORING
from metacomp.experiments.runs.cost import cost_of
from metacomp.experiments.runs.overlap import record_trained_on
from metacomp.experiments.runs.provenance import library_versions
from metacomp.experiments.runs.record import updated_record
from metacomp.experiments.runs.run import Run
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
from metacomp.lightning_modules.decoding.predictor import Predictor


def reusable_predictions(run: Run) -> dict[str, ScoredSet]:
    """The stored predictions that still hold: made by the same search and parser, for the same examples."""
    stored, result = run.folder.config(), run.folder.result()
    if not stored or not result or not run.has_sound_predictions(result, stored):
        return {}
    before, _ = run.identities_of(stored)
    if any(
        before.get(key) != run.identity.get(key)
        for key in before | run.identity
        if is_within(key, ["search", "parser"])
    ):
        return {}
    kept = {name: run.folder.scored_set(name) for name in run.scored_sets if name in result["metrics"]}
    return {name: each for name, each in kept.items() if list(each.examples) == list(run.scored_sets[name])}


def needs_model(run: Run, reused: Mapping[str, ScoredSet]) -> bool:
    needs_losses = any(metric.needs_losses for metric in run.settings.metric.values())
    return needs_losses or any(name not in reused for name in run.scored_sets)


def score(run: Run, predictor: Predictor | None, reused: Mapping[str, ScoredSet]) -> dict[str, ScoredSet]:
    """Every process of the run calls this. Only sets that are not among the `reused` are predicted."""
    corpus, sets = run.data.corpus, run.scored_sets
    predictions = {name: each.predictions for name, each in reused.items()}
    subsets = {name: dict(each.subsets) for name, each in reused.items()}
    if predictor is not None:
        missing = {name: examples for name, examples in sets.items() if name not in reused}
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


def write_result(run: Run, scored: Mapping[str, ScoredSet], parser_folder: Path | None) -> None:
    """An earlier result is removed first and the new one is written last, so that a stop never leaves a mixture.

    `parser_folder` holds the parser that was just fitted, if the run has one. It is None if the model did not run.
    """
    folder, corpus = run.folder, run.data.corpus
    record, earlier = updated_record(run, model_runs=parser_folder is not None), folder.result() or {}
    had_parser = (folder.config() or run.config)["parser"]["_target_"]
    folder.write("run.json", record)
    folder.remove("result.json")
    folder.write_config(run.config)
    for name in earlier.get("metrics", {}):
        if name not in scored:
            folder.remove_scored_set(name)
    folder.write_scored_sets(scored)
    if parser_folder is not None and (had_parser or run.config["parser"]["_target_"]):
        shutil.rmtree(folder.parser_path, ignore_errors=True)
        if run.config["parser"]["_target_"]:
            shutil.copytree(parser_folder, folder.parser_path)
    if run.data.way_back:
        run.data.way_back.save(folder.way_back_path)
    own, of_clone = split_off_ours(record["code"])
    trained_on = record_trained_on(run)
    metrics = with_exact_match(run.settings.metric)
    result: dict[str, Any] = {
        "seed": run.settings.seed,
        "metrics": {name: each.scores for name, each in scored.items()},
        "overlap": {name: trained_on.overlap(each.examples) for name, each in scored.items()},
        "scoring": SCORING,
        "stopped_early": False,
        **record["training"],
        "metric_info": {name: metric.info()._asdict() for name, metric in metrics.items()},
        "case_groups": record["case_groups"],
        "set_notes": dict(corpus.set_notes),
        "spread": corpus.spread,
        "data": record["data"],
        "database": run.data.database_checksum,
        "code": {"model": own, "clone": of_clone, "metrics": run.metric_code, "git_commit": record["git_commit"]},
        "versions": earlier.get("versions") or library_versions(),
    }
    if result["checkpoint"] and result["checkpoint"]["name"] != run.checkpoint:
        result["checkpoint"] = {"name": run.checkpoint, "step": result["steps"]}
    result["cost"] = cost_of({"cost": None} | result, run.config)
    folder.write("result.json", result)
