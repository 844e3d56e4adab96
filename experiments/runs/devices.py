"""Where a run's processes live, and starting them."""

import ctypes
import os
import platform
import socket
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import torch
from joblib import cpu_count
from pytorch_lightning.plugins.environments import LightningEnvironment, SLURMEnvironment, TorchElasticEnvironment

from metacomp.core.errors import MetacompError
from metacomp.experiments.config.sections import TrainerSettings

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # As in malloc.h.


def check_hardware(trainer: TrainerSettings) -> None:
    """Refuse what this machine, as it was started, cannot run."""
    if trainer.cuda and trainer.local_processes > torch.cuda.device_count():
        raise MetacompError(
            f"This run needs {trainer.local_processes} CUDA GPU(s), and PyTorch sees {torch.cuda.device_count()}. "
            "Use trainer=cpu, or lower trainer.devices."
        )
    if started_outside() and started_outside() != trainer.processes:
        raise MetacompError(
            f"{started_outside()} processes were started, but trainer.devices times trainer.num_nodes is "
            f"{trainer.processes}. Make them equal."
        )
    if trainer.num_nodes > 1 and not started_outside():
        raise MetacompError("trainer.num_nodes needs a process on each node. Start it with torchrun or srun.")


def lightning_hardware(trainer: TrainerSettings, gpu: int | None = None) -> dict[str, Any]:
    """The arguments of Lightning's Trainer. The processes exist already, so Lightning starts none."""
    environment: Any = LightningEnvironment()
    if TorchElasticEnvironment.detect():
        environment = TorchElasticEnvironment()
    elif started_outside() and "WORLD_SIZE" not in os.environ:
        environment = SLURMEnvironment(auto_requeue=False)
    return {
        "accelerator": "cuda" if trainer.cuda else "cpu",
        "devices": [gpu] if trainer.cuda and gpu is not None else trainer.local_processes,
        "num_nodes": trainer.num_nodes,
        "strategy": "ddp" if trainer.processes > 1 else "auto",
        "deterministic": "warn" if trainer.cuda else None,
        "plugins": [environment],
    }


def describe_hardware(cuda: bool = False, processes: int = 1) -> dict[str, Any]:
    name = torch.cuda.get_device_name() if cuda else cpu_name()
    return {"device": name, "processes": processes, "threads": torch.get_num_threads()}


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())


@cache
def started_outside() -> int:
    """How many processes a launcher started for this run, or 0. Cached, as Lightning unsets it after training."""
    processes = int(os.environ.get("WORLD_SIZE") or os.environ.get("SLURM_STEP_NUM_TASKS") or 0)
    return processes if processes > 1 else 0


def is_leader() -> bool:
    """Whether this is the process that writes the run folder."""
    return not started_outside() or int(os.environ.get("RANK") or os.environ.get("SLURM_PROCID") or 0) == 0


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
        raise MetacompError(f"A training process failed: {error}" if errors.empty() else errors.get()) from error


def _as_rank(rank: int, function: Callable[[], None], processes: int, port: int, errors: Any) -> None:
    place = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": processes, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    os.environ.update({name: str(value) for name, value in place.items()})
    try:
        function()
    except MetacompError as error:
        errors.put(str(error))
        sys.exit(1)
