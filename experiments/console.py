"""Results go to standard output, and everything else to standard error."""

import logging
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from metacomp.core.progress import console as errors

results = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            errors.print(f"Warning: {record.getMessage()}", style="yellow")
        else:
            errors.print(record.getMessage())


def configure_logging() -> None:
    logger = logging.getLogger("metacomp")
    logger.handlers = [_Handler()]
    logger.propagate = False
    logger.setLevel(logging.INFO)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1, to: Console = results) -> None:
    """The first `left` columns hold words, the others numbers. No cell is read as markup, and none is cut short."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for number, name in enumerate(header):
        table.add_column(Text(name), justify="left" if number < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    width = None if to.is_terminal else 10_000  # In a file or a pipe, never wrap a row.
    Console(file=to.file, width=width).print(table, "", sep="")
