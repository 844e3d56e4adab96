"""What a run is to be: its config, its settings, its data and its folder. Each is built when it is first needed."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from metacomp.core.code import CodeHashes, is_ours
from metacomp.core.files import digest
from metacomp.core.words import Words
from metacomp.datamodules.augment.base import new_examples
from metacomp.datamodules.datasets.set_names import mostly_shared_with
from metacomp.datamodules.example import Example, NewExamples
from metacomp.experiments.config.building import code_behind
from metacomp.experiments.config.keys import Config, deciding_metric
from metacomp.experiments.config.run_settings import RunSettings
from metacomp.experiments.run.data import Data, has_own_vocabulary
from metacomp.experiments.store.folder import RunFolder
from metacomp.experiments.store.identity import Identity, identity, spelt_as, training_identity
from metacomp.experiments.store.records import Result
from metacomp.experiments.store.upgrades import with_defaults_of
from metacomp.lightning_modules.predictor import Search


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
        return code_behind(sections, [f"{__package__}.story"])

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
    def dev_name(self) -> str | None:
        """What the curves and the callbacks call the dev score."""
        monitor = self.settings.evaluation.monitor
        return f"{monitor}_{deciding_metric(self.config)}" if monitor else None

    @property
    def checkpoint(self) -> str:
        """The one that is scored. It is never chosen on test data."""
        wanted = self.settings.evaluation.checkpoint
        return "last" if wanted == "best" and self.monitored_test_set else wanted

    def has_sound_predictions(self, result: Result) -> bool:
        """Whether a stored result came from the right checkpoint, by a search without faults."""
        is_right_checkpoint = result.checkpoint is None or result.checkpoint.name == self.checkpoint
        return is_right_checkpoint and not result.has_faulty_predictions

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
        """With its limit on length and its constraint's notes filled in."""
        search = self.settings.search
        if constraint := search.constraint:
            noted = constraint.with_notes(constraint.take_notes(self.data.learned.train))
            search = search.model_copy(update={"constraint": noted})
        if search.length_base is not None:
            return search
        _, longest_target = self.data.summary["train"].longest
        return search.model_copy(update={"length_base": longest_target})

    def result(self) -> Result | None:
        """The folder's result, if it was scored as this run asks: the same settings, data and metrics' code."""
        result, stored = self.folder.result(), self.folder.config()
        if not result or not stored or result.has_faulty_scores or not self.has_sound_predictions(result):
            return None
        if self.identities_of(stored)[0] != self.identity:
            return None
        for module, code_hash in self.metric_code.items():
            unless_recorded = code_hash if is_ours(module) else None  # Only a clone records its own modules.
            if result.code.metrics.get(module, unless_recorded) != code_hash:
                return None
        is_recorded = "database" in result.model_fields_set
        same_database = not is_recorded or result.database == self.data.database_checksum
        return result if same_database and result.data == self.data.checksums else None


def share_data(runs: Sequence[Run]) -> None:
    """Let the runs that have one dataset and one vocabulary load them once."""
    shared: dict[str, Data] = {}
    for run in runs:
        model = run.config["model"] if has_own_vocabulary(run.settings) else None
        reader = run.config["model"]["_target_"] if run.settings.reads_text else None
        run.data = shared.setdefault(digest([run.config["dataset"], model, reader]), run.data)
