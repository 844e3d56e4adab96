"""Examples as a file that the readers give back unchanged."""

from collections.abc import Sequence

from metacomp.datamodules.example import Example


def as_tsv(examples: Sequence[Example]) -> str:
    """With a header. Cells are bare, unless one starts with a quote and might be taken for a quoted one."""
    width = 3 if any(example.case for example in examples) else 2
    rows = [("source", "target", "case")[:width], *(example.texts()[:width] for example in examples)]
    if any(cell.startswith('"') for row in rows for cell in row):
        rows = [tuple('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows]
    return "".join("\t".join(row) + "\n" for row in rows)
