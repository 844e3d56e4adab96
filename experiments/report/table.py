"""A table, and its Markdown, LaTeX and CSV forms. In each, text from the data stays text."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

from metacomp.experiments.report.statistics import Estimate


class Difference(float):
    pass


class PValue(float):
    pass


Cell = str | int | float | Estimate | None

LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$", "\n": " "},
}


def show(cell: Cell) -> str:
    match cell:
        case None:
            return "n/a"
        case Estimate(mean, spread):
            return f"{mean:.1f}" if spread is None else f"{mean:.1f} ± {spread:.1f}"
        case PValue():
            return f"{cell:.3f}" if cell >= 0.001 else "< 0.001"
        case Difference():
            return f"{cell:+.1f}"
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
        """Numbers in full, an estimate in two columns, and an apostrophe before text that would run as a formula."""
        double = [any(isinstance(row[column], Estimate) for row in self.rows) for column in range(len(self.header))]

        def cells(row: Sequence[Cell], is_header: bool = False) -> list[object]:
            flat: list[object] = []
            for cell, is_double in zip(row, double, strict=True):
                second = [f"{cell} {spread}" if is_header else None] * is_double
                flat += cell if isinstance(cell, Estimate) else [cell, *second]
            return ["'" + cell if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell for cell in flat]

        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([cells(self.header, is_header=True), *map(cells, self.rows)])
        return text.getvalue()
