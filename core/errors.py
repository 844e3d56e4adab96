"""The errors that are meant for users."""

import difflib
from collections.abc import Iterable


class MetacompError(Exception):
    """A fault that the user can fix. Its message gives the cause and the cure, and is shown without a traceback."""


class FromLaterRelease(MetacompError):
    """A stored file that is not damaged, and so must not be made again."""


class CutShort(MetacompError):
    """The machine or a service failed a run. That says nothing of its settings, so no study may choose by it."""


def suggestion(word: str, known: Iterable[str], most_listed: int | None = None) -> str:
    """The cure for a name that is not known. It is empty if none is close, and there are too many to list."""
    names = sorted(known)
    close = difflib.get_close_matches(word, names, 1)
    if close:
        return f"Did you mean {close[0]}?"
    return f"Choose from: {', '.join(names)}." if most_listed is None or len(names) <= most_listed else ""
