"""A table, and its Markdown, LaTeX and CSV forms. Each escapes its text, so none is read as markup or a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Score(NamedTuple):
    """A mean, and the spread after its ± if it has one."""

    mean: float
    spread: float | None
    decimals: int = 1


class Difference(NamedTuple):
    value: float
    decimals: int = 1


class PValue(NamedTuple):
    value: float


Cell = str | int | float | Score | Difference | PValue | None

LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "\n": " ",
}


def show(cell: Cell) -> str:
    match cell:
        case None:
            return "n/a"
        case Score(mean, None, decimals):
            return f"{mean:.{decimals}f}"
        case Score(mean, spread, decimals):
            return f"{mean:.{decimals}f} ± {spread:.{decimals}f}"
        case PValue(value):
            return f"{value:.3f}" if value >= 0.001 else "< 0.001"
        case Difference(value, decimals):
            return f"{value:+.{decimals}f}"
        case float():
            return f"{cell:.1f}"
    return str(cell)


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

    def plain(self) -> list[list[str]]:
        """The header and then the rows, all as text."""
        rows = [[show(cell) for cell in row] for row in self.rows]
        return [list(self.header), *rows]

    def markdown(self) -> str:
        def escape(text: str) -> str:
            return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", text).replace("\n", " ")

        def line(cells: Iterable[str]) -> str:
            return "| " + " | ".join(cells) + " |"

        header, *rows = [line(map(escape, row)) for row in self.plain()]
        rule = line("---" if column < self.left else "--:" for column in range(len(self.header)))
        lines = [header, rule, *rows, "", escape(self.caption)]
        return "\n".join(lines) + "\n"

    def latex(self) -> str:
        def escape(text: str) -> str:
            return text.translate(str.maketrans(LATEX))

        def line(cells: Iterable[str]) -> str:
            return "    " + " & ".join(map(escape, cells)) + r" \\"

        header, *rows = [line(row) for row in self.plain()]
        alignment = "l" * self.left + "r" * (len(self.header) - self.left)
        lines = [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table}",
            r"  \centering",
            r"  \begin{tabular}{" + alignment + "}",
            r"    \toprule",
            header,
            r"    \midrule",
            *rows,
            r"    \bottomrule",
            r"  \end{tabular}",
            r"  \caption{" + escape(self.caption) + "}",
            r"  \label{tab:" + self.name + "}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def csv(self, spread: str = "spread") -> str:
        """Numbers are not rounded. A column of scores becomes two columns: the mean and the spread."""
        has_scores = [any(isinstance(row[column], Score) for row in self.rows) for column in range(len(self.header))]
        header: list[object] = []
        for title, takes_two in zip(self.header, has_scores, strict=True):
            header += [title, f"{title} {spread}"] if takes_two else [title]

        def values(row: Sequence[Cell]) -> list[object]:
            flat: list[object] = []
            for cell, takes_two in zip(row, has_scores, strict=True):
                if isinstance(cell, Score):
                    flat += [cell.mean, cell.spread]
                else:
                    value = cell.value if isinstance(cell, Difference | PValue) else cell
                    flat += [value, None] if takes_two else [value]
            return flat

        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        for row in [header, *map(values, self.rows)]:
            writer.writerow(map(_as_plain_text, row))
        return text.getvalue()


def _as_plain_text(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell):
        return "'" + cell
    return cell
