"""One run: its config, its settings, its data and its folder. Each is built once, when it is first needed."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from metacomp.core.code import TRAINING_LOOP, CodeHashes, is_ours
from metacomp.core.files import digest
from metacomp.core.words import Words
from metacomp.datamodules.augment.base import new_examples
from metacomp.datamodules.datasets.set_names import mostly_shared_with
from metacomp.datamodules.example import Corpus, Example, NewExamples
from metacomp.datamodules.summary import SetSummary, summarise
from metacomp.datamodules.targets.variable_free import WayBack, learn_way_back
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.experiments.config.building import code_behind
from metacomp.experiments.config.composing import Config, deciding_metric
from metacomp.experiments.config.identity import Identity, identity, spelt_as, training_identity
from metacomp.experiments.config.run_settings import RunSettings
from metacomp.experiments.config.upgrades import has_faulty_beam, has_faulty_execution, with_defaults_of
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
        """Of all that execution reads beside the words: the database, and the targets' own spacing."""
        if self.corpus.database is None:
            return None
        checksum = hashlib.sha256(self.corpus.database)
        for examples in self.corpus.evaluation.values():
            checksum.update("".join(example.written or "" for example in examples).encode())
        return checksum.hexdigest()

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

    @cached_property
    def sources(self) -> dict[str, set[Words]]:
        return {name: {example.source for example in examples} for name, examples in self.corpus.evaluation.items()}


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
        self.keep_defaults_of(self.folder)

    def keep_defaults_of(self, folder: RunFolder) -> None:
        """Training that has begun goes on with the defaults that it began with."""
        stored = folder.config()
        if stored and (resumed := self.as_resumed_in(stored)) is not self:
            self.settings, self.config = resumed.settings, resumed.config
            self.identity, self.training_identity = resumed.identity, resumed.training_identity

    def as_resumed_in(self, stored: Config) -> "Run":
        """This run with the defaults of a stored one. The runs of a study have the study's, and keep them."""
        config = with_defaults_of([stored], self.config)
        if config == self.config or self.config.get("study"):
            return self
        run = Run(config)
        run.data = self.data
        return run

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
        return code_behind(sections, TRAINING_LOOP)

    @cached_property
    def metric_code(self) -> CodeHashes:
        return code_behind(self.config["metric"])

    @property
    def code(self) -> CodeHashes:
        return self.model_code | self.metric_code

    @property
    def monitored_test_set(self) -> str | None:
        """A test set that is mostly the same as the set whose score would shape the weights."""
        selecting = self.settings.selecting_set
        return mostly_shared_with(selecting, self.data.sources) if selecting else None

    @property
    def checkpoint(self) -> str:
        """The one that is scored. It is never chosen on test data."""
        wanted = self.settings.evaluation.checkpoint
        return "last" if wanted == "best" and self.monitored_test_set else wanted

    def has_sound_predictions(self, result: dict[str, Any], stored: Config) -> bool:
        """Whether a stored result came from the right checkpoint, by a search without faults."""
        is_right_checkpoint = result["checkpoint"] is None or result["checkpoint"]["name"] == self.checkpoint
        return is_right_checkpoint and not has_faulty_beam(result, stored)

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
        if not result or not stored or has_faulty_execution(result) or not self.has_sound_predictions(result, stored):
            return None
        same_settings = self.identities_of(stored)[0] == self.identity
        scored_by = (result["code"] or {}).get("metrics", {})
        same_metric_code = all(  # Only a clone records its own modules.
            scored_by.get(module, code_hash if is_ours(module) else None) == code_hash
            for module, code_hash in self.metric_code.items()
        )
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
