"""One run: its config, its settings, its data and its folder. Each is built once, when it is first needed."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from metacomp.core.code import CodeHashes
from metacomp.core.files import digest
from metacomp.core.words import Words
from metacomp.datamodules.augment.base import new_examples
from metacomp.datamodules.example import Corpus, Example, NewExamples
from metacomp.datamodules.summary import SetSummary, summarise
from metacomp.datamodules.targets.variable_free import WayBack, learn_way_back
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.experiments.config.building import code_behind
from metacomp.experiments.config.composing import Config, deciding_metric
from metacomp.experiments.config.identity import Identity, identity, spelt_as, training_identity
from metacomp.experiments.config.run_settings import RunSettings
from metacomp.experiments.runs.folder import RunFolder
from metacomp.lightning_modules.decoding.predictor import Search


class Data:
    """A corpus and what is derived from it. The runs of a sweep share one."""

    def __init__(self, settings: RunSettings) -> None:
        self._settings = settings

    @cached_property
    def corpus(self) -> Corpus:
        return self._settings.dataset.load(self._settings.store)

    @cached_property
    def learned(self) -> Corpus:
        """With the targets in the form that models learn."""
        return self._settings.dataset.as_learned(self.corpus)

    @cached_property
    def way_back(self) -> WayBack | None:
        return None if self._settings.dataset.via is None else learn_way_back(self.corpus.train, self.learned.train)

    @cached_property
    def checksums(self) -> dict[str, str]:
        return self.corpus.checksums()

    @cached_property
    def database_checksum(self) -> str | None:
        database = self.corpus.database
        return None if database is None else hashlib.sha256(database).hexdigest()

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The model's own, if it brings one. Otherwise it is learned from the original training examples."""
        settings = self._settings
        if has_own_vocabulary(settings):
            return settings.model_class.own_vocabulary(settings.model).completed(self.learned.train)
        return settings.dataset.learn_vocabulary(self.learned.train)

    @cached_property
    def summary(self) -> dict[str, SetSummary]:
        return summarise(self.learned, self.vocabulary)


def has_own_vocabulary(settings: RunSettings) -> bool:
    return hasattr(settings.model_class, "own_vocabulary")


class Run:
    def __init__(self, config: Config) -> None:
        self.settings = RunSettings.of(config)
        self.config: Config = config | {"unused": self.settings.unused}
        self.data = Data(self.settings)
        self.twin: RunFolder | None = None
        """The folder of another run that differs only in how it is scored. Its training can be copied."""

    @property
    def folder(self) -> RunFolder:
        return RunFolder(Path(self.config["output_dir"]))

    def place_at(self, path: Path) -> None:
        self.config["output_dir"] = str(path)

    @cached_property
    def identity(self) -> Identity:
        return identity(self.config)

    @cached_property
    def training_identity(self) -> Identity:
        return training_identity(self.config, self.settings.scoring_keys)

    def identities_of(self, stored: Config) -> tuple[Identity, Identity]:
        """The whole and the training identity of a stored config, counting the settings that count for this run."""
        config = stored | {"unused": self.config["unused"]}
        training = training_identity(config, self.settings.scoring_keys)
        return spelt_as(identity(config), self.identity), spelt_as(training, self.training_identity)

    @cached_property
    def model_code(self) -> CodeHashes:
        """The user's modules behind the predictions."""
        sections = {key: section for key, section in self.config.items() if key not in self.config["unused"]}
        # Of the metrics, only one that selects the checkpoint or the learning rate bears on the predictions.
        sections["metric"] = self.config["metric"][deciding_metric(self.config)] if self.settings.selecting_set else {}
        return code_behind(sections)

    @cached_property
    def metric_code(self) -> CodeHashes:
        return code_behind(self.config["metric"])

    @property
    def code(self) -> CodeHashes:
        return self.model_code | self.metric_code

    def new_examples(self) -> list[NewExamples]:
        return new_examples(self.settings.augment, self.data.learned, self.settings.store.cache_dir)

    def new_sources(self) -> set[Words]:
        return {
            example.source
            for example in self.settings.augment.of_corpus(self.data.learned, self.settings.store.cache_dir)
        }

    @property
    def scored_sets(self) -> dict[str, Sequence[Example]]:
        sets, names = self.data.corpus.evaluation, self.settings.evaluation.sets
        return {name: sets[name] for name in (sets if names is None else names)}

    @cached_property
    def search(self) -> Search:
        """With its limit on length filled in."""
        search = self.settings.search
        if search.length_base is not None:
            return search
        _, longest_target = self.data.summary["train"].longest
        return search.model_copy(update={"length_base": longest_target})

    def result(self) -> dict[str, Any] | None:
        """The folder's result, if it was scored as this run asks: the same settings, data and metrics' code."""
        result, stored = self.folder.result(), self.folder.config()
        if not result or not stored:
            return None
        same_settings = self.identities_of(stored)[0] == self.identity
        same_metric_code = (result["code"] or {}).get("metrics", {}) == self.metric_code
        if not (same_settings and same_metric_code):
            return None
        same_database = result.get("database", self.data.database_checksum) == self.data.database_checksum
        return result if same_database and result["data"] == self.data.checksums else None


def share_data(runs: Sequence[Run]) -> None:
    """Let the runs that have one dataset and one vocabulary load them once."""
    shared: dict[str, Data] = {}
    for run in runs:
        model = run.config["model"] if has_own_vocabulary(run.settings) else None
        run.data = shared.setdefault(digest([run.config["dataset"], model]), run.data)
