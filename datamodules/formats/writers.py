"""Writing examples as TSV files that read back unchanged."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from metacomp.core.errors import MetacompError
from metacomp.core.files import write_output
from metacomp.core.words import to_columns
from metacomp.datamodules.example import Example

SPACING_MATTERS = re.compile("--|['\"]")  # In SQL's comments and strings.
NEEDS_QUOTES = re.compile('^"|[\t\n]')


def as_tsv(examples: Sequence[Example]) -> str:
    """TSV text with a header. If any cell needs quotes, all cells are quoted. Otherwise none is."""
    columns = len(to_columns(examples[0].source)) if examples else 1
    sources = [f"source_{number}" for number in range(1, columns + 1)] if columns > 1 else ["source"]
    rows = [(*sources, "target", "case"), *map(_cells, examples)]
    if not any(example.case for example in examples):
        rows = [row[:-1] for row in rows]
    text = io.StringIO()
    if any(NEEDS_QUOTES.search(cell) for row in rows for cell in row):
        writer = csv.writer(text, delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_ALL)
    else:
        writer = csv.writer(text, delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_NONE, quotechar=None)
    writer.writerows(rows)
    return text.getvalue()


def _cells(example: Example) -> tuple[str, ...]:
    _, target, case = example.texts()
    if SPACING_MATTERS.search(target):
        target = re.sub("\r\n?", "\n", example.written_target())
    return *map(" ".join, to_columns(example.source)), target, case


def write_new(files: Mapping[Path, Sequence[Example]]) -> None:
    """Write each TSV file. If any already holds something else, write none, because that may be the user's data."""
    texts = {path: as_tsv(examples) for path, examples in files.items()}
    for path, text in texts.items():
        if path.is_file() and path.read_bytes() not in (b"", text.encode()):
            raise MetacompError(f"{path} exists and holds something else. Write somewhere else, or delete it.")
    for path, text in texts.items():
        write_output(path, text)
