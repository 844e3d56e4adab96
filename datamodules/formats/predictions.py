"""Another system's predictions for a set of examples: one on each line, a table, JSON or SCAN's lines."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from metacomp.core.errors import MetacompError
from metacomp.core.words import COLUMN_MARK, spaced, to_words
from metacomp.datamodules.example import Example
from metacomp.datamodules.formats import headers, prediction_checks
from metacomp.datamodules.formats.delimited import DELIMITERS, QUOTED, read_rows
from metacomp.datamodules.formats.json_records import json_records
from metacomp.datamodules.formats.prediction_checks import unspaced
from metacomp.datamodules.formats.readers import guess_format, scan_sides
from metacomp.datamodules.formats.text import JSON_SUFFIXES, NOT_TEXT, numbered, plain_suffix, read_lines

PREDICTION_NAMES = ("prediction", "predictions", "predicted", "predict", "pred", "hypothesis", "hyp", "generated")
ID_NAME = re.compile(r"((example|sample|question|row|line|test) )?(id|idx|index|number|no)|qid|uid|row|line|#")
SCORE = re.compile(r"-?(\d+\.\d+(e-?\d+)?|\de-\d+|inf)")
UNNAMED_INDEX = ("", "unnamed: 0")  # As pandas saves it.


class Row(NamedTuple):
    origin: str
    cells: dict[str, str]
    """The `prediction`, and those of `source`, `target`, `id` and `index` that the file has."""


def read_predictions(path: Path, examples: Sequence[Example], set_name: str) -> list[str]:
    """One for each example, spaced as targets are. A wrong count or order is refused."""
    targets = [example.texts()[1] for example in examples]
    rows, is_bare = _rows(path, read_lines(path), targets)
    if len(rows) != len(examples):
        raise MetacompError(
            f"{path} has {len(rows):,} predictions, and {set_name} has {len(examples):,} examples. Give one for each, "
            "in order, and leave a line blank for no answer. A table needs a header with a column named prediction."
        )
    has_sides = bool(rows[0].cells.keys() & {"source", "target"})
    if not has_sides or _first_mismatch(rows, examples, set_name):
        as_saved, rows = rows, _in_order_of_ids(rows, set_name, ids_are_needed=not has_sides)
        if not has_sides and _count_right(as_saved, examples) > _count_right(rows, examples) + 1:
            raise MetacompError(
                f"{path}: more predictions are right in the file's order than in that of its ids. "
                "Remove the ids if they are not the examples' row numbers, or add a source column."
            )
        if mismatch := _first_mismatch(rows, examples, set_name):
            raise MetacompError(mismatch)

    origins = [row.origin for row in rows]
    predictions = [spaced(row.cells["prediction"]) for row in rows]
    prediction_checks.check_no_lists(origins, predictions, targets)
    if is_bare:
        prediction_checks.check_lines_hold_no_more(origins, predictions, examples)
    prediction_checks.check_answers_stand_alone(origins, predictions, targets)
    if not has_sides:
        prediction_checks.check_order(path, predictions, targets)
        prediction_checks.check_no_stretch_is_shifted(origins, predictions, targets)
    prediction_checks.warn_of_other_spacing(path, predictions, targets)
    return predictions


def _count_right(rows: Sequence[Row], examples: Sequence[Example]) -> int:
    return sum(to_words(row.cells["prediction"]) == example.target for row, example in zip(rows, examples, strict=True))


def _first_mismatch(rows: Sequence[Row], examples: Sequence[Example], set_name: str) -> str | None:
    for (origin, cells), example in zip(rows, examples, strict=True):
        for side, expected in zip(("source", "target"), example.texts(), strict=False):
            accepted = [expected, *expected.split(COLUMN_MARK)]  # Of a source with several columns, one will do.
            if side in cells and unspaced(spaced(cells[side])) not in map(unspaced, accepted):
                return (
                    f"{origin}: the {side} is '{spaced(cells[side])[:80]}', where {set_name} has '{expected[:80]}'. "
                    f"Put the rows in the order of {set_name}, or remove that column if it is only written otherwise."
                )
    return None


def _in_order_of_ids(rows: list[Row], set_name: str, ids_are_needed: bool) -> list[Row]:
    """An id is the example's place in its set, counted from 0 or from 1."""
    column = next((name for name in ("id", "index") if name in rows[0].cells), None)
    if column is None:
        return rows
    by_id = {row.cells[column].strip().removesuffix(".0").lstrip("0") or "0": row for row in rows}
    for first in 0, 1:
        ids = [str(first + place) for place in range(len(rows))]
        if by_id.keys() == set(ids):
            return [by_id[each] for each in ids]
    if ids_are_needed:
        raise MetacompError(
            f"{rows[0].origin}: the ids are not the numbers of the {len(rows):,} examples of {set_name}, each once, "
            "from 0 or 1. So the order is not known. Add a source column, or remove the ids if the rows are in order."
        )
    return rows


