"""Handing a list of runs to one of Hydra's launchers."""

import logging
import os
import signal
import tempfile
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from filelock import FileLock, Timeout
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from joblib import cpu_count, effective_n_jobs

from metacomp.core.errors import MetacompError
from metacomp.experiments.config.composing import Config, composed
from metacomp.experiments.config.sections import TrainerSettings
from metacomp.experiments.console import configure_logging
from metacomp.experiments.runs.cluster import started_outside
from metacomp.experiments.runs.devices import check_hardware
from metacomp.experiments.runs.failures import is_time_limit, recording_failure
from metacomp.experiments.runs.folder import RunFolder, locked
from metacomp.experiments.runs.pace import Job, Pace, rough_passes
from metacomp.experiments.runs.placing import pair_twins
from metacomp.experiments.runs.processes import end_with
from metacomp.experiments.runs.provenance import remember_accepted
from metacomp.experiments.runs.record import training_summary
from metacomp.experiments.runs.repair import repair
from metacomp.experiments.runs.run import Run
from metacomp.experiments.runs.running import carry_out
from metacomp.lightning_modules import checkpoints

VISIBLE = "CUDA_VISIBLE_DEVICES"
LOCAL_TIMEOUT_MINUTES = 60 * 24 * 365

log = logging.getLogger(__name__)
_last_slot = 0


class _Capacity(NamedTuple):
    """How a launcher's jobs fit this machine. All are unset if they run one by one, or elsewhere."""

    jobs_at_once: int | None = None
    threads: int | None = None
    jobs_per_gpu: int | None = None


@dataclass
class _Jobs:
    """The function that a launcher calls, perhaps in another process or on another machine."""

    configs: Sequence[Config]
    twins: Sequence[RunFolder | None]
    built: Sequence[Run] | None
    """The runs themselves, with their data, if the jobs stay in this process."""
    directory: Path
    threads: int | None
    gpu_locks: Path
    jobs_per_gpu: int | None
    """None if the jobs do not share out this machine's GPUs."""
    visible_gpus: str | None
    launcher_process: int | None
    """If it is on the jobs' machine."""
    pace: Pace

    def __call__(self, launched: Any) -> None:
        if self.launcher_process:
            end_with(self.launcher_process)
        os.chdir(self.directory)
        configure_logging()
        number = launched.job
        config = self.configs[number]
        job = Job(_title(config, number, len(self.configs)), self.pace, number)
        folder = RunFolder(Path(config["output_dir"]))
        log.info("%s: %s%s", job.title, folder.path, job.time_left(0))
        try:
            with recording_failure(folder, config, always=True), self._gpu() as gpu:
                run = self.built[number] if self.built else Run(config)
                run.twin = self.twins[number]
                carry_out(run, self.threads, gpu, job)
        except Exception as error:  # One failed run must not stop the rest.
            if is_time_limit(error):
                raise
            cause = error if isinstance(error, MetacompError | OSError) else traceback.format_exc()
            log.warning("%s failed: %s", folder.path, cause)

    @contextmanager
    def _gpu(self) -> Iterator[int | None]:
        if self.jobs_per_gpu is None:
            yield None
            return
        os.environ.pop(VISIBLE, None)  # Local submitit overwrites it.
        os.environ.update({} if self.visible_gpus is None else {VISIBLE: self.visible_gpus})
        gpus = torch.cuda.device_count()
        with free_slot(self.gpu_locks, gpus * self.jobs_per_gpu) as slot:
            yield slot % gpus  # Every GPU has a job before any has two.


def _title(config: Config, number: int, count: int) -> str:
    study, place = config.get("study"), f"{number + 1} of {count}"
    if not study:
        return f"Run {place}"
    return f"{study['method']}, seed {config['seed']} ({'tuning' if study['phase'] == 'tune' else 'test'} run {place})"


