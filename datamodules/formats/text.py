"""Lines of UTF-8 text, from a plain or compressed file or a stream."""

import bz2
import gzip
import io
import itertools
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from metacomp.core.errors import MetacompError

MAX_LINE_CHARACTERS = 100_000
MAX_LINES = 10_000_000

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # A NUL, or what a byte that is not UTF-8 is decoded to.
BYTE_ORDER_MARK = "\ufeff"
DOS_END_OF_FILE = "\x1a"


def find_file(path: Path) -> Path:
    """`path`, or a compressed copy beside it if only that exists."""
    compressed = [path.with_name(path.name + suffix) for suffix in OPENERS]
    for candidate in [path, *compressed]:
        if candidate.exists():
            return candidate
    return path


def plain_suffix(path: Path) -> str:
    """The suffix that tells the format: `.csv` for both `a.csv` and `a.csv.gz`."""
    if path.suffix.lower() in OPENERS:
        path = Path(path.stem)
    return path.suffix.lower()


def read_lines(path: Path) -> list[str]:
    opener = OPENERS.get(path.suffix.lower(), open)
    try:
        with opener(path, "rb") as file:
            return list(stream_lines(file, str(path)))
    except FileNotFoundError:
        raise MetacompError(f"There is no file {path}. Check the path; it is read from {Path.cwd()}.") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise MetacompError(f"Cannot read {path}: {error}. Give a whole text file, plain or .gz, .bz2, .xz.") from error


def stream_lines(stream: IO[bytes], name: str) -> Iterator[str]:
    text = io.TextIOWrapper(stream, encoding="utf-8", errors="surrogateescape")
    for number in itertools.count(1):
        line = text.readline(MAX_LINE_CHARACTERS + 1)  # With a limit, so that a huge line cannot fill the memory.
        if not line:
            return
        line = line.removesuffix("\n")
        if NOT_TEXT.search(line):
            raise MetacompError(f"{name}, line {number}: these bytes are not UTF-8 text. Save the file as UTF-8.")
        if len(line) > MAX_LINE_CHARACTERS:
            raise MetacompError(
                f"{name}, line {number}: a line may have {MAX_LINE_CHARACTERS:,} characters. Put one example on each."
            )
        if number > MAX_LINES:
            raise MetacompError(f"{name} has more than the limit of {MAX_LINES:,} lines. Use a sample of it.")
        # Files that were joined into one have these marks in the middle too, so strip them from every line.
        yield line.lstrip(BYTE_ORDER_MARK).rstrip(DOS_END_OF_FILE)
