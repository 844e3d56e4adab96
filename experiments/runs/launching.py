"""Handing a list of runs to one of Hydra's launchers."""

import logging
import os
import signal
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from joblib import cpu_count, effective_n_jobs

from metacomp.core.errors import MetacompError
from metacomp.experiments.config.composing import Config, composed
from metacomp.experiments.config.run_settings import RunSettings
from metacomp.experiments.console import configure_logging
from metacomp.experiments.runs.devices import started_outside
from metacomp.experiments.runs.running import folder_of, recording_failure, run

VISIBLE = "CUDA_VISIBLE_DEVICES"
LOCAL_TIMEOUT_MINUTES = 60 * 24 * 365

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Jobs:
    """The function that a launcher calls, perhaps in another process or on another machine."""

    configs: Sequence[Config]
    directory: Path
    threads: int | None
    gpu_locks: Path | None
    visible_gpus: str | None

    def __call__(self, launched: Any) -> None:
        os.chdir(self.directory)
        configure_logging()
        config = self.configs[launched.job]
        folder = folder_of(config)
        log.info("%s: %s", job := f"Run {launched.job + 1} of {len(self.configs)}", folder.path)
        try:
            with recording_failure(folder, config, always=True), self._gpu() as gpu:
                run(config, self.threads, gpu, job)
        except Exception as error:  # One failed run must not stop the rest.
            log.warning(
                "%s failed: %s", folder.path, error if isinstance(error, MetacompError) else traceback.format_exc()
            )

    @contextmanager
    def _gpu(self) -> Iterator[int | None]:
        if self.gpu_locks is None:
            yield None
            return
        os.environ.pop(VISIBLE, None)  # Local submitit overwrites it.
        os.environ.update({} if self.visible_gpus is None else {VISIBLE: self.visible_gpus})
        with free_slot(self.gpu_locks, torch.cuda.device_count()) as slot:
            yield slot


@contextmanager
def free_slot(locks: Path, slots: int) -> Iterator[int]:
    """Hold a number below `slots` that no other process holds."""
    while True:
        for slot in range(slots):
            with ExitStack() as stack:
                try:
                    stack.enter_context(FileLock(locks / str(slot)).acquire(timeout=0.1))
                except Timeout:
                    continue
                yield slot
                return


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """joblib ends its workers when an exception passes, but SIGTERM raises none by itself."""

    def stop(*_: object) -> None:
        raise SystemExit(128 + signal.SIGTERM)

    previous = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    except SystemExit:
        log.info("Stopped. The same command goes on from here.")
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)


def launch(configs: Sequence[Config], overrides: Sequence[str], folder: Path) -> None:
    """Run those that are not complete. `overrides` choose and configure the launcher; `folder` takes its logs."""
    configs = list({config["output_dir"]: config for config in configs}.values())
    if "hydra/launcher=submitit_local" in overrides:  # It would stop a job after an hour.
        overrides = [f"hydra.launcher.timeout_min={LOCAL_TIMEOUT_MINUTES}", *overrides]
    with composed("launch", overrides) as settings, tempfile.TemporaryDirectory() as locks:
        settings.hydra.sweep.dir = str(folder.resolve()).replace("${", "\\${")
        at_once, threads, share_gpus = _fit_to_machine(settings, [RunSettings.of(config) for config in configs])
        loader = GlobalHydra.instance().config_loader()
        if not (waiting := [config for config in configs if not folder_of(config).result()]):
            return
        log.info("%d of %d runs are still to do.", len(waiting), len(configs))
        for config in waiting:
            (folder_of(config).path / "failure.json").unlink(missing_ok=True)
        launcher = Plugins.instance().instantiate_launcher(
            hydra_context=HydraContext(loader, Callbacks(settings)),
            task_function=_Jobs(
                waiting, Path.cwd(), threads, Path(locks) if share_gpus else None, os.environ.get(VISIBLE)
            ),
            config=settings,
        )

        def hand_over(numbers: Sequence[int]) -> str | None:
            """What went wrong outside the runs: a process was killed or timed out, or the cluster refused."""
            try:
                with _exiting_on_sigterm() if settings.hydra.launcher.get("n_jobs", 1) > 1 else nullcontext():
                    launcher.launch([[f"job={number}"] for number in numbers], numbers[0])
            except Exception as error:
                log.warning("%s", cause := "The launcher failed: " + str(error).strip().partition("\n")[0])
                return cause
            return None

        for start in range(0, len(waiting), at_once or len(waiting)):
            numbers = range(start, min(len(waiting), start + (at_once or len(waiting))))
            if hand_over(numbers) and threads:  # Local jobs die together. Alone, only the one at fault does.
                for number in numbers:
                    run_folder = folder_of(waiting[number])
                    if not (run_folder.result() or run_folder.failure()) and (cause := hand_over([number])):
                        run_folder.write_config(waiting[number])
                        run_folder.write("failure.json", {"error": cause})


def _fit_to_machine(settings: Any, plans: Sequence[RunSettings]) -> tuple[int | None, int | None, bool]:
    """How many jobs to hand over at once, the threads of each, and whether they share out this machine's GPUs."""
    if started_outside():
        raise MetacompError("Each process that torchrun or srun started would repeat the sweep. Start it once.")
    kind, launcher = settings.hydra.runtime.choices["hydra/launcher"], settings.hydra.launcher
    if kind not in ("basic", "joblib", "submitit_local"):
        return None, None, False  # The jobs run elsewhere, where they are checked.
    for plan in plans:
        plan.trainer.check()
    if kind == "basic":
        return None, None, False
    if any(plan.trainer.processes > 1 for plan in plans):
        raise MetacompError(
            f"The {kind} launcher cannot run jobs of several processes. Drop it, or set trainer.devices=1."
        )
    cuda = any(plan.trainer.cuda for plan in plans)
    threads = max((plan.trainer.threads or 1 for plan in plans), default=1)
    room = torch.cuda.device_count() if cuda else max(1, cpu_count() // threads)
    if kind == "submitit_local":  # It starts all that it is given.
        jobs = room if cuda else max(1, min(room, cpu_count() // (launcher.cpus_per_task or 1)))
        return jobs, max(1, cpu_count() // jobs), cuda
    if launcher.n_jobs == 0:
        raise MetacompError("hydra.launcher.n_jobs=0 runs nothing. Give a number of jobs, or -1 for one to a device.")
    launcher.n_jobs = min(room, max(1, len(plans)), effective_n_jobs(launcher.n_jobs))
    return None, max(1, cpu_count() // launcher.n_jobs), cuda
