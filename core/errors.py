"""The one error that is meant for users."""

import difflib
from collections.abc import Iterable


class MetacompError(Exception):
    """A fault that the user can fix. Its message gives the cause and the cure, and is shown without a traceback."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """The cure for a name that is not known."""
    names = sorted(known)
    close = difflib.get_close_matches(word, names, 1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(names)}."
