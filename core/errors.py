"""The errors that are meant for users."""

import difflib
from collections.abc import Iterable, Sequence


class MetacompError(Exception):
    """A fault that the user can fix. Its message gives the cause and the cure, and is shown without a traceback."""


class FromLaterRelease(MetacompError):
    """A stored file that is not damaged, and so must not be made again."""


class BadSettings(MetacompError):
    """These settings would fail on any machine. Only such a failure lets a study choose other settings."""


def suggestion(word: str, known: Iterable[str], most_listed: int | None = None) -> str:
    """The cure for a name that is not known. It is empty if none is close, and there are too many to list."""
    names = sorted(known)
    close = difflib.get_close_matches(word, names, 1)
    if close:
        return f"Did you mean {close[0]}?"
    return f"Choose from: {', '.join(names)}." if most_listed is None or len(names) <= most_listed else ""


def listed(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
