"""A run that is made of another system's predictions."""

import logging
from collections.abc import Mapping
from pathlib import Path

from metacomp.core.errors import MetacompError, suggestion
from metacomp.datamodules.datasets.set_names import rest_of, sample_of
from metacomp.datamodules.example import Corpus
from metacomp.datamodules.formats.predictions import read_predictions
from metacomp.experiments.config.keys import Config
from metacomp.experiments.run.check import check_folder, check_runs
from metacomp.experiments.run.origin import updated_record
from metacomp.experiments.run.plan import Run
from metacomp.experiments.run.score import score, write_result
from metacomp.experiments.scoring.scores import ScoredSet
from metacomp.experiments.store.folder import RunFolder, locked
from metacomp.experiments.store.identity import OUTSIDE
from metacomp.experiments.store.records import Hardware, Training
from metacomp.lightning_modules.predictor import Predictor

NO_TRAINING = Training(steps=0, checkpoint=None, parameters=0, training_seconds=0, hardware=Hardware(device=""))

log = logging.getLogger(__name__)


class OutsideSystem(Predictor):
    """All that is known of it is its name and its stored predictions."""

    def __init__(self, name: str) -> None:
        self.name = name


def store_predictions(config: Config, name: str, files: Mapping[str, Path]) -> RunFolder:
    """Score a file of predictions for each named set. Sets that the folder holds already are kept."""
    model = {"_target_": f"{__name__}.{OutsideSystem.__name__}", "name": name}
    config = config | {"model": model, "choices": config["choices"] | {"model": OUTSIDE}}
    unscored = Run(config)
    corpus, folder = unscored.data.corpus, unscored.folder
    given = _read(files, corpus)
    check_runs([unscored])

    with locked(folder.path):
        check_folder(unscored)
        result = folder.result()
        earlier = {each: folder.scored_set(each) for each in result.metrics} if result else {}
        kept = {
            each: old for each, old in earlier.items() if list(old.examples) == list(corpus.evaluation.get(each, []))
        }
        for each in given:
            if each in kept and kept[each].predictions != given[each].predictions:
                log.warning("Replacing the predictions for %s in %s.", each, folder.path)
        sets = kept | given
        names = [each for each in corpus.evaluation if each in sets]
        run = Run(config | {"evaluation": config["evaluation"] | {"sets": names}})
        run.data = unscored.data
        scored = score(run, None, {each: sets[each] for each in names})
        if folder.config() is None:
            folder.write_config(run.config)
        folder.write_record(updated_record(run, model_runs=False).model_copy(update={"training": NO_TRAINING}))
        write_result(run, scored, parser_folder=None)
    return folder


def _read(files: Mapping[str, Path], corpus: Corpus) -> dict[str, ScoredSet]:
    """A set's predictions also serve its parts, such as `gen_dev` and `gen_rest`."""
    sets = {}
    for name, path in files.items():
        if name not in corpus.evaluation:
            raise MetacompError(f"predictions.{name}: the data has no such set. {suggestion(name, corpus.evaluation)}")
        examples = corpus.evaluation[name]
        sets[name] = ScoredSet(examples, read_predictions(path, examples, name))
        by_example = dict(zip(examples, sets[name].predictions, strict=True))
        for part in sample_of(name), rest_of(name):
            of_part = corpus.evaluation.get(part)
            if of_part and part not in files and all(example in by_example for example in of_part):
                sets[part] = ScoredSet(of_part, [by_example[example] for example in of_part])
    return sets
