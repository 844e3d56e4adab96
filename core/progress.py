"""Progress on standard error: a bar on a terminal, an occasional line in a log file."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)


class Advance(Protocol):
    def __call__(self, amount: int = 1, note: str | None = None) -> None: ...


@contextmanager
def progress(title: str, total: int, done: int = 0, show: bool = True) -> Iterator[Advance]:
    """Yield a function that reports `amount` more work done. Either form tells the time left."""
    columns = title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True)
    live = show and console.is_terminal
    with Progress(*columns, TextColumn("{task.fields[note]}"), console=console, disable=not live) as bar:
        bar.add_task(title, total=total, completed=done, note="")
        [task] = bar.tasks
        start = time.monotonic()
        next_line = start + 5

        def advance(amount: int = 1, note: str | None = None) -> None:
            nonlocal next_line
            bar.update(task.id, advance=amount, note=task.fields["note"] if note is None else note)
            if show and not live and (now := time.monotonic()) >= next_line and task.completed > done:
                next_line = now + 30
                left = timedelta(seconds=round((now - start) * (total - task.completed) / (task.completed - done)))
                console.print(f"{title}: {task.completed:.0f}/{total}, about {left} left  {task.fields['note']}")

        yield advance
