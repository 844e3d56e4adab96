"""Starting a run's processes, and ending workers that have lost their launcher."""

import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import torch

from metacomp.core.errors import MetacompError
from metacomp.core.memory import explaining_memory
from metacomp.experiments.runs.cluster import STARTED_BY_US


def spawn(function: Callable[[], None], processes: int) -> None:
    """Call a function in each of several fresh processes. If one fails, all stop."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    errors = torch.multiprocessing.get_context("spawn").SimpleQueue()
    try:
        torch.multiprocessing.spawn(_as_rank, (function, processes, port, errors), processes)
    except (torch.multiprocessing.ProcessExitedException, torch.multiprocessing.ProcessRaisedException) as error:
        raise (MetacompError(f"A training process failed: {error}") if errors.empty() else errors.get()) from error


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
