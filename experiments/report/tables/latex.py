"""A table in LaTeX, at a readable size. Text wraps, and a table that is too wide or too long is cut into parts."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import product

from metacomp.experiments.results.values import show

# Widths are in characters of the small size, of which a line of 345 pt holds about so many.
LINE = 62
GAP = 1.3
EM_OF_A_CHARACTER = 0.58
WIDEST_TEXT, WIDEST_TITLE = 24, 11
LONGEST_UNBROKEN = 8
LINES_ON_A_PAGE = 32
LONGEST_CELL = 120
PARTS_WAITING = 10
"""LaTeX can hold only so many tables back for later pages."""

ESCAPES = {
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
CHUNK = re.compile(rf"[^\W_]{{1,{LONGEST_UNBROKEN}}}[\W_]?|.", re.DOTALL)


def latex(
    cells: Sequence[Sequence[str]], left: int, best: Collection[tuple[int, int]], caption: str, label: str
) -> str:
    """`cells` begins with the header. Each part repeats that and the `left` columns. An empty column is left out."""
    header, *rows = [
        [cell if len(cell) <= LONGEST_CELL else f"{cell[: LONGEST_CELL - 3]}..." for cell in row] for row in cells
    ]
    widths = _widths(header, rows, left)
    filled = [column for column in range(left, len(header)) if any(row[column] != show(None) for row in rows)]

    def line(row: Sequence[str], columns: Sequence[int], number: int | None) -> str:
        texts = [_cell(row[column], widths[column], column < left, number is None) for column in columns]
        texts = [
            rf"\textbf{{{text}}}" if (number, column) in best else text
            for column, text in zip(columns, texts, strict=True)
        ]
        return "    " + " & ".join(texts) + r" \\"

    lines = [r"% Needs \usepackage{booktabs}, and for text beyond Latin letters XeLaTeX with a font that has it."]
    for part, (columns, numbers) in enumerate(product(_column_parts(widths, left, filled), _row_parts(rows, widths))):
        lines += [
            r"\begin{table}[htbp]",
            r"  \centering\small\setlength{\tabcolsep}{3pt}",
            r"  \begin{tabular}{" + "".join("l" if column < left else "r" for column in columns) + "}",
            r"    \toprule",
            line(header, columns, None),
            r"    \midrule",
            *(line(rows[number], columns, number) for number in numbers),
            r"    \bottomrule",
            r"  \end{tabular}",
            rf"  \caption{{Table~\ref{{{label}}}, continued.}}"
            if part
            else rf"  \caption{{{_breakable(caption, 20)}}}",
            *([] if part else [rf"  \label{{{label}}}"]),
            r"\end{table}",
        ]
        if part % PARTS_WAITING == PARTS_WAITING - 1:
            lines.append(r"\clearpage")
    return "\n".join(lines) + "\n"


def _escape(text: str) -> str:
    return text.translate(str.maketrans(ESCAPES))


def _breakable(text: str, longest_word: int) -> str:
    """A longer word may break after punctuation, or failing that anywhere."""
    words = [CHUNK.findall(word) if len(word) > longest_word else [word] for word in text.split()]
    return " ".join(r"\allowbreak{}".join(map(_escape, chunks)) for chunks in words)


def _cell(text: str, width: int, is_text: bool, is_title: bool) -> str:
    if len(text) <= width:
        return _escape(text)
    side = r"\raggedright" if is_text else r"\raggedleft"
    box = rf"\parbox[{'b' if is_title else 't'}]{{{width * EM_OF_A_CHARACTER:.1f}em}}"
    return rf"{box}{{{side}\strut {_breakable(text, width - 1)}\strut}}"


def _widths(header: Sequence[str], rows: Sequence[Sequence[str]], left: int) -> list[int]:
    longest = [max((len(row[column]) for row in rows), default=0) for column in range(len(header))]
    widths = [max(length, min(len(title), WIDEST_TITLE)) for length, title in zip(longest, header, strict=True)]
    room = LINE - max(widths[left:], default=0) - GAP * (left + 1)
    most = WIDEST_TEXT
    while most > LONGEST_UNBROKEN and sum(min(width, most) for width in widths[:left]) > room:
        most -= 1
    return [min(width, most) for width in widths[:left]] + widths[left:]


def _column_parts(widths: Sequence[int], left: int, filled: Sequence[int]) -> list[list[int]]:
    parts = [list(range(left))]
    for column in filled:
        if len(parts[-1]) > left and sum(widths[each] + GAP for each in [*parts[-1], column]) > LINE:
            parts.append(list(range(left)))
        parts[-1].append(column)
    return parts


def _row_parts(rows: Sequence[Sequence[str]], widths: Sequence[int]) -> Iterator[list[int]]:
    part: list[int] = []
    lines = 0
    for number, row in enumerate(rows):
        height = max(
            1 if len(cell) <= width else len(cell) // width + 2 for cell, width in zip(row, widths, strict=True)
        )
        if part and lines + height > LINES_ON_A_PAGE:
            yield part
            part, lines = [], 0
        part.append(number)
        lines += height
    yield part
