"""A table, and its Markdown, LaTeX and CSV forms. In each, text from the data stays text."""

import csv
import io
import re
from collections.abc import Sequence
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
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$", "\n": " "},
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
    """For its files."""
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    left: int = 1
    """How many columns hold words."""

    def plain(self) -> list[list[str]]:
        return [list(self.header), *([show(cell) for cell in row] for row in self.rows)]

    def markdown(self) -> str:
        def escape(text: str) -> str:
            return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", text).replace("\n", " ")

        header, *rows = ([escape(cell) for cell in row] for row in self.plain())
        rule = ["---" if column < self.left else "--:" for column in range(len(header))]
        return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows]) + f"\n{escape(self.caption)}\n"

    def latex(self) -> str:
        def escape(text: str) -> str:
            return text.translate(str.maketrans(LATEX))

        header, *rows = ("    " + " & ".join(map(escape, row)) + r" \\" for row in self.plain())
        lines = [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table}",
            r"  \centering",
            r"  \begin{tabular}{" + "l" * self.left + "r" * (len(self.header) - self.left) + "}",
            *[r"    \toprule", header, r"    \midrule", *rows, r"    \bottomrule"],
            r"  \end{tabular}",
            r"  \caption{" + escape(self.caption) + "}",
            r"  \label{tab:" + self.name + "}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def csv(self, spread: str = "spread") -> str:
        """Numbers in full, a score in two columns, and an apostrophe before text that would run as a formula."""
        has_scores = [any(isinstance(row[column], Score) for row in self.rows) for column in range(len(self.header))]
        header: list[object] = []
        for title, is_double in zip(self.header, has_scores, strict=True):
            header += [title, f"{title} {spread}"] if is_double else [title]

        def values(row: Sequence[Cell]) -> list[object]:
            flat: list[object] = []
            for cell, is_double in zip(row, has_scores, strict=True):
                if isinstance(cell, Score):
                    flat += [cell.mean, cell.spread]
                else:
                    value = cell.value if isinstance(cell, Difference | PValue) else cell
                    flat += [value, None] if is_double else [value]
            return flat

        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerows(map(_as_plain_text, row) for row in [header, *map(values, self.rows)])
        return text.getvalue()


def _as_plain_text(cell: object) -> object:
    return "'" + cell if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell
