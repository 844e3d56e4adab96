"""A table, and its Markdown, LaTeX and CSV forms. Each escapes its text, so none is read as markup or a formula."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from metacomp.experiments.report.tables.latex import latex
from metacomp.experiments.results.values import Cell, Interval, Score, show


@dataclass(frozen=True)
class Table:
    name: str
    """Names its files."""
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    left: int = 1
    """How many of the first columns hold words, and so are aligned left."""
    deciding: int | None = None
    """The column that the verdict rests on."""
    best: Collection[tuple[int, int]] = ()
    """The row and column of each best score."""
    gaps: str = "no finished run has this score"
    """What `n/a` means here."""
    most_shown: int | None = None
    """Only the CSV file has the later rows."""

    @property
    def shown_rows(self) -> Sequence[Sequence[Cell]]:
        return self.rows[: self.most_shown]

    @property
    def full_caption(self) -> str:
        rest = f" These are the first {self.most_shown}; the CSV file has all {len(self.rows):,}."
        return self.caption + (rest if len(self.shown_rows) < len(self.rows) else "")

    @property
    def has_gaps(self) -> bool:
        return any(cell is None for row in self.rows for cell in row)

    def plain(self) -> list[list[str]]:
        """The header and then the rows, all as text."""
        rows = [[show(cell) for cell in row] for row in self.shown_rows]
        return [list(self.header), *rows]

    def markdown(self) -> str:
        def escape(text: str) -> str:
            return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", text).replace("\n", " ")

        def line(cells: Iterable[str]) -> str:
            return "| " + " | ".join(cells) + " |"

        header, *rows = [line(map(escape, row)) for row in self.plain()]
        rule = line("---" if column < self.left else "--:" for column in range(len(self.header)))
        lines = [header, rule, *rows, "", escape(self.full_caption)]
        return "\n".join(lines) + "\n"

    def latex(self, scope: str = "") -> str:
        """`scope` goes into the label, so that the tables of several reports can stand in one document."""
        return latex(self.plain(), self.left, self.best, self.full_caption, f"tab:{scope}{self.name}")

    def csv(self, spread: str = "spread") -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_as_plain_text, row) for row in self.values(spread))
        return text.getvalue()

    def values(self, spread: str = "spread") -> list[list[object]]:
        """The header and the rows, unrounded. A score and an interval each take two columns."""
        header: list[object] = []
        takes_two = []
        for column, title in enumerate(self.header):
            kinds = {type(row[column]) for row in self.rows}
            takes_two.append(bool(kinds & {Score, Interval}))
            if Interval in kinds:
                header += [f"{title} low", f"{title} high"]
            else:
                header += [title, f"{title} {spread}"] if Score in kinds else [title]

        def values(row: Sequence[Cell]) -> list[object]:
            flat: list[object] = []
            for cell, is_double in zip(row, takes_two, strict=True):
                if isinstance(cell, Score | Interval):
                    flat += cell[:2]
                else:
                    value = cell[0] if isinstance(cell, tuple) else cell
                    flat += [value, None] if is_double else [value]
            return flat

        return [header, *map(values, self.rows)]


def best_of_rows(rows: Sequence[Sequence[Cell]], higher_is_better: bool = True) -> set[tuple[int, int]]:
    """The place of each row's best score, unless all its scores are equal."""
    best = set()
    for number, row in enumerate(rows):
        means = {column: cell.mean for column, cell in enumerate(row) if isinstance(cell, Score)}
        if len(set(means.values())) > 1:
            top = (max if higher_is_better else min)(means.values())
            best |= {(number, column) for column, mean in means.items() if mean == top}
    return best


def _as_plain_text(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell):
        return "'" + cell
    return cell