@contextmanager
def free_slot(locks: Path, slots: int) -> Iterator[int]:
    """Hold a number below `slots` that no other process holds.

    A worker asks for its last one first, because it keeps a context, and so memory, on each GPU that it has used.
    """
    global _last_slot
    while True:
        for slot in sorted(range(slots), key=lambda slot: slot != _last_slot):
            with ExitStack() as stack:
                try:
                    stack.enter_context(FileLock(locks / str(slot)).acquire(timeout=0.1))
                except Timeout:
                    continue
                _last_slot = slot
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
        log.info("Stopped. Run the same command to resume.")
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def _waiting_for_every_job() -> Iterator[None]:
    """Hydra's submitit launcher gives up at the first job that is killed, while the others still run."""
    from submitit import Executor

    submit = Executor.map_array

    def submit_and_wait(*arguments: Any) -> Any:
        jobs = submit(*arguments)
        for job in jobs:
            job.wait()
        return jobs

    with patch.object(Executor, "map_array", submit_and_wait):
        yield


def launch(runs: Sequence[Run], overrides: Sequence[str], folder: Path, later: Sequence[Run] = ()) -> None:
    """Carry out the runs that are not complete.

    `overrides` choose and set up the launcher, and `folder` takes its logs. `later` runs only count for the time left.
    """
    runs = list({run.folder: run for run in runs}.values())
    if "hydra/launcher=submitit_local" in overrides:  # It would stop a job after an hour.
        overrides = [f"hydra.launcher.timeout_min={LOCAL_TIMEOUT_MINUTES}", *overrides]
    with composed("launch", overrides) as launch_config, tempfile.TemporaryDirectory() as locks:
        launch_config.hydra.sweep.dir = str(folder.resolve()).replace("${", "\\${")
        capacity = _fit_to_machine(launch_config, [run.settings.trainer for run in runs])
        loader = GlobalHydra.instance().config_loader()
        waiting = _waiting(runs)
        if not waiting:
            return
        log.info("%d of %d runs are still to do.", len(waiting), len(runs))
        jobs = _Jobs(
            configs=[run.config for run in waiting],
            twins=[run.twin for run in waiting],
            built=waiting if launch_config.hydra.runtime.choices["hydra/launcher"] == "basic" else None,
            directory=Path.cwd(),
            threads=capacity.threads,
            gpu_locks=Path(locks),
            jobs_per_gpu=capacity.jobs_per_gpu,
            visible_gpus=os.environ.get(VISIBLE),
            launcher_process=os.getpid() if capacity.threads else None,
            pace=_pace(waiting, later, launch_config, capacity),
        )
        context = HydraContext(loader, Callbacks(launch_config))
        launcher = Plugins.instance().instantiate_launcher(
            hydra_context=context, task_function=jobs, config=launch_config
        )

        def hand_over(numbers: Sequence[int]) -> str | None:
            """Return what went wrong outside the runs: a process was killed, or the cluster refused."""
            try:
                with ExitStack() as stack:
                    if launch_config.hydra.launcher.get("n_jobs", 1) > 1:
                        stack.enter_context(_exiting_on_sigterm())
                    if "submitit" in launch_config.hydra.launcher["_target_"]:
                        stack.enter_context(_waiting_for_every_job())
                    launcher.launch([[f"job={number}"] for number in numbers], numbers[0])
            except Exception as error:
                first_line = str(error).strip().partition("\n")[0]
                if is_time_limit(error):
                    log.warning("A job was stopped: %s", first_line)
                    return None
                log.warning("The launcher failed: %s", first_line)
                return f"The launcher failed: {first_line}"
            return None

        for numbers in _rounds(waiting, capacity.jobs_at_once):
            crashed = hand_over(numbers)
            if not (crashed and capacity.threads):
                continue
            # On this machine one crash kills the whole pool, so retry each job alone.
            for number in numbers:
                run = waiting[number]
                if not (run.result() or run.folder.failure()) and (cause := hand_over([number])):
                    run.folder.write_failure(run.config, cause)


