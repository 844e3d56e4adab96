"""Signs that another system's right predictions would count as wrong, because of the way that they were saved."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from metacomp.core.errors import MetacompError
from metacomp.datamodules.example import Example

FEWEST_MISPLACED = 5
FEWEST_WITH_MORE = 2
MOST_CHANCE = 0.2
SHIFTS = (-2, -1, 1, 2)
LONGEST_SHIFTED = 20
SPECIAL_TOKENS = ("<pad>", "</s>", "<s>", "<|endoftext|>")
LIST_OF_TEXTS = re.compile(r"""^\[[\s\[({]*['"].*\]$| \|\|\| """)
ROW_NUMBER = re.compile(r'^"?\d+"?\s*[,;|:.)]')

log = logging.getLogger(__name__)


def check_no_lists(origins: Sequence[str], predictions: Sequence[str], targets: Sequence[str]) -> None:
    lists = [row for row, guess in enumerate(predictions) if LIST_OF_TEXTS.search(guess)]
    if 2 * len(lists) > len(predictions) and not any(map(LIST_OF_TEXTS.search, targets)):
        raise MetacompError(f"{origins[lists[0]]}: this is an n-best list. Give the best prediction alone.")


def check_lines_hold_no_more(origins: Sequence[str], lines: Sequence[str], examples: Sequence[Example]) -> None:
    """For a file with no header: whether many lines also hold a number, the source or other text."""
    target_characters = _characters_of(example.texts()[1] for example in examples)

    def extra(line: str, example: Example) -> str | None:
        source, target, _ = example.texts()
        if ROW_NUMBER.match(line) and not ROW_NUMBER.match(target):
            return "a row number"
        if _is_cell_of(source, line) and not _is_cell_of(source, target):
            return "the source"
        if _wraps(line, target, target_characters):
            return "more than the right answer"
        return None

    extras = [(origin, extra(line, example)) for origin, line, example in zip(origins, lines, examples, strict=True)]
    found = [(origin, what) for origin, what in extras if what]
    none_is_right = not any(line == example.texts()[1] for line, example in zip(lines, examples, strict=True))
    if 2 * len(found) > len(lines) or (none_is_right and len(found) >= FEWEST_WITH_MORE):
        origin, what = found[0]
        raise MetacompError(
            f"{origin}: like many lines, this holds {what}, and the file has no header. If it is a table, name its "
            "columns: prediction, and source or id. If each line is one prediction, add a first line: prediction"
        )


def check_answers_stand_alone(origins: Sequence[str], predictions: Sequence[str], targets: Sequence[str]) -> None:
    """Whether no prediction is right, but many hold the right answer in a tuple, a code fence or an echo."""
    characters, pairs = _characters_of(targets), list(zip(predictions, targets, strict=True))
    wrapped = [row for row, (guess, target) in enumerate(pairs) if _wraps(guess, target, characters)]
    if len(wrapped) >= max(FEWEST_WITH_MORE, len(targets) / 10) and not any(guess == target for guess, target in pairs):
        raise MetacompError(
            f"{origins[wrapped[0]]}: no prediction is right, but {len(wrapped):,} hold the right answer amid other "
            f"text, as in: {predictions[wrapped[0]][:80]}. Give each answer alone."
        )


def _characters_of(targets: Iterable[str]) -> set[str]:
    return set(" ").union(*targets)


def _wraps(text: str, target: str, target_characters: set[str]) -> bool:
    """Whether it holds the target, and beside that something that no target has."""
    return target in text and not target_characters.issuperset(text.replace(target, ""))


def _is_cell_of(text: str, line: str) -> bool:
    """Whether it stands at the start or the end, with a separator between it and the rest."""
    text, line = (unspaced(each).replace('"', "") for each in (text, line))
    return any(line.startswith(text + mark) or line.endswith(mark + text) for mark in (*",;|:=", "->"))


def unspaced(text: str) -> str:
    return text.replace(" ", "").casefold()


def check_order(path: Path, predictions: Sequence[str], targets: Sequence[str]) -> None:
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


def check_no_stretch_is_shifted(origins: Sequence[str], predictions: Sequence[str], targets: Sequence[str]) -> None:
    """A line that is lost in one place and gained in another moves all those between."""
    for shift in SHIFTS:
        in_a_row = 0
        for row in range(max(0, -shift), min(len(targets), len(targets) - shift)):
            if targets[row] != targets[row + shift]:
                in_a_row = in_a_row + 1 if predictions[row] == targets[row + shift] else 0
            if in_a_row == LONGEST_SHIFTED:
                raise MetacompError(
                    f"{origins[row]}: the predictions up to here are the targets of the examples "
                    f"{abs(shift)} line(s) away. Restore the order. "
                    "If it is right, give a table of source and prediction."
                )


def warn_of_other_spacing(path: Path, predictions: Sequence[str], targets: Sequence[str]) -> None:
    for token in SPECIAL_TOKENS:
        if any(token in guess for guess in predictions) and not any(token in target for target in targets):
            log.warning(
                "%s: some predictions hold %s, and so count as wrong. Decode without special tokens.", path, token
            )
    pairs = zip(predictions, targets, strict=True)
    if nearly := sum(guess != target and unspaced(guess) == unspaced(target) for guess, target in pairs):
        log.warning(
            "%s: %d prediction(s) differ from the target only in spaces or case, and are no exact match.", path, nearly
        )