def _rows(path: Path, lines: list[str], targets: list[str]) -> tuple[list[Row], bool]:
    """The rows, and whether they are bare lines, which nothing in the file names as predictions."""
    form = guess_format(path, lines)
    targets_look_alike = plain_suffix(path) not in JSON_SUFFIXES and guess_format(Path(), targets) == form
    if form == "jsonl" and not targets_look_alike:
        return _json_rows(path, lines, targets), False
    if form == "scan" and not targets_look_alike:
        sides = [(origin, scan_sides(line, origin)) for origin, line in numbered(path, lines)]
        return [Row(origin, {"source": source, "prediction": guess}) for origin, (source, guess) in sides], False
    if _has_table_header(path, lines, len(targets)):
        (_, names), *body = read_rows(path, lines, None, None, "the file's ")[0]
        columns = _named_columns(path, names)
        return [_table_row(f"{path}, line {number}", cells, len(names), columns) for number, cells in body], False
    return _plain_rows(path, lines, len(targets))


def _has_table_header(path: Path, lines: list[str], count: int) -> bool:
    """A prediction may hold the word `pred` too. Then the file has no line to spare, and no other column's name."""
    first = next((line for line in lines if line.strip() and not re.fullmatch("sep=.", line)), "")
    for delimiter in DELIMITERS:
        names = next(csv.reader([first], delimiter=delimiter, skipinitialspace=True), [])
        if len(names) > 1 and any(map(_names_predictions, names)):
            last_filled = max(number for number, line in enumerate(lines, 1) if line.strip())
            return last_filled > count or delimiter == "\t" or len(_other_columns(names)) > 0
    return False


def _table_row(origin: str, cells: list[str], width: int, columns: dict[str, int]) -> Row:
    if any(cells[width:]):
        raise MetacompError(
            f"{origin}: there are more cells than the header names. Put double quotes around a cell that holds the "
            "delimiter."
        )
    return Row(origin, {role: cells[column] if column < len(cells) else "" for role, column in columns.items()})


def _plain_rows(path: Path, lines: list[str], count: int) -> tuple[list[Row], bool]:
    if any("\t" in line.strip() for line in lines):
        raise MetacompError(
            f"{path} has tabs, but no header. Name its columns: prediction, and source or id if it has one."
        )
    texts = list(enumerate(lines, 1))
    first_number, first = next(((number, line) for number, line in texts if line.strip()), (0, ""))
    has_header = _names_predictions(first.strip('" ')) and len(texts) > count
    if has_header:
        texts = texts[first_number:]
    while len(texts) > count and not texts[-1][1].strip():
        texts.pop()
    if plain_suffix(path) == ".csv":  # A spreadsheet quotes a cell that holds a comma.
        texts = [(number, _unquoted(line)) for number, line in texts]
    return [Row(f"{path}, line {number}", {"prediction": text}) for number, text in texts], not has_header


def _unquoted(line: str) -> str:
    return line.strip()[1:-1].replace('""', '"') if QUOTED.fullmatch(line.strip()) else line


def _json_rows(path: Path, lines: list[str], targets: Sequence[str]) -> list[Row]:
    records = list(json_records(path, lines, "prediction"))
    names = list(records[0][1]) if records else ["prediction"]
    keys = {role: names[column] for role, column in _named_columns(path, names).items()}
    for origin, record in records:
        if missing := [key for key in keys.values() if key not in record]:
            raise MetacompError(f"{origin}: there is no text under '{missing[0]}'. Add it.")
    is_n_best = _are_n_best_lists([record[keys["prediction"]] for _, record in records], targets)

    def text(record: dict[str, Any], role: str, origin: str) -> str:
        value = record[keys[role]] or ""
        if role == "prediction" and is_n_best and isinstance(value, list):
            value = value[0] or ""
            if isinstance(value, list) and len(value) == 2 and SCORE.fullmatch(str(value[1])):  # As `nbest` gives it.
                value = value[0]
        words = value if isinstance(value, list) else [value]
        if not all(isinstance(word, str) and not NOT_TEXT.search(word) for word in words):
            raise MetacompError(f"{origin}: '{keys[role]}' must be text, a list of words, or a list of texts. Fix it.")
        return " ".join(words)

    return [Row(origin, {role: text(record, role, origin) for role in keys}) for origin, record in records]


def _are_n_best_lists(values: Sequence[Any], targets: Sequence[str]) -> bool:
    """A list is one prediction's words, unless most lists hold sentences, or the targets are single words."""
    lists = [value for value in values if isinstance(value, list) and value]
    with_sentences = sum(any(isinstance(item, list) or " " in str(item).strip() for item in each) for each in lists)
    sentences = sum(" " in target for target in targets)
    if with_sentences or not sentences:
        return 2 * with_sentences / max(len(lists), 1) >= sentences / len(targets)
    return False


def _names_predictions(name: str) -> bool:
    return headers.bare_name(name) in PREDICTION_NAMES


def _named_columns(path: Path, names: Sequence[str]) -> dict[str, int]:
    found = [column for column, name in enumerate(names) if _names_predictions(name)]
    if len(found) != 1:
        raise MetacompError(f"{path} needs one column or key named prediction, and has {', '.join(names)[:200]}.")
    return {"prediction": found[0], **_other_columns(names)}


def _other_columns(names: Sequence[str]) -> dict[str, int]:
    # `output` may be the system's or the gold one, so only a column named `target` is checked as the target.
    bare = [headers.bare_name(name) for name in names]
    columns = {
        "source": headers.column_named("source", names),
        "target": bare.index("target") if "target" in bare else None,
        "id": next((column for column, name in enumerate(bare) if ID_NAME.fullmatch(name)), None),
        "index": 0 if bare and bare[0] in UNNAMED_INDEX else None,
    }
    return {role: column for role, column in columns.items() if column is not None}
