"""The last stage of a run: predicting and scoring its evaluation sets. A finished run can be scored again."""

from collections.abc import Mapping
from typing import Any

from metacomp.experiments.config.identity import is_within
from metacomp.experiments.runs.provenance import library_versions
from metacomp.experiments.runs.record import updated_record
from metacomp.experiments.runs.run import Run
from metacomp.experiments.scoring.base import PredictedSet
from metacomp.experiments.scoring.scores import ScoredSet, check_sources, predict_sets, score_set, with_exact_match
from metacomp.lightning_modules.decoding.predictor import Predictor


def reusable_predictions(run: Run) -> dict[str, list[str]]:
    """The stored predictions that still hold: made by the same search, for the same examples."""
    stored, result = run.folder.config(), run.folder.result()
    if not stored or not result:
        return {}
    before, _ = run.identities_of(stored)
    if any(before.get(key) != value for key, value in run.identity.items() if is_within(key, ["search"])):
        return {}
    reusable = {}
    for name, examples in run.scored_sets.items():
        kept = run.folder.scored_set(name)
        if name in result["metrics"] and list(kept.examples) == list(examples):
            reusable[name] = list(kept.predictions)
    return reusable


def needs_model(run: Run, reused: Mapping[str, list[str]]) -> bool:
    needs_losses = any(metric.needs_losses for metric in run.settings.metric.values())
    return needs_losses or any(name not in reused for name in run.scored_sets)


def score(run: Run, predictor: Predictor | None, reused: Mapping[str, list[str]]) -> dict[str, ScoredSet]:
    """Every process of the run calls this. Only sets that are not among the `reused` are predicted."""
    corpus, sets = run.data.corpus, run.scored_sets
    predictions = dict(reused)
    if predictor is not None:
        missing = {name: examples for name, examples in sets.items() if name not in reused}
        check_sources(predictor, missing)
        predictions |= predict_sets(predictor, missing, run.search)
    scored = {}
    for name, examples in sets.items():
        predicted = PredictedSet(examples, predictions[name], corpus.database, predictor)
        scored[name] = score_set(predicted, run.settings.metric, corpus.case_groups)
    return scored


def write_result(run: Run, scored: Mapping[str, ScoredSet], model_ran: bool) -> None:
    """An earlier result is removed first and the new one is written last, so that a stop never leaves a mixture."""
    folder, corpus = run.folder, run.data.corpus
    record, earlier = updated_record(run, model_ran), folder.result() or {}
    folder.write("run.json", record)
    folder.remove("result.json")
    folder.write_config(run.config)
    for name in earlier.get("metrics", {}):
        if name not in scored:
            folder.remove_scored_set(name)
    folder.write_scored_sets(scored)
    metrics = with_exact_match(run.settings.metric)
    result: dict[str, Any] = {
        "seed": run.settings.seed,
        "metrics": {name: each.scores for name, each in scored.items()},
        **record["training"],
        "metric_info": {name: metric.info()._asdict() for name, metric in metrics.items()},
        "case_groups": record["case_groups"],
        "set_notes": dict(corpus.set_notes),
        "spread": corpus.spread,
        "data": record["data"],
        "database": run.data.database_checksum,
        "code": {"model": record["code"], "metrics": run.metric_code, "git_commit": record["git_commit"]},
        "versions": earlier.get("versions") or library_versions(),
    }
    folder.write("result.json", result)
