"""What the report's figures share: their style, fonts, legend and scales."""

import math
import textwrap
from typing import Any, NamedTuple

from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D

from metacomp.experiments.results.analysis import Analysis
from metacomp.experiments.scoring.base import MetricInfo

# Okabe and Ito's colours, which colour-blind readers can tell apart. The baseline is grey.
COLOURS = ("#555555", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# More methods than that get these. Markers then tell apart what the eye cannot.
MORE_COLOURS = (
    "#882255",
    "#999933",
    "#332288",
    "#44AA99",
    "#AA4499",
    "#8C510A",
    "#EE99AA",
    "#117733",
    "#BBBBBB",
    "#E6194B",
)
LEGEND_LINE = 0.2
"""Inches."""
MARKERS = "osD^vP*"
STYLE: Any = {
    "text.parse_math": False,  # A $ in the data is just a dollar.
    "font.size": 9,
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.wspace": 0.08,
}
WIDTH = 6.5
# Parts of the names of fonts with Chinese, Japanese and Korean characters. Matplotlib's own font has none.
CJK_FONTS = (
    "CJK",
    "WenQuanYi",
    "Source Han",
    "PingFang",
    "Hiragino",
    "YaHei",
    "SimHei",
    "Malgun",
    "Droid Sans Fallback",
)


class Plot(NamedTuple):
    name: str
    caption: str
    figure: Figure


def style_with_fonts() -> Any:
    installed = sorted({font.name for font in fontManager.ttflist if any(part in font.name for part in CJK_FONTS)})
    return STYLE | {"font.family": ["DejaVu Sans", *installed]}


def style_of(number: int) -> dict[str, Any]:
    """The colour and marker of the method with this number."""
    colours = COLOURS + MORE_COLOURS
    return {"color": colours[number % len(colours)], "marker": MARKERS[number % len(MARKERS)]}


def wrap(label: str) -> str:
    return textwrap.fill(label, 44, max_lines=4)


def legend(figure: Figure, analysis: Analysis) -> None:
    names = [wrap(method.name) for method in analysis.methods]
    column_width = 8 + max(map(len, names))  # In characters, with room for the marker. About 90 fit on a line.
    columns = max(1, min(len(names), 90 // column_width))
    lines = sum(name.count("\n") + 1 for name in names) / columns
    figure.set_figheight(figure.get_figheight() + LEGEND_LINE * math.ceil(lines - 1))  # Or it would cover the axes.
    drawn = figure.legend(
        [Line2D([], [], **style_of(number)) for number in range(len(names))],
        ["method"] * len(names),  # Set below, as Matplotlib would hide a name that starts with an underscore.
        loc="outside upper center",
        ncols=columns,
    )
    for text, name in zip(drawn.get_texts(), names, strict=True):
        text.set_text(name)


def keep_on_scale(axis: Axis, metric: MetricInfo) -> None:
    """Call it last. Scores that are never negative get no negative tick, and percentages none above 100."""
    lowest, highest = axis.get_data_interval()
    if not 0 <= lowest <= highest:
        return
    top = 100 if metric.scale == 100 and highest <= 100 else float("inf")
    low, high = (0, 1) if highest == 0 else axis.get_view_interval()
    margin = (high - low) / 40  # So that a mark at either end is whole.
    low, high = max(low - margin, -margin), min(high, top + margin)
    axis.set_view_interval(low, high, ignore=True)
    axis.set_ticks([tick for tick in axis.get_majorticklocs() if max(low, 0) <= tick <= min(high, top)])
    axis.axes.set(**{f"{axis.axis_name}lim": (low, high)})  # type: ignore[attr-defined]
