"""Lines of a CSV or TSV file as rows of cells."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from metacomp.core.errors import MetacompError

Row = tuple[int, list[str]]
"""A line number, and the cells that start on it."""

DELIMITERS = "\t,;|"
SAMPLE_ROWS = 200
QUOTED = re.compile(r'"(?:[^"]|"")*"')
TSV_CELL = re.compile(rf" *{QUOTED.pattern} *(?=[\t\n]|\Z)|[^\t\n]+")  # Quotes may hold tabs and line breaks.

log = logging.getLogger(__name__)


def read_rows(
    path: Path, lines: Sequence[str], delimiter: str | None, quoted: bool | None, prefix: str
) -> tuple[list[Row], str]:
    """The rows that are not blank, and their delimiter.

    If `delimiter` or `quoted` is None, it is worked out from the text.
    Messages put `prefix` before the names of settings.
    """
    hint = re.fullmatch(r"sep=(.)", lines[0]) if lines else None  # Excel's way to name the delimiter.
    if hint:
        delimiter = delimiter or hint[1]
        lines = ["", *lines[1:]]  # A blank line in its place keeps the line numbers.
    delimiter = delimiter or _find_delimiter(path, lines, quoted, prefix)
    was_told_of_quotes = quoted is not None
    if quoted is None:
        quoted = delimiter != "\t" or _quoted_by_a_spreadsheet(lines)
        if quoted and delimiter == "\t":
            log.info("%s: reading quotes around cells as a spreadsheet's. %squoted=false keeps them.", path, prefix)
    rows = list(_rows(path, lines, delimiter, quoted, prefix))
    if not was_told_of_quotes:
        _check_no_rows_are_swallowed(path, rows, lines, delimiter, prefix)
    return rows, delimiter


def _check_no_rows_are_swallowed(
    path: Path, rows: list[Row], lines: Sequence[str], delimiter: str, prefix: str
) -> None:
    """A cell may hold line breaks. But if most of its lines are rows by themselves, its quotes were meant as text."""
    ends = [number for number, _ in rows[1:]] + [len(lines) + 1]
    for (number, cells), end in zip(rows, ends, strict=False):
        own_lines = [line for line in lines[number - 1 : end - 1] if line.strip(f"{delimiter} \t")]
        parts = [[part.strip() for part in line.split(delimiter)] for line in own_lines]
        like_rows = sum(len(each) == max(2, len(cells)) and all(each[:2]) for each in parts)
        if len(own_lines) > 1 and 2 * like_rows > len(own_lines):
            raise MetacompError(
                f"{path}, line {number}: a quote opens here and takes in the next {len(own_lines) - 1} row(s). "
                f"Set {prefix}quoted=false if quotes are ordinary text, or {prefix}quoted=true if that is one cell."
            )


def _rows(path: Path, lines: Sequence[str], delimiter: str, quoted: bool, prefix: str) -> Iterator[Row]:
    # A strict reader notices an unclosed quote. It would also refuse spaces after a closing quote, so remove those.
    quoted_cell = re.compile(rf"({QUOTED.pattern})(?: +(?={re.escape(delimiter)}|$))?")

    def prepared(line: str) -> str:
        if quoted:
            line = quoted_cell.sub(r"\1", line)
        return line + "\n"

    reader = csv.reader(
        map(prepared, lines),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=delimiter != " ",
        strict=True,
    )
    number = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield number, [cell.strip() for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        raise MetacompError(
            f'{path}, line {number}: a quoted cell is not closed properly ({error}). Write a quote inside one as "", '
            f"or set {prefix}quoted=false if quotes are ordinary text."
        ) from error


def _find_delimiter(path: Path, lines: Sequence[str], quoted: bool | None, prefix: str) -> str:
    """The delimiter that gives the most rows the same number of cells. A tab wins if it does so for half the rows."""
    fitting_rows = {}
    fit_every_row = []
    for delimiter in DELIMITERS:
        reads_quotes = delimiter != "\t" and quoted is not False
        widths = _sample_widths(path, lines, delimiter, reads_quotes, prefix)
        fitting = max((count for width, count in widths.items() if width > 0), default=0)
        if delimiter == "\t" and fitting and 2 * fitting >= widths.total():
            return "\t"
        fitting_rows[delimiter] = fitting
        if fitting and len(widths) == 1:
            fit_every_row.append(delimiter)
    most = max(fitting_rows.values())
    best = [delimiter for delimiter in fit_every_row if fitting_rows[delimiter] == most]
    if len(best) > 1:
        raise MetacompError(
            f"{path}: both '{best[0]}' and '{best[1]}' cut every row evenly. "
            f"Add a source and target header, or set {prefix}delimiter=\"'{best[0]}'\" or the other."
        )
    if not most:
        return "\t" if any("\t" in line for line in lines[:SAMPLE_ROWS]) else ","
    return max(fitting_rows, key=lambda delimiter: fitting_rows[delimiter])


def _sample_widths(path: Path, lines: Sequence[str], delimiter: str, quoted: bool, prefix: str) -> Counter[int]:
    """How many of the first rows have each number of cells. A row with only one filled cell counts under 0."""
    widths: Counter[int] = Counter()
    with suppress(MetacompError):  # With the wrong delimiter, a quote may seem unclosed. Count the rows before it.
        for _, cells in islice(_rows(path, lines, delimiter, quoted, prefix), SAMPLE_ROWS):
            filled = [cell for cell in cells if cell]
            width = len(cells) if len(filled) > 1 else 0
            widths[width] += 1
    return widths


def _quoted_by_a_spreadsheet(lines: Sequence[str]) -> bool:
    """In a TSV, quotes are text unless they stand exactly where a spreadsheet would have put them."""
    if not any('"' in line for line in lines):
        return False
    pieces = (piece.strip() for piece in TSV_CELL.findall("\n".join(lines)))
    cells = [piece for piece in pieces if piece]
    if all(QUOTED.fullmatch(cell) for cell in cells):
        return True
    # Some spreadsheets quote each cell that holds a quote. Others also quote each cell that holds a comma.
    return _quoted_only_for('"', cells) or _quoted_only_for('",', cells)


def _quoted_only_for(characters: str, cells: Sequence[str]) -> bool:
    """Whether the quoted cells are exactly those that hold one of these characters."""
    for cell in cells:
        is_quoted = bool(QUOTED.fullmatch(cell))
        content = cell[1:-1] if is_quoted else cell
        needs_quotes = any(character in content for character in characters)
        if is_quoted != needs_quotes:
            return False
    return True
