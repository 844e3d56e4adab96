"""Keeping PyTorch's threads fast on a machine that others use too.

OpenMP's threads spin while they wait for each other. That is fastest when each has a core to itself. But if one has to
share its core, the rest spin through its absence at each operation, and a step can take a hundred times as long.
"""

import os
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import psutil
import torch

SAMPLE_SECONDS = 0.1
SPARE_SHARE = 0.25
"""Of a core. Others may take this much unnoticed."""
SAMPLES_OF_A_FULL_MACHINE = 10
MOST_IDLE_TEAMS = 64

_watching = threading.Lock()


def _allowed_cores() -> Collection[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)


class _CoreMeter:
    """Each reading covers the time since the last, in the thread that made it."""

    def __init__(self) -> None:
        self.process = psutil.Process()
        self.free_cores()

    def free_cores(self) -> float:
        """How many of the cores that this process may use were idle, or its own."""
        busy = psutil.cpu_percent(percpu=True)
        idle = sum(100 - busy[core] for core in _allowed_cores() if core < len(busy))
        return (idle + self.process.cpu_percent()) / 100


def threads_that_fit(wanted: int) -> int:
    """Results depend on the number of threads in their last bits, so it is lowered only on a machine that is full."""
    if wanted == 1:
        return 1
    meter = _CoreMeter()
    for _ in range(SAMPLES_OF_A_FULL_MACHINE):  # A short burst of other work does not count.
        time.sleep(SAMPLE_SECONDS)
        free = round(meter.free_cores())
        if 2 * free >= wanted:
            return wanted
    return max(1, free)


@contextmanager
def sharing_cores() -> Iterator[None]:
    """While others use the cores, let waiting threads sleep and not spin. No result changes by that."""
    threads, ended = torch.get_num_threads(), threading.Event()
    is_watcher = threads > 1 and _watching.acquire(blocking=False)  # One serves the whole process.
    if is_watcher:
        threading.Thread(target=_watch, args=(threads, ended), daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        if is_watcher:
            _watching.release()


def _watch(threads: int, ended: threading.Event) -> None:
    meter, release = _CoreMeter(), None
    while not ended.wait(2 * SAMPLE_SECONDS):
        is_crowded = meter.free_cores() < threads - SPARE_SHARE
        if is_crowded and release is None:
            release = _stop_spinning(threads)
        elif release and not is_crowded:
            release.set()
            release = None
    if release:
        release.set()


def _stop_spinning(threads: int) -> threading.Event:
    """Until the event is set.

    GNU OpenMP reads its waiting policy once, when PyTorch is imported. But it also stops spinning while it has more
    threads than the machine has cores. So this gives it idle ones: each Python thread gets a team of its own.
    """
    release = threading.Event()

    def hold_a_team() -> None:
        torch.ones(2**17)  # Large enough to be filled in parallel.
        release.wait()

    for _ in range(min(len(_allowed_cores()) // (threads - 1), MOST_IDLE_TEAMS)):
        threading.Thread(target=hold_a_team, daemon=True).start()
    return release
