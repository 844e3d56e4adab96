"""Lines of UTF-8 text, from a plain or compressed file or a stream."""

import bz2
import gzip
import io
import itertools
import logging
import lzma
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from metacomp.core.errors import MetacompError

MAX_LINE_CHARACTERS = 100_000
MAX_JSON_LINE_CHARACTERS = 500_000_000  # A whole array may stand on one line.
MAX_LINES = 10_000_000
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # A NUL, or what a byte that is not UTF-8 is decoded to.
BYTE_ORDER_MARK = "\ufeff"
DOS_END_OF_FILE = "\x1a"
NOT_TEXT_FORMATS = {  # By how such a file starts.
    "PK\x03\x04": "a spreadsheet or a zip archive",
    "\udcd0\udccf\x11": "a spreadsheet",
    "PAR1\x15": "a Parquet file",
    "ARROW1\0": "an Arrow file",
    "SQLite format 3\0": "a database",
}

log = logging.getLogger(__name__)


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
    longest = MAX_JSON_LINE_CHARACTERS if plain_suffix(path) == ".json" else MAX_LINE_CHARACTERS
    try:
        with opener(path, "rb") as file:
            return stream_lines(file, str(path), longest)
    except FileNotFoundError:
        raise MetacompError(f"There is no file {path}. Check the path; it is read from {Path.cwd()}.") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise MetacompError(f"Cannot read {path}: {error}. Give a whole text file, plain or .gz, .bz2, .xz.") from error


def numbered(path: Path, lines: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The file and line number of each line that is not blank, and its text."""
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield f"{path}, line {number}", line


def stream_lines(stream: IO[bytes], name: str, longest: int = MAX_LINE_CHARACTERS) -> list[str]:
    """A line ends at a line feed. A carriage return ends one only where lines end in nothing else, as on old Macs."""
    pieces = list(_pieces(stream, name, longest))
    inner_ends = [piece[-1] for piece in pieces[:-1]]
    one_line_with_a_stray_return = len(pieces) == 2 and pieces[-1].endswith("\n")
    if "\n" in inner_ends or one_line_with_a_stray_return:
        pieces = _joined_at_returns(pieces, name)
    # Files that were joined into one have these marks in the middle too, so strip them from every line.
    return [piece.rstrip("\r\n").lstrip(BYTE_ORDER_MARK).rstrip(DOS_END_OF_FILE) for piece in pieces]


def _pieces(stream: IO[bytes], name: str, longest: int) -> Iterator[str]:
    """The text up to each line feed or carriage return, with that ending."""
    text = io.TextIOWrapper(stream, encoding="utf-8", errors="surrogateescape", newline="")
    for number in itertools.count(1):
        piece = text.readline(longest + 2)  # With a limit, so that a huge line cannot fill the memory.
        if not piece:
            return
        for start, kind in NOT_TEXT_FORMATS.items():
            if number == 1 and piece.startswith(start):
                raise MetacompError(f"{name} is {kind}, not text. Export its table as CSV, TSV or JSON Lines.")
        if NOT_TEXT.search(piece):
            raise MetacompError(f"{name}, line {number}: these bytes are not UTF-8 text. Save the file as UTF-8.")
        if len(piece.rstrip("\r\n")) > longest:
            raise MetacompError(
                f"{name}, line {number}: a line may have {longest:,} characters. Put one example on each."
            )
        if number > MAX_LINES:
            raise MetacompError(f"{name} has more than the limit of {MAX_LINES:,} lines. Use a sample of it.")
        yield piece


def _joined_at_returns(pieces: list[str], name: str) -> list[str]:
    if not any(piece.endswith("\r") for piece in pieces):
        return pieces
    lines = [line.strip("\r") for line in "".join(pieces).removesuffix("\n").split("\n")]
    if broken := [number for number, line in enumerate(lines, 1) if "\r" in line]:
        log.warning("%s, line %d: a carriage return inside a line is read as a space.", name, broken[0])
    return [line.replace("\r", " ") for line in lines]
