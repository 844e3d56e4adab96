"""Signs that a table was cut into cells, or its columns were chosen, otherwise than its author meant."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from metacomp.core.errors import MetacompError
from metacomp.datamodules.formats.delimited import Row

IDENTIFIER = re.compile(r"(?:[^\W\d]+[-_:.#]?)?\d+(?:[-_.]\d+)*|[0-9a-fA-F-]{16,}")
LOOSE_IDENTIFIER = re.compile(r"[\w.:#-]*\d[\w.:#-]*|\d{4}-\d\d-\d\d[\d\s:.TZ+-]*")
"""Any one word with a digit, or a time. That only counts where another column could be the source."""
FEWEST_IDS = 3

log = logging.getLogger(__name__)


def check_target_is_whole(path: Path, rows: Sequence[Row], target: int, delimiter: str, prefix: str) -> None:
    """For a table with no header and further columns: they may be the rest of an unquoted target."""
    longer = [(number, cells) for number, cells in rows if any(cells[target + 1 :])]
    if delimiter == "\t" or not longer:
        return
    cure = "Put double quotes around such cells, or separate the columns with tabs."
    for number, cells in longer:
        if _open_brackets(cells[target]) > 0 and _open_brackets("".join(cells[target:])) == 0:
            raise MetacompError(
                f"{path}, line {number}: the target is cut at a '{delimiter}' inside its brackets. {cure}"
            )
    log.warning(
        f"{path}, line {longer[0][0]}: the target ends at a '{delimiter}', and the rest of the row is not used. "
        f"If that is right, set {prefix}target={target + 1}. {cure}"
    )


def _open_brackets(text: str) -> int:
    return sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))


def check_source_is_no_id(path: Path, rows: Sequence[Row], source: int, has_more_columns: bool, prefix: str) -> None:
    values = [cells[source] for _, cells in rows if source < len(cells)]
    pattern = LOOSE_IDENTIFIER if has_more_columns else IDENTIFIER
    are_ids = len(set(values)) == len(values) and all(len(each) < 200 and pattern.fullmatch(each) for each in values)
    is_constant = has_more_columns and len(set(values)) == 1
    if len(values) < FEWEST_IDS or not (are_ids or is_constant):
        return
    shown = ", ".join(values[:2])[:80]
    complaint = (
        f"{path}: column {source + 1} would be the source, but looks like ids or labels ({shown}, ...). "
        f"Set {prefix}source and {prefix}target to the columns' numbers."
    )
    if has_more_columns:
        raise MetacompError(complaint)
    log.warning(complaint)


def check_is_no_label(
    path: Path, side: str, values: Sequence[str], unused: Sequence[Sequence[str]], prefix: str
) -> None:
    """Refuse a column that nobody chose, if it holds labels or ids while the rows' `unused` cells hold sentences."""
    are_single_words = not any(" " in value for value in values)
    are_repeated = 2 * len(set(values)) <= len(values)
    are_ids = all(LOOSE_IDENTIFIER.fullmatch(value[:200]) for value in values)
    with_sentences = sum(any(" " in cell for cell in cells) for cells in unused)
    if (
        len(values) >= FEWEST_IDS
        and are_single_words
        and (are_repeated or are_ids)
        and 2 * with_sentences > len(values)
    ):
        raise MetacompError(
            f"{path}: the {side} would be a column that looks like ids or labels ({values[0][:40]}, ...). "
            f"Set {prefix}source and {prefix}target to the columns' names or numbers."
        )
