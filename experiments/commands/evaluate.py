"""usage: metacomp evaluate run=FOLDER [key=value ...]

Predicts and scores the run's evaluation sets again, from the copies in its folder. The folder is not changed.

  run             a finished run's folder
  sets            which of its sets, such as [test] (default: all)
  input           a file of sources and targets to score in their place, or [source file,target file]
  layout.KEY      how to read it: format, source, target, case, header, delimiter, quoted (default: as in training)
  metrics         such as [exact_match,bleu] (default: the run's)
  database        the SQLite file for execution accuracy (default: the run's, if it is still there)
  output_dir      a folder for the predictions
  format          table (default) or json
  beam, length_penalty, checkpoint, device   as for predict
"""

import json
import logging
from pathlib import Path
from typing import Any, Literal

from metacomp.core.errors import MetacompError, suggestion
from metacomp.datamodules.example import Example
from metacomp.datamodules.formats.readers import FileLayout, Paths
from metacomp.experiments.config.arguments import Arguments
from metacomp.experiments.config.composing import with_local_paths
from metacomp.experiments.config.run_settings import RunSettings
from metacomp.experiments.runs import display
from metacomp.experiments.runs.folder import RunFolder, write_predictions
from metacomp.experiments.runs.trained import RunChoice
from metacomp.experiments.scoring.metrics import Metric, score

log = logging.getLogger(__name__)


class Evaluate(RunChoice):
    sets: list[str] | None = None
    input: Paths | None = None
    layout: FileLayout | None = None
    metrics: list[Metric] | None = None
    database: Path | None = None
    output_dir: Path | None = None
    format: Literal["table", "json"] = "table"


def run(arguments: Arguments) -> None:
    settings = arguments.only(Evaluate)
    trained, folder = settings.load(), RunFolder(settings.run)
    if settings.output_dir and settings.output_dir.resolve() == (folder.path / "predictions").resolve():
        raise MetacompError("output_dir would overwrite the run's own predictions. Name another folder.")
    if settings.input:
        sets = {"input": _read(settings.input, settings.layout, trained.config["dataset"])}
    else:
        sets = _stored_sets(folder, settings.sets)
    metrics = settings.metrics or trained.config["evaluation"]["metrics"]
    database = _database(settings, trained.config) if "execution" in metrics else None
    groups = (folder.record() or {})["case_groups"]

    stream = iter(trained.predict(example.texts()[0] for examples in sets.values() for example in examples))
    scores = {}
    for name, examples in sets.items():
        predictions = [next(stream) for _ in examples]
        scores[name] = score(examples, predictions, metrics, groups, database)
        if settings.output_dir:
            write_predictions(settings.output_dir / f"{name}.tsv", examples, predictions)
    if settings.format == "json":
        print(json.dumps(scores, indent=2, ensure_ascii=False))
    else:
        display.scores(scores, display.roles(trained.config["dataset"]))


def _read(paths: Paths, layout: FileLayout | None, dataset: dict[str, Any]) -> list[Example]:
    as_trained = {key: dataset[key] for key in FileLayout.model_fields} if "header" in dataset else {}
    return (layout or FileLayout(**as_trained)).examples(paths)


def _stored_sets(folder: RunFolder, names: list[str] | None) -> dict[str, list[Example]]:
    scored = (folder.result() or {}).get("metrics", {})
    sets = {}
    for name in names or scored:
        if name not in scored:
            raise MetacompError(f"{folder.path} has no set '{name}'. {suggestion(name, scored)}")
        sets[name] = [example for example, _ in folder.predictions(name)]
    if not sets or not all(sets.values()):
        raise MetacompError(f"{folder.path}/predictions lacks the examples to score. Give a file with input=...")
    return sets


def _database(settings: Evaluate, config: dict[str, Any]) -> bytes | None:
    if settings.database:
        return settings.database.read_bytes()
    try:
        plan = RunSettings.of(with_local_paths(config))
        if database := plan.dataset.load(plan.store).database:
            return database
    except MetacompError:
        pass
    log.warning("Execution accuracy is left out, because the database is not at hand. Set database=...")
    return None
