"""The first stage of a run: all that training needs, built but not started. Nothing is written to its folder."""

import logging
from contextlib import suppress
from dataclasses import dataclass

from metacomp.core.errors import MetacompError
from metacomp.core.words import Words
from metacomp.datamodules.batching.datamodule import PairedDataModule
from metacomp.datamodules.example import Example, NewExamples
from metacomp.datamodules.vocabulary import UNK, Vocabulary
from metacomp.experiments.config.identity import used_choices
from metacomp.experiments.runs.cost import allowed_steps, warn_of_unspent_budget
from metacomp.experiments.runs.models import build_network, build_predictor, check_settings_are_read, start_like
from metacomp.experiments.runs.run import Run, has_own_vocabulary
from metacomp.experiments.runs.warm_start import load_start, start_vocabulary
from metacomp.experiments.scoring.scores import check_sources
from metacomp.lightning_modules.decoding.network import Network
from metacomp.lightning_modules.decoding.predictor import Predictor
from metacomp.lightning_modules.learner import Learner

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PreparedNetwork:
    learner: Learner
    data: PairedDataModule
    steps: int

    @property
    def vocabulary(self) -> Vocabulary:
        return self.data.pool.vocabulary


@dataclass(frozen=True)
class PreparedPredictor:
    predictor: Predictor
    examples: list[Example]


def prepare(run: Run) -> PreparedNetwork | PreparedPredictor:
    """Any fault in the data or the model shows here."""
    if run.settings.is_network:
        prepared = prepare_network(run)
        choices = used_choices(run.config)
        groups = [group for group in ("model", "objective", "kernel", "noise") if choices.get(group, "none") != "none"]
        method = " ".join(f"{group}={choices[group]}" for group in groups)
        log.info("%s: %s steps, with %s.", method, f"{prepared.steps:,}", prepared.data.describe())
        network = Network(prepared.learner.model, prepared.vocabulary)
        check_sources(network, run.data.learned.evaluation)
        for name, examples in run.data.learned.evaluation.items():
            if name in run.scored_sets or name == run.settings.evaluation.monitor:
                network.check_room(examples, with_targets=run.settings.deciding_metric.needs_losses)
        _warn_of_unwritable_targets(run, prepared.vocabulary)
        _warn_of_long_targets(run, prepared.vocabulary)
        warn_of_unspent_budget(run.settings, prepared.data)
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
    if vocabulary.fingerprint() != run.data.vocabulary.fingerprint():
        smaller, model = model, build_network(settings.model, vocabulary, settings.seed)
        if not has_own_vocabulary(settings) and not settings.trainer.start_from:
            start_like(model, smaller)
    if settings.trainer.start_from and not _resumes(run):
        load_start(model, run)
    for examples in run.data.learned.train, *(group.examples for group in groups):
        Network(model, vocabulary).check_room(examples, with_targets=True)

    data = PairedDataModule(
        run.data.learned.train,
        vocabulary,
        settings.kernel,
        seed=settings.seed,
        batching=settings.batch,
        noise=settings.noise,
        paired=settings.objective.paired,
        new_examples=groups,
        trees=settings.dataset.learned_trees,
        cache_dir=settings.store.cache_dir,
        threads=settings.trainer.threads,  # By default all cores, since the jobs that share the cache wait for it.
    )
    data.batch(step=0)  # A noise that cannot work fails here.
    bfloat16 = settings.trainer.precision == "bfloat16"
    learner = Learner(
        model, settings.objective, settings.optimizer, settings.loss, seed=settings.seed, bfloat16=bfloat16
    )
    return PreparedNetwork(learner, data, allowed_steps(settings, data))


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
    if run.settings.trainer.start_from:
        start, train = start_vocabulary(run), run.data.learned.train
        return start.completed(train) if has_own_vocabulary(run.settings) else start.extended([*train, *new])
    if not groups or has_own_vocabulary(run.settings):
        return run.data.vocabulary
    return run.data.vocabulary.extended(new)


def _warn_of_unwritable_targets(run: Run, vocabulary: Vocabulary) -> None:
    """A model's own vocabulary may lack a token, and its tokenizer may rewrite text, as T5's does `…`."""
    if not has_own_vocabulary(run.settings):
        return

    def can_be_written(target: Words) -> bool:
        ids = vocabulary.encode_target(target)[:-1]
        return UNK not in ids and vocabulary.decode(ids, ()) == target

    if lost := [example for example in run.data.learned.train if not can_be_written(example.target)]:
        log.warning("The model's vocabulary cannot spell %d target(s) of train, such as %s.", len(lost), lost[0].origin)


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
