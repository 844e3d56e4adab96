"""Another system's predictions for a set of examples: one on each line, or a table."""

import json
import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from metacomp.core.errors import MetacompError
from metacomp.core.words import COLUMN_MARK, to_words
from metacomp.datamodules.example import Example
from metacomp.datamodules.formats import headers
from metacomp.datamodules.formats.delimited import QUOTED, read_rows
from metacomp.datamodules.formats.text import NOT_TEXT, plain_suffix, read_lines

PREDICTION_NAMES = ("prediction", "predictions", "predicted", "pred", "hypothesis", "hyp", "generated")
FEWEST_MISPLACED = 5
MOST_CHANCE = 0.2
SHIFTS = (-2, -1, 1, 2)
LONGEST_SHIFTED = 20
SPECIAL_TOKENS = ("<pad>", "</s>", "<s>", "<|endoftext|>")

Cells = list[str]

log = logging.getLogger(__name__)


def read_predictions(path: Path, examples: Sequence[Example], set_name: str) -> list[str]:
    """One for each example, spaced as targets are. A wrong count or order is refused."""
    lines = read_lines(path)
    rows, columns = _rows(path, lines, len(examples))
    if len(rows) != len(examples):
        raise MetacompError(
            f"{path} has {len(rows):,} predictions, and {set_name} has {len(examples):,} examples. Give one for each, "
            "in order, and leave a line blank for no answer. A table needs a header with a column named prediction."
        )

    def column(name: str) -> list[str]:
        return [" ".join(to_words(cells[columns[name]])) if columns[name] < len(cells) else "" for _, cells in rows]

    for place, side in enumerate(["source", "target"]):
        for (number, _), text, example in zip(rows, column(side) if side in columns else [], examples, strict=False):
            expected = example.texts()[place]
            # Of a source with several columns, one will do.
            if _unspaced(text) not in map(_unspaced, [expected, *expected.split(COLUMN_MARK)]):
                raise MetacompError(
                    f"{path}, line {number}: the {side} is '{text[:80]}', where {set_name} has '{expected[:80]}'. "
                    f"Put the rows in the order of {set_name}."
                )
    predictions, targets = column("prediction"), [example.texts()[1] for example in examples]
    if list(columns) == ["prediction"]:
        _check_order(path, predictions, targets)
        _check_no_stretch_is_shifted(path, [number for number, _ in rows], predictions, targets)
    _warn_of_other_spacing(path, predictions, targets)
    return predictions


def _rows(path: Path, lines: list[str], count: int) -> tuple[list[tuple[int, Cells]], dict[str, int]]:
    """The rows with their line numbers, and the columns of the prediction and of any source and target."""
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    first = next((line for _, line in filled if not re.fullmatch("sep=.", line)), "")  # Excel may put that first.
    if plain_suffix(path) in (".jsonl", ".ndjson", ".json"):
        records = [(number, _record(line, f"{path}, line {number}")) for number, line in filled]
        names = list(records[0][1]) if records else ["prediction"]
        columns = _named_columns(path, names)
        for number, record in records:
            if missing := [names[column] for column in columns.values() if names[column] not in record]:
                raise MetacompError(f"{path}, line {number}: there is no text under '{missing[0]}'. Add it.")
        return [(number, [record.get(name, "") for name in names]) for number, record in records], columns
    is_header = any(headers.bare_name(cell.strip('" ')) in PREDICTION_NAMES for cell in re.split("[\t,;|]", first))
    if is_header and re.search("[\t,;|]", first):
        (_, names), *rows = read_rows(path, lines, None, None, "the file's ")[0]
        return rows, _named_columns(path, names)
    if any("\t" in line.strip() for _, line in filled):
        raise MetacompError(f"{path} has tabs, but no header. Name its columns: prediction, and source if it has one.")

    rows = list(enumerate(([line] for line in lines), 1))
    if is_header and len(rows) > count:
        rows = rows[filled[0][0] :]
    while len(rows) > count and not rows[-1][1][0].strip():
        rows.pop()
    if plain_suffix(path) == ".csv":  # A spreadsheet quotes a cell that holds a comma.
        rows = [(number, [_unquoted(line)]) for number, [line] in rows]
    return rows, {"prediction": 0}


