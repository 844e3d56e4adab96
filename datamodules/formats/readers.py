"""Examples from the user's files: tables, JSON, SCAN's lines and parallel text."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field, PositiveInt, StrictStr

from metacomp.core.errors import MetacompError
from metacomp.core.settings import Settings
from metacomp.core.words import COLUMN_MARK, from_columns
from metacomp.datamodules.example import Example
from metacomp.datamodules.formats import headers
from metacomp.datamodules.formats.delimited import Row, read_rows
from metacomp.datamodules.formats.json_records import Record, flattened, is_json, json_records
from metacomp.datamodules.formats.misreadings import (
    check_is_no_label,
    check_source_is_no_id,
    check_target_is_whole,
)
from metacomp.datamodules.formats.text import NOT_TEXT, numbered, read_lines

Paths = Path | tuple[Path, Path]
"""One file, or the source and target files of a parallel text."""

Column = PositiveInt | StrictStr

SIDES = ("source", "target", "case")
ROWS_SEARCHED_FOR_A_HEADER = 10

log = logging.getLogger(__name__)


class FileLayout(Settings):
    """How to read a file. Columns count from 1; a setting that is None is worked out from the file."""

    prefix: ClassVar[str] = "layout."
    """The prefix of these settings on the command line, for messages."""

    format: Literal["table", "jsonl", "scan"] | None = None
    source: Column | Annotated[list[Column], Field(min_length=2)] | None = None
    target: Column | None = None
    case: Column | None = None
    header: bool | None = None
    delimiter: Annotated[str, Field(pattern=r'^[^"\r\n]$')] | None = None
    quoted: bool | None = None

    @property
    def _column_keys(self) -> str:
        return f"{self.prefix}source and {self.prefix}target"

    def examples(self, path: Paths) -> list[Example]:
        if isinstance(path, tuple):
            if isinstance(self.source, list):
                raise MetacompError(f"Parallel text has no columns. Leave {self.prefix}source out, or give a table.")
            return read_parallel(*path)
        lines = read_lines(path)
        form = self.format or guess_format(path, lines)
        if isinstance(self.source, list):
            return _not_empty(list(self._with_several_columns(path, lines, form, self.source)), path)
        readers = {"table": self._table, "jsonl": self._json, "scan": _scan_lines}
        return _not_empty(list(readers[form](path, lines)), path)

    def _with_several_columns(
        self, path: Path, lines: Sequence[str], form: str, columns: Sequence[Column]
    ) -> Iterator[Example]:
        """Read the file once for each column of the source, and join what they give."""
        if form == "scan" or self.target is None:
            raise MetacompError(f"{path}: a source of several columns needs a table or JSON, and {self.prefix}target.")
        layouts = [self.model_copy(update={"source": column}) for column in columns]
        readings = [
            layout._table(path, lines, tell_unused=False) if form == "table" else layout._json(path, lines)
            for layout in layouts
        ]
        for parts in zip(*readings, strict=True):
            if any(COLUMN_MARK in (*part.source, *part.target) for part in parts):
                raise MetacompError(f"{parts[0].origin}: the word {COLUMN_MARK} stands for a new column. Replace it.")
            yield replace(parts[0], source=from_columns([part.source for part in parts]))

    def _table(self, path: Path, lines: Sequence[str], tell_unused: bool = True) -> Iterator[Example]:
        rows, delimiter = read_rows(path, lines, self.delimiter, self.quoted, self.prefix)
        if not rows:
            return
        first_number, first = rows[0]
        first_origin = f"{path}, line {first_number}"
        if len([cell for cell in first if cell]) < 2:
            raise MetacompError(
                f"{first_origin}: only one cell is filled. If it is a title, delete it; otherwise give it "
                f"a source and a target, separated by a tab, comma or semicolon (or set {self.prefix}delimiter)."
            )
        has_header = self._has_header(path, rows)
        if has_header:
            if not {"source", "target"} <= {cell.casefold() for cell in first} and self.header is None:
                log.info("%s is read as the header: %s", first_origin, ", ".join(first)[:80])
            names = [cell.casefold() for cell in first]
            width = _used_length(first)
            body = rows[1:]
        else:
            names = []
            widths = Counter(_used_length(cells) for _, cells in rows)
            [(width, _)] = widths.most_common(1)
            body = rows
        most_cells = max(width, 2)

        filled_columns = sorted({column for _, cells in rows for column, cell in enumerate(cells) if cell})
        columns = self._columns(first if has_header else [], filled_columns, first_origin)
        if columns[0] == columns[1]:
            raise MetacompError(f"{path}: the source and the target are one column. Set {self._column_keys}.")
        needed = max(column for column in columns if column is not None) + 1
        if needed > most_cells:
            raise MetacompError(f"{first_origin}: there is no column {needed}. Check {self._column_keys}.")
        unused = [str(column + 1) for column in filled_columns if column < width and column not in columns]
        if unused and tell_unused:
            log.info("%s: not using column %s. See %s.", path, ", ".join(unused), self._column_keys)
        source_column, target_column = columns[0] or 0, columns[1] or 0
        if self.source is None and not (has_header and headers.column_named("source", first) == source_column):
            check_source_is_no_id(path, body, source_column, bool(unused), self.prefix)
        if unused and not has_header and self.target is None:
            check_target_is_whole(path, body, target_column, delimiter, self.prefix)
        for side, column in ("source", source_column), ("target", target_column):
            is_chosen = getattr(self, side) is not None or (side == "target" and "target" in names)
            if unused and not is_chosen:
                others = [[cell for place, cell in enumerate(cells) if place not in columns] for _, cells in body]
                check_is_no_label(path, side, [_cell(cells, column) for _, cells in body], others, self.prefix)

        for number, cells in body:
            origin = f"{path}, line {number}"
            if _used_length(cells) > most_cells or len(cells) < 2:
                raise MetacompError(
                    f"{origin}: expected {most_cells} columns, found {_used_length(cells)}. Supply a missing one, "
                    "and put double quotes around a cell that holds the delimiter."
                )
            if has_header and [cell.casefold() for cell in cells] == names:
                raise MetacompError(f"{origin}: the header is repeated here. Delete this row.")
            source, target, case = [_cell(cells, column) for column in columns]
            yield Example.from_text(source, target, case, origin)

    def _has_header(self, path: Path, rows: Sequence[Row]) -> bool:
        if self.header is False:
            return False
        expected = {self._name("source"), self._name("target")}
        first_number, first = rows[0]
        for place, (number, cells) in enumerate(rows[:ROWS_SEARCHED_FOR_A_HEADER]):
            # Far below a declared header, words such as `in` and `out` are an example.
            has_usual_names = (place < 2 or not self.header) and headers.names_both_sides(cells)
            if expected <= {cell.casefold() for cell in cells} or has_usual_names:
                if number != first_number:
                    raise MetacompError(
                        f"{path}, line {first_number}: this stands above the header on line {number}. "
                        f"Delete the title rows, or set {self.prefix}header=false if both are examples."
                    )
                return True
        if self.header or any(isinstance(getattr(self, side), str) for side in SIDES):
            return True
        if headers.has_header_words(first) or headers.first_is_unlike_the_rest([cells for _, cells in rows]):
            raise MetacompError(
                f"{path}, line {first_number}: this looks like a header or a title ({', '.join(first)[:80]}). "
                f"Set {self._column_keys} to the names of the columns, or set {self.prefix}header=true, or "
                f"{self.prefix}header=false if it is an example. Delete a title."
            )
        return False

    def _name(self, side: str) -> str:
        """The name that this side's column or JSON key is expected to have."""
        column = getattr(self, side)
        return column.strip().casefold() if isinstance(column, str) else side

    def _columns(self, header: list[str], filled: list[int], origin: str) -> list[int | None]:
        """The columns of the source, the target and the case, counted from 0. None is guessed among several."""
        found = {side: self._told_column(side, header, origin) for side in SIDES}

        def free() -> list[int]:
            return [column for column in filled if column not in found.values()]

        def missing() -> list[str]:
            return [side for side in ("source", "target") if found[side] is None]

        # With `header=true` and just two columns, they count by their place. Only a plain name overrules that.
        plain_only = bool(self.header) and len(free()) == 2 == len(missing())
        for side in missing():
            free_names = [name if column in free() else "" for column, name in enumerate(header)]
            found[side] = headers.column_named(side, free_names, plain_only)
        if self.source is None and found["source"] not in (None, filled[0]) and len(filled) == 2:
            log.info("%s: by its name, the source is '%s'. See %s.", origin, header[filled[1]], self._column_keys)

        is_source_then_target = not header and len(missing()) == 2
        if missing() and len(free()) != len(missing()) and not (is_source_then_target and len(free()) > 2):
            names = [header[column] if column < len(header) else str(column + 1) for column in free()]
            raise MetacompError(
                f"{origin}: cannot tell which column is the {missing()[0]} (left: {', '.join(names)[:200] or 'none'}). "
                f"Set {self._column_keys} to their names or numbers."
            )
        found |= zip(missing(), free(), strict=False)
        return list(found.values())

    def _told_column(self, side: str, header: list[str], origin: str) -> int | None:
        """The column that a setting names, or else the one that has the side's own name and no other use."""
        names = [cell.casefold() for cell in header]
        column = getattr(self, side)
        name = self._name(side)
        if isinstance(column, int):
            return column - 1
        if names.count(name) > 1:
            raise MetacompError(f"{origin}: two columns are named '{name}'. Set {self.prefix}{side} to a number.")
        if name in names:
            has_other_use = any(self._name(other) == name for other in SIDES if other != side)
            return None if column is None and has_other_use else names.index(name)
        if column is not None:
            found = ", ".join(names)[:200] or "no header"
            raise MetacompError(f"{origin}: no column is named '{column}' (found: {found}). Check {self.prefix}{side}.")
        return None

    def _json(self, path: Path, lines: Sequence[str]) -> Iterator[Example]:
        sources, others, used = [], [], set(map(self._name, SIDES))
        for origin, record in json_records(path, lines):
            fields = {key.strip().casefold(): value for key, value in flattened(record).items()}
            source, target, case = [self._json_text(fields, side, origin) for side in SIDES]
            sources.append(source)
            others.append([value for key, value in fields.items() if key not in used and isinstance(value, str)])
            yield Example.from_text(source, target, case, origin)
        if self.source is None:
            check_is_no_label(path, "source", sources, others, self.prefix)

    def _json_text(self, fields: Record, side: str, origin: str) -> str:
        column = getattr(self, side)
        key = self._name(side)
        if isinstance(column, int) and column <= len(fields):
            key = list(fields)[column - 1]
        is_required = side != "case" or bool(column)
        if is_required and key not in fields:
            found = ", ".join(map(ascii, fields))[:200]
            raise MetacompError(f"{origin}: there is no key '{key}' (found: {found}). Set {self.prefix}{side}.")
        value = fields.get(key) or ""
        words = value if isinstance(value, list) else [value]
        if not all(isinstance(word, str) and not NOT_TEXT.search(word) for word in words):
            raise MetacompError(
                f"{origin}: '{key}' must be text or a list of words. Fix it, or name a key inside it, as {key}.KEY."
            )
        if len(words) > 1 and all(" " in word.strip() for word in words):
            raise MetacompError(f"{origin}: '{key}' lists {len(words):,} texts. Give each example an object, with one.")
        return " ".join(words)


