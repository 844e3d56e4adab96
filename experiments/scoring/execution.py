"""Execution accuracy: whether a predicted query returns the rows that the target does."""

import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import cache
from statistics import fmean
from typing import Any

from metacomp.core.errors import MetacompError
from metacomp.core.words import to_words
from metacomp.experiments.scoring.sql_text import is_padded, orders_its_rows, strings_of, without_padding

TIME_LIMIT_SECONDS = 2.0
MAX_ROWS = 1_000_000
MAX_VALUE_BYTES = 1_000_000
READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}

Rows = list[tuple[object, ...]]


def connect(database: bytes) -> sqlite3.Connection:
    """A copy in memory that only allows reading, so no query can touch a file or affect the next."""
    connection = sqlite3.connect(":memory:")
    try:
        # Bytes 18 and 19 ask for a write-ahead log, which a copy in memory cannot have.
        connection.deserialize(database[:18] + b"\1\1" + database[20:])
        connection.execute("SELECT count(*) FROM sqlite_master")
    except sqlite3.Error as error:
        connection.close()
        raise MetacompError(f"Cannot open dataset.database ({error}). Give an SQLite file.") from error
    connection.text_factory = lambda cell: cell.decode(errors="surrogateescape")  # A cell need not be UTF-8.
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
    connection.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in READING else sqlite3.SQLITE_DENY)
    return connection


def execute(connection: sqlite3.Connection, query: str) -> Rows | None:
    """None if the query fails or passes a limit."""
    deadline = time.monotonic() + TIME_LIMIT_SECONDS
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    try:
        cursor = connection.execute(query)
        rows = cursor.fetchmany(MAX_ROWS + 1)
    except (sqlite3.Error, ValueError):
        return None
    return rows if cursor.description and len(rows) <= MAX_ROWS else None


def compare_by_execution(
    predictions: Sequence[str], targets: Sequence[str], database: bytes
) -> tuple[list[bool], dict[str, int]]:
    """Whether each prediction is right, and how many targets fail or return nothing.

    Where the target itself fails to run, only the same words count.
    """
    padding = [is_padded(string) for target in targets for string in strings_of(target)]
    padded_share = fmean(padding) if padding else None
    right, counts = [], {"targets_failing": 0, "targets_empty": 0}
    with closing(connect(database)) as connection:
        rows_of = cache(lambda query: execute(connection, query))
        for prediction, target in zip(predictions, targets, strict=True):
            if _is_cut_into_words(target, padded_share, rows_of, database):
                prediction, target = without_padding(prediction), without_padding(target)
            wanted = rows_of(target)
            counts["targets_failing"] += wanted is None
            counts["targets_empty"] += wanted == []
            if wanted is None:
                right.append(to_words(prediction) == to_words(target))
            elif orders_its_rows(target):
                right.append(rows_of(prediction) == wanted)
            else:
                found = rows_of(prediction)
                right.append(found is not None and Counter(found) == Counter(wanted))
    return right, counts


def _is_cut_into_words(
    target: str, padded_share: float | None, rows_of: Callable[[str], Rows | None], database: bytes
) -> bool:
    """Whether `' Oban '` means `'Oban'`. Most targets decide, unless only the other reading finds this one's data."""
    padded = [string for string in strings_of(target) if is_padded(string)]
    most_are_padded = padded_share is None or padded_share > 0.5
    if without_padding(target) == target:  # Then only its prediction may be cut into words.
        return most_are_padded and not strings_of(target)
    if not padded:  # It has a string such as `|| ' of '`, which tells nothing.
        return padded_share == 1
    as_written, unpadded = (_holds_data(rows_of(query)) for query in (target, without_padding(target)))
    if as_written and not unpadded and all(string[1:-1].encode() in database for string in padded):
        return False
    return most_are_padded or (unpadded and not as_written)


def _holds_data(rows: Rows | None) -> bool:
    """An aggregate over no rows gives 0 or NULL."""
    return any(any(row) for row in rows or [])


def target_faults(set_name: str, scores: Mapping[str, Any]) -> str | None:
    """What must stand beside a set's execution accuracy, if it has one."""
    if "targets_failing" not in scores:
        return None
    return (
        f"Of the {scores['examples']:,} targets of {set_name}, {scores['targets_failing']:,} fail to run "
        f"and {scores['targets_empty']:,} return nothing."
    )
