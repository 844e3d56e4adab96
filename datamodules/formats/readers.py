"""Examples from the user's files: tables, JSON Lines, SCAN's lines and parallel text."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field, PositiveInt, StrictStr

from metacomp.core.errors import MetacompError
from metacomp.core.settings import Settings
from metacomp.datamodules.example import Example
from metacomp.datamodules.formats.delimited import Row, read_rows
from metacomp.datamodules.formats.text import NOT_TEXT, plain_suffix, read_lines

Paths = Path | tuple[Path, Path]
"""One file, or the source and target files of a parallel text."""

Column = PositiveInt | StrictStr

SIDES = ("source", "target", "case")
HEADER_WORDS = frozenset(
    {"source", "src", "input", "inputs", "in", "question", "sentence", "command", "commands", "text", "utterance", "id"}
    | {"target", "tgt", "trg", "output", "outputs", "out", "answer", "query", "sql", "action", "actions", "label"}
    | {"logical form", "logical_form", "lf", "parse", "program", "translation", "prompt", "completion", "response"}
    | {"english", "german", "french", "spanish", "italian", "chinese", "en", "de", "fr", "es", "it", "zh"}
)

log = logging.getLogger(__name__)


class FileLayout(Settings):
    """How to read a file. Columns count from 1; whatever is left as None is worked out from the file."""

    prefix: ClassVar[str] = "layout."
    """What stands before these keys on the command line."""

    format: Literal["table", "jsonl", "scan"] | None = None
    source: Column | None = None
    target: Column | None = None
    case: Column | None = None
    header: bool | None = None
    delimiter: Annotated[str, Field(pattern=r'^[^"\r\n]$')] | None = None
    quoted: bool | None = None

    @property
    def _both(self) -> str:
        return f"{self.prefix}source and {self.prefix}target"

    def examples(self, path: Paths) -> list[Example]:
        if isinstance(path, tuple):
            return read_parallel(*path)
        lines = read_lines(path)
        first = next((line.strip() for line in lines if line.strip()), "")
        is_json = plain_suffix(path) in (".jsonl", ".json", ".ndjson") or first.startswith('{"')
        read = {"table": self._table, "jsonl": self._json_lines, "scan": _scan_lines}
        form = self.format or ("scan" if first.startswith("IN:") else "jsonl" if is_json else "table")
        return _not_empty(list(read[form](path, lines)), path)

    def _table(self, path: Path, lines: Sequence[str]) -> Iterator[Example]:
        if not (rows := read_rows(path, lines, self.delimiter, self.quoted, self.prefix)):
            return
        number, first = rows[0]
        if sum(map(bool, first)) < 2:
            raise MetacompError(
                f"{path}, line {number}: only one cell is filled. If it is a title, delete it; otherwise give it "
                f"a source and a target, separated by a tab, comma or semicolon (or set {self.prefix}delimiter)."
            )
        names = [cell.casefold() for cell in first]
        header = self._has_header(path, rows)
        filled = sorted({column for _, cells in rows for column, cell in enumerate(cells) if cell})
        columns = [self._position(side, names if header else [], filled, f"{path}, line {number}") for side in SIDES]
        if columns[0] == columns[1]:
            raise MetacompError(f"{path}: the source and the target are one column. Set {self._both}.")
        width = _filled(first) if header else Counter(_filled(cells) for _, cells in rows).most_common(1)[0][0]
        needed = max(column for column in columns if column is not None) + 1
        if needed > max(width, 2):
            raise MetacompError(f"{path}, line {number}: there is no column {needed}. Check {self._both}.")
        if unused := [str(column + 1) for column in filled if column < width and column not in columns]:
            log.info("%s: not using column %s. See %s.", path, ", ".join(unused), self._both)
        for number, cells in rows[header:]:
            origin = f"{path}, line {number}"
            if _filled(cells) > max(width, 2) or len(cells) < 2:
                raise MetacompError(
                    f"{origin}: expected {max(width, 2)} columns, found {_filled(cells)}. Supply a missing one, "
                    "and put double quotes around a cell that holds the delimiter."
                )
            if header and [cell.casefold() for cell in cells] == names:
                raise MetacompError(f"{origin}: the header is repeated here. Delete this row.")
            source, target, case = ("" if i is None or i >= len(cells) else cells[i] for i in columns)
            yield Example.from_text(source, target, case, origin)

    def _has_header(self, path: Path, rows: Sequence[Row]) -> bool:
        if self.header is not None:
            return self.header
        expected = {self._name("source"), self._name("target")}
        for place, (_, cells) in enumerate(rows[:10]):
            if expected <= {cell.casefold() for cell in cells}:
                if place:
                    raise MetacompError(
                        f"{path}, line {rows[0][0]}: this stands above the header on line {rows[place][0]}. "
                        "Delete the title rows."
                    )
                return True
        if any(isinstance(getattr(self, side), str) for side in SIDES):
            return True
        number, first = rows[0]
        names = {cell.casefold() for cell in first}
        if names & expected or len(names & HEADER_WORDS) > 1:
            raise MetacompError(
                f"{path}, line {number}: this looks like a header ({', '.join(first)[:80]}). Set {self._both} to "
                f"the names of the columns, or set {self.prefix}header to true or false."
            )
        return False

    def _name(self, side: str) -> str:
        column = getattr(self, side)
        return column.strip().casefold() if isinstance(column, str) else side

    def _position(self, side: str, names: list[str], filled: list[int], origin: str) -> int | None:
        column, name = getattr(self, side), self._name(side)
        if isinstance(column, int):
            return column - 1
        if names.count(name) > 1:
            raise MetacompError(f"{origin}: two columns are named '{name}'. Set {self.prefix}{side} to a number.")
        if name in names:
            return names.index(name)
        if column is not None:
            found = ", ".join(names)[:200] or "no header"
            raise MetacompError(f"{origin}: no column is named '{column}' (found: {found}). Check {self.prefix}{side}.")
        return {"source": filled[0], "target": filled[1]}.get(side)

    def _json_lines(self, path: Path, lines: Sequence[str]) -> Iterator[Example]:
        for origin, line in _numbered(path, lines):
            try:
                record = json.loads(line, parse_int=str, parse_float=str)
            except (ValueError, RecursionError) as error:
                raise MetacompError(f"{origin}: not valid JSON ({error}). Write one object on each line.") from error
            if not isinstance(record, dict):
                raise MetacompError(f"{origin}: not a JSON object. Write one object on each line.")
            fields = {key.strip().casefold(): value for key, value in record.items()}
            texts = []
            for side in SIDES:
                column = getattr(self, side)
                key = (
                    list(fields)[column - 1] if isinstance(column, int) and column <= len(fields) else self._name(side)
                )
                if key not in fields and (side != "case" or column):
                    found = ", ".join(map(ascii, record))[:200]
                    raise MetacompError(f"{origin}: there is no key '{key}' (found: {found}). Set {self.prefix}{side}.")
                value = fields.get(key) or ""
                words = value if isinstance(value, list) else [value]
                if not all(isinstance(word, str) and not NOT_TEXT.search(word) for word in words):
                    raise MetacompError(f"{origin}: '{key}' must be text or a list of words. Fix it.")
                texts.append(" ".join(words))
            yield Example.from_text(texts[0], texts[1], texts[2], origin)


def parse_scan_line(line: str, origin: str = "an example") -> Example:
    source, _, target = line.strip().removeprefix("IN:").partition(" OUT:")
    return Example.from_text(source, target, origin=origin)


def _scan_lines(path: Path, lines: Sequence[str]) -> Iterator[Example]:
    for origin, line in _numbered(path, lines):
        words = line.split()
        if words[0] != "IN:" or words.count("OUT:") != 1:
            raise MetacompError(f"{origin}: expected 'IN: source OUT: target'. Fix the line, or delete it.")
        yield parse_scan_line(" ".join(words), origin)


def read_parallel(source_path: Path, target_path: Path, clean: Callable[[str], str] = str) -> list[Example]:
    sources, targets = read_lines(source_path), read_lines(target_path)
    if (counts := [_filled(sources), _filled(targets)])[0] != counts[1]:
        raise MetacompError(
            f"{source_path} has {counts[0]:,} lines but {target_path} has {counts[1]:,}. "
            "Parallel files need the same number, line for line."
        )
    both = f"{source_path} and {target_path}"
    examples = [
        Example.from_text(clean(source), clean(target), origin=f"{both}, line {number}")
        for number, (source, target) in enumerate(zip_longest(sources, targets, fillvalue=""), 1)
        if source.strip() or target.strip()
    ]
    return _not_empty(examples, source_path)


def _filled(texts: Sequence[str]) -> int:
    """How many there are, without the blank ones at the end."""
    return next((count for count in range(len(texts), 0, -1) if texts[count - 1].strip()), 0)


def _numbered(path: Path, lines: Sequence[str]) -> Iterator[tuple[str, str]]:
    return ((f"{path}, line {number}", line) for number, line in enumerate(lines, 1) if line.strip())


def _not_empty(examples: list[Example], path: Path) -> list[Example]:
    if not examples:
        raise MetacompError(f"{path} holds no examples. Give it one source and target on each line.")
    return examples