def guess_format(path: Path, lines: Sequence[str]) -> str:
    first_line = next((line.strip() for line in lines if line.strip()), "")
    if first_line.startswith("IN:"):
        return "scan"
    if is_json(path, lines):
        return "jsonl"
    return "table"


def _cell(cells: Sequence[str], column: int | None) -> str:
    if column is None or column >= len(cells):
        return ""
    return cells[column]


def parse_scan_line(line: str, origin: str = "an example") -> Example:
    source, target = scan_sides(line, origin)
    return Example.from_text(source, target, origin=origin)


def scan_sides(line: str, origin: str) -> list[str]:
    words = line.split()
    if words[0] != "IN:" or words.count("OUT:") != 1:
        raise MetacompError(f"{origin}: expected 'IN: source OUT: target'. Fix the line, or delete it.")
    return re.split(r"\sOUT:(?!\S)", line.strip().removeprefix("IN:"))


def _scan_lines(path: Path, lines: Sequence[str]) -> Iterator[Example]:
    for origin, line in numbered(path, lines):
        yield parse_scan_line(line, origin)


def read_parallel(source_path: Path, target_path: Path, clean: Callable[[str], str] = str) -> list[Example]:
    sources = read_lines(source_path)
    targets = read_lines(target_path)
    source_count = _used_length(sources)
    target_count = _used_length(targets)
    if source_count != target_count:
        raise MetacompError(
            f"{source_path} has {source_count:,} lines but {target_path} has {target_count:,}. "
            "Parallel files need the same number, line for line."
        )
    both = f"{source_path} and {target_path}"
    examples = [
        Example.from_text(clean(source), clean(target), origin=f"{both}, line {number}")
        for number, (source, target) in enumerate(zip_longest(sources, targets, fillvalue=""), 1)
        if source.strip() or target.strip()
    ]
    return _not_empty(examples, source_path)


def _used_length(texts: Sequence[str]) -> int:
    """The number of cells or lines, not counting blank ones at the end."""
    length = len(texts)
    while length and not texts[length - 1].strip():
        length -= 1
    return length


def _not_empty(examples: list[Example], path: Path) -> list[Example]:
    if not examples:
        raise MetacompError(f"{path} holds no examples. Give it one source and target on each line.")
    return examples