def _unquoted(line: str) -> str:
    return line.strip()[1:-1].replace('""', '"') if QUOTED.fullmatch(line.strip()) else line


def _record(line: str, origin: str) -> dict[str, str]:
    """The keys that hold text or a list of words."""
    try:
        items = json.loads(line, parse_int=str, parse_float=str).items()
    except (ValueError, RecursionError, AttributeError) as error:
        raise MetacompError(f"{origin}: not a JSON object. Write one object on each line.") from error
    texts = {key: " ".join(map(str, value)) if isinstance(value, list) else value or "" for key, value in items}
    return {key: text for key, text in texts.items() if isinstance(text, str) and not NOT_TEXT.search(text)}


def _named_columns(path: Path, names: Cells) -> dict[str, int]:
    found = [column for column, name in enumerate(names) if headers.bare_name(name) in PREDICTION_NAMES]
    if len(found) != 1:
        raise MetacompError(f"{path} needs one column or key named prediction, and has {', '.join(names)[:200]}.")
    # `output` may be the system's or the gold one, so only a column named `target` is checked as the target.
    bare = [headers.bare_name(name) for name in names]
    sides = {
        "source": headers.column_named("source", names),
        "target": bare.index("target") if "target" in bare else None,
    }
    return {"prediction": found[0]} | {side: column for side, column in sides.items() if column is not None}


def _unspaced(text: str) -> str:
    return text.replace(" ", "").casefold()


def _check_order(path: Path, predictions: Sequence[str], targets: Sequence[str]) -> None:
    """With no sources to go by, a wrong order shows as many predictions that are other examples' targets."""
    in_place = sum(map(str.__eq__, predictions, targets))
    misplaced = (Counter(predictions) & Counter(targets)).total() - in_place
    # Among a few classes, even guesses are other examples' targets.
    chance_of_equal_targets = sum(count**2 for count in Counter(targets).values()) / len(targets) ** 2
    targets_tell_apart = chance_of_equal_targets <= MOST_CHANCE
    if targets_tell_apart and misplaced > in_place and misplaced >= max(FEWEST_MISPLACED, len(targets) / 3):
        raise MetacompError(
            f"{path} seems to be in another order: {misplaced:,} predictions are the targets of other examples, and "
            f"{in_place:,} of their own. Restore the order. If it is right, give a table of source and prediction."
        )


def _check_no_stretch_is_shifted(
    path: Path, line_numbers: Sequence[int], predictions: Sequence[str], targets: Sequence[str]
) -> None:
    """A line that is lost in one place and gained in another moves all those between."""
    for shift in SHIFTS:
        in_a_row = 0
        for row in range(max(0, -shift), min(len(targets), len(targets) - shift)):
            if targets[row] != targets[row + shift]:
                in_a_row = in_a_row + 1 if predictions[row] == targets[row + shift] else 0
            if in_a_row == LONGEST_SHIFTED:
                raise MetacompError(
                    f"{path}, line {line_numbers[row]}: the predictions up to here are the targets of the examples "
                    f"{abs(shift)} line(s) away. Restore the order. "
                    "If it is right, give a table of source and prediction."
                )


def _warn_of_other_spacing(path: Path, predictions: Sequence[str], targets: Sequence[str]) -> None:
    for token in SPECIAL_TOKENS:
        if any(token in guess for guess in predictions) and not any(token in target for target in targets):
            log.warning(
                "%s: some predictions hold %s, and so count as wrong. Decode without special tokens.", path, token
            )
    pairs = zip(predictions, targets, strict=True)
    if nearly := sum(guess != target and _unspaced(guess) == _unspaced(target) for guess, target in pairs):
        log.warning(
            "%s: %d prediction(s) differ from the target only in spaces or case, and count as wrong.", path, nearly
        )
