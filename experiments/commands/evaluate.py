"""usage: metacomp evaluate run=FOLDER [key=value ...]

Predicts and scores the run's evaluation sets again, from the copies in its folder. The folder is not changed.

  run             a finished run's folder
  sets            which of its sets, such as [test] (default: all)
  input           a file of sources and targets to score in their place, or [source file,target file]
  layout.KEY      how to read it: format, source, target, case, header, delimiter, quoted (default: as in training)
  metrics         such as [exact_match,bleu] (default: the run's), with metric.NAME.KEY and --config-dir as for report
  database        the SQLite file for execution accuracy (default: the run's, if it is still there)
  output_dir      a folder for the predictions
  format          table (default) or json
  beam, length_penalty, checkpoint, device   as for predict

usage: metacomp evaluate dataset=NAME predictions.SET=FILE name=NAME output_dir=FOLDER

Makes a run out of another system's predictions, for report to compare with others.

  predictions.SET   a file for the set, such as gen or test: one prediction a line, or a table with a header that names
                    prediction and, to check the order, source
  name              what tables call the system
  seed              tells several runs of one system apart (default 0)
  dataset.KEY, evaluation.metrics   as for train
"""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from metacomp.core.errors import MetacompError, suggestion
from metacomp.core.files import write_output
from metacomp.datamodules.example import Example
from metacomp.datamodules.formats.readers import FileLayout, Paths
from metacomp.experiments.commands import evaluate_outside
from metacomp.experiments.commands.run_choice import RunChoice
from metacomp.experiments.config.arguments import Arguments
from metacomp.experiments.config.composing import check_metrics_are_used
from metacomp.experiments.config.keys import Config

if TYPE_CHECKING:
    from metacomp.experiments.scoring.base import Metric
    from metacomp.experiments.store.folder import RunFolder

log = logging.getLogger(__name__)


class Evaluate(RunChoice):
    sets: list[str] | None = None
    input: Paths | None = None
    layout: FileLayout | None = None
    metrics: list[str] | None = None
    database: Path | None = None
    output_dir: Path | None = None
    format: Literal["table", "json"] = "table"


def run(arguments: Arguments) -> None:
    if any(override.key_or_group.partition(".")[0] == "predictions" for override in arguments.overrides):
        evaluate_outside.run(arguments)
        return
    changes, rest = arguments.take_metric_settings()
    settings = rest.only(Evaluate)

    from metacomp.experiments.run import display
    from metacomp.experiments.scoring.base import PredictedSet
    from metacomp.experiments.scoring.scores import (
        check_sources,
        parsed_subset,
        predict_sets,
        score_set,
        with_exact_match,
    )
    from metacomp.experiments.store.folder import RunFolder, predictions_table
    from metacomp.experiments.store.stored_data import database_of
    from metacomp.experiments.store.trained_on import TrainedOn

    trained, folder = settings.load(), RunFolder(settings.run)
    if settings.input:
        sets = {"input": _read(settings.input, settings.layout, trained.config["dataset"])}
    else:
        sets = _stored_sets(folder, settings.sets)
    outputs = {name: settings.output_dir / f"{name}.tsv" for name in sets} if settings.output_dir else {}
    for path in outputs.values():
        _check_replaceable(path, settings)
    predictor = trained.predictor
    check_sources(predictor, sets)

    metrics = _metrics(settings.metrics, trained.config, changes, arguments.config_dir)
    database = None
    if any(metric.needs_database for metric in metrics.values()):
        database = settings.database.read_bytes() if settings.database else database_of(trained.config)
        if database is None:
            log.warning("Execution accuracy is left out, because the database is not at hand. Set database=...")
            metrics = {name: metric for name, metric in metrics.items() if not metric.needs_database}

    scores, record = {}, folder.record()
    assert record is not None  # Or the run would not have loaded.
    for name, predictions in predict_sets(predictor, sets, trained.search).items():
        predicted = PredictedSet(sets[name], predictions, database, predictor)
        subsets = dict(folder.scored_set(name).subsets) if settings.input is None else {}
        subsets |= parsed_subset(predictor, sets[name])
        scores[name] = score_set(predicted, metrics, record.case_groups, subsets).scores
        if outputs:
            write_output(outputs[name], predictions_table(sets[name], predictions))
    if settings.format == "json":
        print(json.dumps(scores, indent=2, ensure_ascii=False))
    else:
        infos = {name: metric.info() for name, metric in with_exact_match(metrics).items()}
        display.scores(scores, infos, trained.result.get("set_notes", {}))
        if folder.trained_on_path.is_file():
            trained_on = TrainedOn.load(folder.trained_on_path)
            display.overlap(scores, {name: trained_on.overlap(examples) for name, examples in sets.items()})


def _check_replaceable(path: Path, settings: Evaluate) -> None:
    """Only the predictions of an earlier `evaluate` are replaced."""
    from metacomp.experiments.store.folder import PREDICTIONS_HEADER, RunFolder

    holder = RunFolder(path.resolve().parent.parent)
    if holder.owns(path) and holder.record_path.is_file():
        raise MetacompError("output_dir would overwrite the run's own predictions. Name another folder.")
    if not path.is_file():
        return
    inputs = settings.input if isinstance(settings.input, tuple) else filter(None, [settings.input])
    with path.open("rb") as file:
        holds_predictions = file.readline(len(PREDICTIONS_HEADER)) == PREDICTIONS_HEADER.encode()
    if not holds_predictions or any(map(path.samefile, inputs)):
        raise MetacompError(f"output_dir would overwrite {path}. Name another folder.")


def _metrics(names: list[str] | None, stored: Config, changes: Config, config_dir: Path | None) -> dict[str, "Metric"]:
    from metacomp.experiments.config.metrics import MetricChoices, build_metrics

    choices = MetricChoices(changes, config_dir)
    sections = {name: choices.section(name, stored["metric"].get(name)) for name in names or stored["metric"]}
    check_metrics_are_used(changes, sections)
    return build_metrics(sections)


def _read(paths: Paths, layout: FileLayout | None, dataset: dict[str, Any]) -> list[Example]:
    as_trained = {key: dataset[key] for key in FileLayout.model_fields} if "header" in dataset else {}
    return (layout or FileLayout(**as_trained)).examples(paths)


def _stored_sets(folder: "RunFolder", names: list[str] | None) -> dict[str, list[Example]]:
    result = folder.result()
    scored = result.metrics if result else {}
    sets = {}
    for name in names or scored:
        if name not in scored:
            raise MetacompError(f"{folder.path} has no set '{name}'. {suggestion(name, scored)}")
        sets[name] = [example for example, _ in folder.predictions(name)]
    if not sets or not all(sets.values()):
        raise MetacompError(f"{folder.path}/predictions lacks the examples to score. Give a file with input=...")
    return sets
