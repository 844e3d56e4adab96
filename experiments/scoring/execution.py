"""Execution accuracy: whether a predicted query returns the rows that the target does."""

import re
import sqlite3
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import cache

from metacomp.core.errors import MetacompError

TIME_LIMIT_SECONDS = 2.0
MAX_ROWS = 1_000_000
MAX_VALUE_BYTES = 1_000_000
READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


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
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
    connection.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in READING else sqlite3.SQLITE_DENY)
    return connection


def execute(connection: sqlite3.Connection, query: str) -> Counter[tuple[object, ...]] | None:
    """The rows in any order, or None if the query fails or passes a limit."""
    deadline = time.monotonic() + TIME_LIMIT_SECONDS
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    try:
        cursor = connection.execute(re.sub(r'" (.*?) "', r'"\1"', query))  # Tokenising put spaces inside quotes.
        rows = cursor.fetchmany(MAX_ROWS + 1)
    except (sqlite3.Error, ValueError):
        return None
    return Counter(rows) if cursor.description and len(rows) <= MAX_ROWS else None


def compare_by_execution(
    predictions: Sequence[str], targets: Sequence[str], database: bytes
) -> tuple[list[bool], dict[str, int]]:
    """Whether each prediction is right, and how many targets fail or return nothing.

    Where the target itself fails to run, only an exact match counts.
    """
    with closing(connect(database)) as connection:
        rows = cache(lambda query: execute(connection, query))
        right = [
            prediction == target or (rows(target) is not None and rows(prediction) == rows(target))
            for prediction, target in zip(predictions, targets, strict=True)
        ]
        return right, {
            "targets_failing": sum(rows(target) is None for target in targets),
            "targets_empty": sum(rows(target) == Counter() for target in targets),
        }
