"""Examples as a file that the readers give back unchanged."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from metacomp.core.errors import MetacompError
from metacomp.core.files import write_text
from metacomp.datamodules.example import Example


def as_tsv(examples: Sequence[Example]) -> str:
    """With a header. Cells are bare, unless one starts with a quote and might be taken for a quoted one."""
    width = 3 if any(example.case for example in examples) else 2
    rows = [("source", "target", "case")[:width], *(example.texts()[:width] for example in examples)]
    if any(cell.startswith('"') for row in rows for cell in row):
        rows = [tuple('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows]
    return "".join("\t".join(row) + "\n" for row in rows)


def write_new(files: Mapping[Path, Sequence[Example]]) -> None:
    """Write each as a TSV, unless one would replace a file that holds something else: it may be the user's data."""
    texts = {path: as_tsv(examples) for path, examples in files.items()}
    for path, text in texts.items():
        if path.is_file() and path.read_bytes() not in (b"", text.encode()):
            raise MetacompError(f"{path} exists and holds something else. Write somewhere else, or delete it.")
    for path, text in texts.items():
        write_text(path, text)
