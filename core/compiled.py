"""Compiling inner loops with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """It runs beside other threads. The machine code is kept on disk, if numba finds a folder that it may write in."""
    try:
        return cast(F, numba.njit(function, nogil=True, cache=True))
    except RuntimeError:
        return cast(F, numba.njit(function, nogil=True))
