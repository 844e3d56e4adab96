"""A run's corpus, and what is derived from it."""

import hashlib
from functools import cached_property

from metacomp.core.words import Words
from metacomp.datamodules.example import Corpus
from metacomp.datamodules.summary import SetSummary, summarise
from metacomp.datamodules.targets.form import Form
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.experiments.config.run_settings import RunSettings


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
        return self.form.converted_corpus(self.corpus) if self.form else self.corpus

    @cached_property
    def form(self) -> Form | None:
        via = self._settings.dataset.via
        return via and via.fitted(self.corpus.train)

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
        usual = settings.dataset.learn_vocabulary(self.learned.train)
        return settings.model_class.learn_vocabulary(self.learned.train, usual) if settings.reads_text else usual

    @cached_property
    def summary(self) -> dict[str, SetSummary]:
        return summarise(self.learned, self.vocabulary)

    @cached_property
    def sources(self) -> dict[str, set[Words]]:
        return {name: {example.source for example in examples} for name, examples in self.corpus.evaluation.items()}


def has_own_vocabulary(settings: RunSettings) -> bool:
    return hasattr(settings.model_class, "own_vocabulary")
