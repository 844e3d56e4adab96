"""Checking runs, and bringing one to its end."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from metacomp.core.errors import MetacompError
from metacomp.core.files import digest
from metacomp.datamodules.example import Corpus
from metacomp.datamodules.summary import summarise
from metacomp.experiments.config.composing import Config
from metacomp.experiments.config.run_settings import RunSettings, build_model
from metacomp.experiments.console import configure_logging
from metacomp.experiments.runs import display
from metacomp.experiments.runs.devices import is_leader, share_of_cores, spawn, started_outside, tune_process
from metacomp.experiments.runs.folder import RunFolder, locked
from metacomp.experiments.runs.training import Training

log = logging.getLogger(__name__)


def folder_of(config: Config) -> RunFolder:
    return RunFolder(Path(config["output_dir"]))


def check_all(configs: Sequence[Config], also: Callable[[RunSettings, Corpus], None] | None = None) -> None:
    """Find every fault in the settings, the data and the folders before the first run starts."""
    plans = [RunSettings.of(config) for config in configs]
    loaded: dict[str, tuple[Corpus, dict[str, str]]] = {}
    built: set[str] = set()
    for config, plan in zip(configs, plans, strict=True):
        if is_new := (key := digest(config["dataset"])) not in loaded:
            corpus = plan.dataset.load(plan.store)
            loaded[key] = corpus, corpus.checksums()
        corpus, checksums = loaded[key]
        plan.check_corpus(corpus)
        if also:
            also(plan, corpus)
        folder_of(config).check(config, checksums)
        if (key := digest([config["dataset"], config["model"]])) not in built:
            built.add(key)
            build_model(plan.model, vocabulary := plan.vocabulary(corpus))
            if is_new:
                display.data_summary(summarise(corpus, vocabulary))


def run(config: Config, threads: int | None = None, gpu: int | None = None, job: str | None = None) -> None:
    """Bring one run to its end, in as many processes as it asks for. `job` names it, if it is one of many."""
    configure_logging()
    hardware = RunSettings.of(config).trainer
    hardware.check()
    threads = hardware.threads or threads or share_of_cores(hardware.local_processes)
    if hardware.processes > 1 and not started_outside():
        spawn(partial(run, config, threads), hardware.processes)
        return
    if not is_leader():
        logging.getLogger("metacomp").setLevel(logging.ERROR)
    tune_process(threads)
    training, folder = Training(config), folder_of(config)
    folder.check(config, training.corpus.checksums())
    if not folder.result():
        if is_leader() and not job:  # For many jobs, `check_all` has shown it once.
            display.data_summary(summarise(training.corpus, training.vocabulary))
        training.check()
    with ExitStack() as stack:
        if is_leader():  # A job waits, as a worker may have outlived a launcher that was killed.
            stack.enter_context(locked(folder.path, wait=job is not None))
        if folder.result():
            log.info("%s is complete already.", folder.path)
            return
        with recording_failure(folder, config):
            training.run(folder, gpu, job or "Training")


@contextmanager
def recording_failure(folder: RunFolder, config: Config, always: bool = False) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_leader() and (always or folder.config()):
            folder.write_config(config)
            kind = "" if isinstance(error, MetacompError) else f"{type(error).__name__}: "
            folder.write("failure.json", {"error": f"{kind}{error}"})
        raise
