"""Progress on standard error: a bar on a terminal, an occasional line in a log file."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, ProgressColumn, TextColumn, TimeRemainingColumn

# In a log file, progress is a line of text now and then.
SECONDS_TO_FIRST_LINE = 5
SECONDS_BETWEEN_LINES = 30

console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)


class Advance(Protocol):
    def __call__(self, amount: int = 1, note: str | None = None) -> None: ...


@contextmanager
def progress(
    title: str, total: int, done: int = 0, show: bool = True, ending: Callable[[float], str] | None = None
) -> Iterator[Advance]:
    """Yield a function that reports `amount` more work done. The bar and the lines both show the time left.

    `ending` gives more text for the end of the line, from the share that is done of what was left at the start.
    """
    columns: list[str | ProgressColumn] = [
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.fields[note]}{task.fields[ending]}", markup=False),
    ]
    shows_bar = show and console.is_terminal
    shows_lines = show and not console.is_terminal
    with Progress(*columns, console=console, disable=not shows_bar) as bar:
        bar.add_task(title, total=total, completed=done, note="", ending="")
        [task] = bar.tasks
        start = time.monotonic()
        next_line_at = start + SECONDS_TO_FIRST_LINE

        def advance(amount: int = 1, note: str | None = None) -> None:
            nonlocal next_line_at
            if note is None:
                note = task.fields["note"]
            done_since_start = task.completed + amount - done
            more = ending(done_since_start / max(total - done, 1)) if ending else ""
            bar.update(task.id, advance=amount, note=note, ending=more)
            now = time.monotonic()
            if shows_lines and now >= next_line_at and done_since_start > 0:
                next_line_at = now + SECONDS_BETWEEN_LINES
                seconds_left = (now - start) * (total - task.completed) / done_since_start
                time_left = timedelta(seconds=round(seconds_left))
                console.print(f"{title}: {task.completed:.0f}/{total}, about {time_left} left  {note}{more}")

        yield advance
