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

log = logging.getLogger(__name__)


def read_rows(path: Path, lines: Sequence[str], delimiter: str | None, quoted: bool | None, prefix: str) -> list[Row]:
    """The rows that are not blank. What is left as None is worked out from the text.

    `prefix` stands before the names of settings in messages.
    """
    if lines and (hint := re.fullmatch(r"sep=(.)", lines[0])):  # Excel's way to name the delimiter.
        delimiter, lines = delimiter or hint[1], ["", *lines[1:]]
    delimiter = delimiter or _find_delimiter(path, lines, quoted, prefix)
    if quoted is None:
        quoted = delimiter != "\t" or _quoted_by_a_spreadsheet(lines)
        if quoted and delimiter == "\t":
            log.info("%s: reading quotes around cells as a spreadsheet's. %squoted=false keeps them.", path, prefix)
    return list(_rows(path, lines, delimiter, quoted, prefix))


def _rows(path: Path, lines: Sequence[str], delimiter: str, quoted: bool, prefix: str) -> Iterator[Row]:
    # A strict reader notices a quote that swallows rows, but it would also refuse a stray space after a quote.
    after_quote = re.compile(rf'("(?:[^"]|"")*")(?: +(?={re.escape(delimiter)}|$))?')
    reader = csv.reader(
        ((after_quote.sub(r"\1", line) if quoted else line) + "\n" for line in lines),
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
    """The one that cuts the most rows into one number of filled cells."""
    fits, exact = {}, []
    for delimiter in DELIMITERS:
        widths: Counter[int] = Counter()
        with suppress(MetacompError):
            for _, cells in islice(
                _rows(path, lines, delimiter, delimiter != "\t" and quoted is not False, prefix), SAMPLE_ROWS
            ):
                widths[len(cells) if sum(map(bool, cells)) > 1 else 0] += 1
        fits[delimiter] = max((count for width, count in widths.items() if width), default=0)
        if delimiter == "\t" and fits["\t"] * 2 >= widths.total() and fits["\t"]:
            return "\t"
        if len(widths) == 1 and fits[delimiter]:
            exact.append(delimiter)
    best = [delimiter for delimiter in exact if fits[delimiter] == max(fits.values())]
    if len(best) > 1:
        raise MetacompError(
            f"{path}: both '{best[0]}' and '{best[1]}' cut every row evenly. "
            f"Add a source and target header, or set {prefix}delimiter=\"'{best[0]}'\" or the other."
        )
    if not any(fits.values()):
        return "\t" if any("\t" in line for line in lines[:SAMPLE_ROWS]) else ","
    return max(fits, key=fits.__getitem__)


def _quoted_by_a_spreadsheet(lines: Sequence[str]) -> bool:
    """In a TSV, quotes are text unless they stand exactly where a spreadsheet would have put them."""
    if not any('"' in line for line in lines):
        return False
    cells = [cell for line in lines for piece in line.split("\t") if (cell := piece.strip())]
    wrapped = [bool(QUOTED.fullmatch(cell)) for cell in cells]
    if all(wrapped):
        return True
    return any(
        all(
            bool(re.search(special, cell[1:-1] if is_wrapped else cell)) == is_wrapped
            for cell, is_wrapped in zip(cells, wrapped, strict=True)
        )
        for special in ('"', '[",]')
    )
