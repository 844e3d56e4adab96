"""Scoring stored predictions by a metric that their runs were not scored with. The run folders are not changed."""

from collections.abc import Sequence

from metacomp.core.errors import MetacompError
from metacomp.experiments.config.building import code_behind
from metacomp.experiments.config.metrics import MetricChoices, build_metrics
from metacomp.experiments.results.comparisons import Comparison, FinishedRun
from metacomp.experiments.scoring.base import Metric, PredictedSet
from metacomp.experiments.scoring.scores import RESERVED_NAMES, score_set
from metacomp.experiments.store.stored_data import database_of


def add_metric(comparison: Comparison, name: str, choices: MetricChoices) -> None:
    """Give each finished run this metric's scores. Stored ones are kept, unless the user brings the metric."""
    runs = comparison.finished
    lacking = runs if choices.defines(name) else [run for run in runs if name not in run.result.metric_info]
    if not lacking:
        return
    stored = next((run.config["metric"][name] for run in runs if name in run.config["metric"]), None)
    section = choices.section(name, stored)
    metric = build_metrics({name: section})[name]
    if metric.needs_losses:
        raise MetacompError(
            f"{name} cannot be computed from predictions. Add it to evaluation.metrics and repeat the training "
            "command, which only scores the runs again."
        )
    database = _database(lacking) if metric.needs_database else None
    for run in lacking:
        _score(run, name, metric, database)
        run.config["metric"][name] = section
        run.result.code.metrics |= code_behind(section)


def _database(runs: Sequence[FinishedRun]) -> bytes | None:
    database = database_of(runs[0].config)
    if database is None:
        raise MetacompError(f"This metric needs the database of {runs[0].folder.path}, which cannot be found.")
    return database


def _score(run: FinishedRun, name: str, metric: Metric, database: bytes | None) -> None:
    for set_name, scores in run.result.metrics.items():
        stored = run.folder.scored_set(set_name)
        if len(stored.examples) != scores["examples"]:
            raise MetacompError(
                f"{name} is computed from predictions, and {run.folder.path} lacks those of {set_name}. "
                "Restore them, or choose a metric that the run was scored with."
            )
        predicted = PredictedSet(stored.examples, stored.predictions, database)
        scored = score_set(predicted, {name: metric}, run.result.case_groups, stored.subsets)
        scores |= {key: value for key, value in scored.scores.items() if key not in RESERVED_NAMES}
        for kind in "cases", "groups", "subsets":
            for part, of_part in scored.scores.get(kind, {}).items():
                scores.setdefault(kind, {}).setdefault(part, {}).update(of_part)
        run.computed_verdicts[set_name] = dict(scored.verdicts)
    run.result.metric_info[name] = metric.info()