def _pace(waiting: Sequence[Run], later: Sequence[Run], launch_config: Any, capacity: _Capacity) -> Pace:
    def work(run: Run) -> float:
        if run.twin or training_summary(run.folder):
            return 0
        steps_done = checkpoints.saved_step(run.folder.checkpoint("last"))
        return rough_passes(run.settings, len(run.data.corpus.train), steps_done)

    hydra = launch_config.hydra
    is_one_by_one = hydra.runtime.choices["hydra/launcher"] == "basic"
    workers = effective_n_jobs(hydra.launcher.get("n_jobs") or len(waiting))  # n_jobs=-1 is one for each core.
    at_once = 1 if is_one_by_one else capacity.jobs_at_once or workers
    whole = "study" if waiting[0].config.get("study") else "sweep"
    later_work = sum(work(run) for run in later if not run.result())
    return Pace(whole, list(map(work, waiting)), later_work, at_once, time.time())


def _waiting(runs: Sequence[Run]) -> list[Run]:
    """The runs with work left. Those that can copy another's training come last."""
    pair_twins(runs)
    for run in runs:
        remember_accepted(run)
        if run.folder.has_work:
            with locked(run.folder.path, wait=True):
                repair(run)
        run.folder.remove("failure.json")
    return sorted((run for run in runs if not run.result()), key=lambda run: run.twin is not None)


def _rounds(runs: Sequence[Run], at_once: int | None) -> Iterator[list[int]]:
    """The numbers of the jobs to hand over together. A run starts only when its twin has ended."""
    for has_twin in False, True:
        numbers = [number for number, run in enumerate(runs) if (run.twin is not None) == has_twin]
        size = at_once or len(runs)
        for start in range(0, len(numbers), size):
            yield numbers[start : start + size]


def _fit_to_machine(launch_config: Any, trainers: Sequence[TrainerSettings]) -> _Capacity:
    if started_outside():
        raise MetacompError("Each process that torchrun or srun started would repeat the sweep. Start it once.")
    kind, launcher = launch_config.hydra.runtime.choices["hydra/launcher"], launch_config.hydra.launcher
    if kind not in ("joblib", "submitit_local") and any(trainer.jobs_per_gpu > 1 for trainer in trainers):
        log.warning("trainer.jobs_per_gpu does nothing with the %s launcher. Add hydra/launcher=joblib.", kind)
    if kind not in ("basic", "joblib", "submitit_local"):
        return _Capacity()  # The jobs run elsewhere, and are checked there.
    for trainer in trainers:
        check_hardware(trainer)
    if kind == "basic":
        return _Capacity()
    if any(trainer.processes > 1 for trainer in trainers):
        raise MetacompError(
            f"The {kind} launcher cannot run jobs of several processes. Drop it, or set trainer.devices=1."
        )
    per_gpu = min((trainer.jobs_per_gpu for trainer in trainers if trainer.cuda), default=None)
    threads = max((trainer.threads or 1 for trainer in trainers), default=1)
    room = torch.cuda.device_count() * per_gpu if per_gpu else max(1, cpu_count() // threads)
    if kind == "submitit_local":  # It starts all the jobs that it is given, so it must be given few.
        jobs = room if per_gpu else max(1, min(room, cpu_count() // (launcher.cpus_per_task or 1)))
        return _Capacity(jobs, max(1, cpu_count() // jobs), per_gpu)
    if launcher.n_jobs == 0:
        raise MetacompError("hydra.launcher.n_jobs=0 runs nothing. Give a number of jobs, or -1 for one to a device.")
    wanted = room if per_gpu and launcher.n_jobs == -1 else effective_n_jobs(launcher.n_jobs)
    launcher.n_jobs = min(room, max(1, len(trainers)), wanted)
    return _Capacity(None, max(1, cpu_count() // launcher.n_jobs), per_gpu)
