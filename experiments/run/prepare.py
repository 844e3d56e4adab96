"""Preparing a run: all that training needs, built but not started. Nothing is written to its folder."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from metacomp.core.errors import BadSettings, MetacompError
from metacomp.datamodules.example import Example, NewExamples
from metacomp.datamodules.vocabulary import UNK, Vocabulary
from metacomp.experiments.run.budget import allowed_steps, passes_of_an_example, warn_of_unspent_budget
from metacomp.experiments.run.data import has_own_vocabulary
from metacomp.experiments.run.models import build_network, build_predictor, check_settings_are_read, start_like
from metacomp.experiments.run.plan import Run
from metacomp.experiments.run.warm_start import load_start, start_vocabulary
from metacomp.experiments.scoring.scores import check_sources
from metacomp.experiments.store.identity import used_choices
from metacomp.lightning_modules.decoding.network import Network
from metacomp.lightning_modules.predictor import Predictor

if TYPE_CHECKING:
    from metacomp.datamodules.batching.datamodule import PairedDataModule
    from metacomp.lightning_modules.validation import ValidatingLearner

TRAINING_GROUPS = ("model", "objective", "kernel", "noise", "sampler")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PreparedNetwork:
    learner: "ValidatingLearner"
    data: "PairedDataModule"
    steps: int
    passes_each: float
    """What a meta-train example is expected to cost."""

    @property
    def vocabulary(self) -> Vocabulary:
        return self.data.pool.vocabulary


@dataclass(frozen=True)
class PreparedPredictor:
    predictor: Predictor
    examples: list[Example]


Prepared = PreparedNetwork | PreparedPredictor


def prepare(run: Run) -> Prepared:
    """Any fault in the data or the model shows here."""
    if run.settings.is_network:
        prepared = prepare_network(run)
        choices = used_choices(run.config)
        groups = [group for group in TRAINING_GROUPS if choices.get(group, "none") != "none"]
        method = " ".join(f"{group}={choices[group]}" for group in groups)
        log.info("%s: %s steps, with %s.", method, f"{prepared.steps:,}", prepared.data.describe())
        network = Network(prepared.learner.model, prepared.vocabulary)
        check_sources(network, run.data.learned.evaluation)
        for name, examples in run.data.learned.evaluation.items():
            if name in run.scored_sets or name == run.settings.evaluation.monitor:
                network.check_room(examples, with_targets=run.settings.deciding_metric.needs_losses)
        _warn_of_long_targets(run, prepared.vocabulary)
        warn_of_unspent_budget(run.settings, prepared.data, prepared.passes_each)
        return prepared
    predictor = build_predictor(run.settings.model)
    examples = [*run.data.learned.train, *(example for group in run.new_examples() for example in group.examples)]
    name = type(predictor).__name__
    log.info("Fitting %s to %s examples. It takes no objective, noise or optimizer.", name, f"{len(examples):,}")
    return PreparedPredictor(predictor, examples)


def prepare_network(run: Run) -> PreparedNetwork:
    settings = run.settings
    model = build_network(settings.model, run.data.vocabulary, settings.seed)
    check_settings_are_read(model, run.config)
    groups = run.new_examples()
    vocabulary = _vocabulary(run, groups)
    if not vocabulary.reads_as(run.data.vocabulary):
        smaller, model = model, build_network(settings.model, vocabulary, settings.seed)
        if not has_own_vocabulary(settings) and not settings.trainer.start_from:
            start_like(model, smaller)
    if settings.trainer.start_from and not _resumes(run):
        load_start(model, run)
    for examples in run.data.learned.train, *(group.examples for group in groups):
        Network(model, vocabulary).check_room(examples, with_targets=True)
        _check_targets_can_be_written(run, vocabulary, examples)

    # Lightning takes seconds to import, so all that can be refused without it has been.
    from metacomp.experiments.run.callbacks import build_callbacks
    from metacomp.lightning_modules.validation import ValidatingData, ValidatingLearner

    build_callbacks(run)  # One that cannot be built fails here.
    data = ValidatingData(
        run.data.learned.train,
        vocabulary,
        settings.kernel,
        seed=settings.seed,
        batching=settings.batch,
        noise=settings.noise,
        sampler=settings.sampler,
        paired=settings.objective.paired,
        as_text=settings.reads_text,
        new_examples=groups,
        trees=settings.dataset.learned_trees,
        cache_dir=settings.store.cache_dir,
        threads=settings.trainer.threads,  # By default all cores, since the jobs that share the cache wait for it.
    )
    data.batch(step=0)  # A noise or a sampler that cannot work fails here.
    bfloat16 = settings.trainer.precision == "bfloat16"
    learner = ValidatingLearner(
        model, settings.objective, settings.optimizer, settings.loss, seed=settings.seed, bfloat16=bfloat16
    )
    learner.dev_name = run.dev_name
    passes_each = passes_of_an_example(settings, learner, data)
    return PreparedNetwork(learner, data, allowed_steps(settings, data, passes_each), passes_each)


def _resumes(run: Run) -> bool:
    return bool(run.config["output_dir"]) and run.folder.checkpoint("last").is_file()


def _vocabulary(run: Run, groups: list[NewExamples]) -> Vocabulary:
    """A run that resumes keeps the vocabulary that it began with."""
    if _resumes(run):
        with suppress(MetacompError):  # A damaged one is made again.
            return Vocabulary.load(run.folder.vocabulary_path)
    return extended_vocabulary(run, groups)


def extended_vocabulary(run: Run, groups: list[NewExamples]) -> Vocabulary:
    """With the tokens that only new examples have, after those of the run that it starts from."""
    new = [example for group in groups for example in group.examples]
    start, examples = run.data.vocabulary, new
    if run.settings.trainer.start_from:
        start, examples = start_vocabulary(run), [*run.data.learned.train, *new]
    if not examples:
        return start
    return start.completed(examples) if has_own_vocabulary(run.settings) else start.extended(examples)


def _check_targets_can_be_written(run: Run, vocabulary: Vocabulary, examples: Sequence[Example]) -> None:
    """A model's own vocabulary may lack a token. A pretrained tokenizer gets those, but may still change the text."""
    if not has_own_vocabulary(run.settings):
        return
    for example in examples:
        ids = vocabulary.encode_target(example.target)[:-1]
        spelt = " ".join(vocabulary.decode(ids, ())) if UNK not in ids else None
        if spelt == example.texts()[1]:
            continue
        if not vocabulary.segmenter.pieces():
            log.warning("The model's vocabulary cannot spell some targets of train, such as %s.", example.origin)
            return
        cause = f"turns the target into '{spelt[:200]}'" if spelt is not None else "lacks a character of the target"
        cure = "Train in a new folder" if _resumes(run) else "Write it otherwise, or choose another model"
        raise BadSettings(f"{example.origin}: the model's tokenizer {cause}, so it could never be right. {cure}.")


def _warn_of_long_targets(run: Run, vocabulary: Vocabulary) -> None:
    for name, examples in run.data.learned.evaluation.items():
        too_long = 0
        for example in examples:
            source = vocabulary.encode_source(example.source)
            target = vocabulary.encode_target(example.target)[:-1]
            too_long += len(target) > run.search.limit(len(source))
        if too_long and (name in run.scored_sets or name == run.settings.evaluation.monitor):
            log.warning(
                "%d target(s) of %s are longer than a prediction may be. See search.length_ratio.", too_long, name
            )
