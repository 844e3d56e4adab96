"""Where a run's processes live, and starting them."""

import ctypes
import os
import platform
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import torch
from joblib import cpu_count

from metacomp.core.errors import CutShort, MetacompError
from metacomp.core.memory import explaining_memory
from metacomp.experiments.config.sections import TrainerSettings
from metacomp.experiments.runs.cluster import (
    STARTED_BY_US,
    Place,
    StartedProcesses,
    has_gpu_to_itself,
    place,
    started_outside,
)

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # As in malloc.h.


def check_hardware(trainer: TrainerSettings) -> None:
    """Refuse what this machine, as it was started, cannot run."""
    started, visible = started_outside(trainer.processes), torch.cuda.device_count()
    if started and started != trainer.processes:
        raise MetacompError(
            f"{started} processes were started, but trainer.devices times trainer.num_nodes is "
            f"{trainer.processes}. Set trainer.devices to the number of tasks on each node."
        )
    needed = 1 if started and has_gpu_to_itself() else trainer.local_processes
    if trainer.cuda and needed > visible:
        cure = "Ask for a GPU for each task" if started else "Lower trainer.devices"
        raise MetacompError(
            f"This run needs {needed} CUDA GPU(s), and PyTorch sees {visible}. {cure}, or use trainer=cpu."
        )
    if trainer.num_nodes > 1 and not started:
        raise MetacompError("trainer.num_nodes needs a process on each node. Start it with torchrun or srun.")


def lightning_hardware(trainer: TrainerSettings, gpu: int | None = None) -> dict[str, Any]:
    """The arguments of Lightning's Trainer. The processes exist already, so Lightning starts none."""
    here = place() if trainer.processes > 1 else Place()
    if gpu is None:
        gpu = 0 if has_gpu_to_itself() else here.local_rank
    return {
        "accelerator": "cuda" if trainer.cuda else "cpu",
        "devices": [gpu] if trainer.cuda else 1,
        "num_nodes": here.processes,
        "strategy": "ddp" if here.processes > 1 else "auto",
        "deterministic": "warn" if trainer.cuda else None,
        "plugins": [StartedProcesses(here)],
    }


def describe_hardware(cuda: bool = False, processes: int = 1) -> dict[str, Any]:
    name = torch.cuda.get_device_name() if cuda else cpu_name()
    return {"device": name, "processes": processes, "threads": torch.get_num_threads()}


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())


def share_of_cores(processes: int) -> int:
    return max(1, int(os.environ.get("OMP_NUM_THREADS") or cpu_count() // processes))


def tune_process(threads: int) -> None:
    torch.set_num_threads(threads)
    if platform.libc_ver()[0] == "glibc":
        # Reuse freed tensors' pages. Returning each to the kernel and faulting it in again costs a tenth of a step.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 2**25)
        libc.mallopt(M_TRIM_THRESHOLD, 2**30)


def spawn(function: Callable[[], None], processes: int) -> None:
    """Call a function in each of several fresh processes. If one fails, all stop."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    errors = torch.multiprocessing.get_context("spawn").SimpleQueue()
    try:
        torch.multiprocessing.spawn(_as_rank, (function, processes, port, errors), processes)
    except (torch.multiprocessing.ProcessExitedException, torch.multiprocessing.ProcessRaisedException) as error:
        raise (CutShort(f"A training process failed: {error}") if errors.empty() else errors.get()) from error


def _as_rank(rank: int, function: Callable[[], None], processes: int, port: int, errors: Any) -> None:
    ranks = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": processes, STARTED_BY_US: 1}
    os.environ.update(
        {name: str(value) for name, value in ranks.items()}, MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port)
    )
    try:
        with explaining_memory():
            function()
    except MetacompError as error:
        errors.put(error)
        sys.exit(1)


@cache
def end_with(launcher: int) -> None:
    """End this worker when the process that launched it is gone, even if that was killed outright."""
    parent = os.getppid()

    def watch() -> None:
        with suppress(ProcessLookupError):
            while os.getppid() == parent:
                os.kill(launcher, 0)  # Signal 0 only asks whether the process exists.
                time.sleep(0.5)
        os._exit(1)

    if launcher != os.getpid() and os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
