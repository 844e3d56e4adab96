"""The tables of a study, from the rows of its `runs.csv`."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from kept_runs import (
    SEEDS_FOR_AN_INTERVAL,
    Row,
    Run,
    by_method,
    devices,
    in_phase,
    mean,
    mean_and_deviation,
    mean_and_interval,
    minutes,
    scores,
    seeds,
)

from metacomp.experiments.results.statistics import holm, welch, welch_interval
from metacomp.experiments.results.values import Difference, Interval, PValue, show

DEV_AND_TEST = {"dev": "dev.exact_match", "test": "test.exact_match"}
COGS_SETS = DEV_AND_TEST | {"gen": "gen.exact_match", "gen without Gen Dev": "gen_rest.exact_match"}
STRUCTURAL_CASES = ("cp_recursion", "obj_pp_to_subj_pp", "pp_recursion")


@dataclass(frozen=True)
class Layout:
    """What a study's tables show. A column is named as in `runs.csv`."""

    columns: dict[str, str] = field(default_factory=DEV_AND_TEST.copy)
    """The scores of the results table, by title."""
    compared_on: str = "test.exact_match"
    tuned_on: str = "dev.exact_match"
    tuned_on_title: str = "dev"
    spread: Literal["interval", "deviation"] = "interval"
    published_title: str = "Published"
    published: dict[str, str] = field(default_factory=dict)
    """By method."""
    shares: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The differences that split a gain. Each is the first method less the second."""

    def score(self, runs: list[Run], column: str) -> str:
        if self.spread == "deviation":
            return mean_and_deviation(runs, column)
        return mean_and_interval(runs, column)


# The published figures are from Conklin et al. 2021, unless their title names another paper.
LAYOUTS = {
    "mcd1_small": Layout(
        published_title="Published, width 256",
        published={
            "Supervised": "27.4 ± 8.2",
            "Uni-MAML": "44.8 ± 5.4",
            "Lev-MAML": "47.6 ± 2.3",
            "Str-MAML": "42.2 ± 2.6",
            "GECA": "51.5 ± 4.4",
            "GECA + Lev-MAML": "58.9 ± 6.4",
        },
    ),
    "mcd1_claim": Layout(
        published_title="Published (test)",
        published={"Supervised": "27.4 ± 8.2", "Uni-MAML": "44.8 ± 5.4", "Lev-MAML": "47.6 ± 2.3"},
        shares={
            "The budget's": ("Supervised, twice the steps", "Supervised"),
            "The partners'": ("Joint", "Supervised, twice the steps"),
            "The inner step's": ("Lev-MAML", "Joint"),
            "The whole gain": ("Lev-MAML", "Supervised"),
        },
    ),
    "cogs_paper": Layout(
        columns=COGS_SETS,
        compared_on="gen.exact_match",
        spread="deviation",
        published_title="Published (gen)",
        published={"Supervised": "58.6 ± 3.7"},
    ),
    "cogs_equal": Layout(
        columns=COGS_SETS,
        compared_on="gen_rest.exact_match",
        tuned_on="gen_dev.exact_match",
        tuned_on_title="Gen Dev",
        spread="deviation",
        published_title="Published gen, harder task",
        published={"Supervised": "58.6 ± 3.7", "Uni-MAML": "64.4", "Tree-MAML": "66.7 ± 4.4"},
        shares={
            "Uniform partners": ("Joint", "Supervised"),
            "The inner step, with uniform partners": ("Uni-MAML", "Joint"),
            "Tree partners": ("Joint, tree partners", "Supervised"),
            "The inner step, with tree partners": ("Tree-MAML", "Joint, tree partners"),
        },
    ),
    "jump": Layout(
        published_title="Li, Wei & Lian 2023, ± s.d.",
        published={"Supervised": "1.3 ± 0.4", "GECA": "95.2 ± 8.0"},
    ),
    "geoquery": Layout(columns=DEV_AND_TEST | {"test Execution": "test.execution"}),
    "multi30k": Layout(
        columns={
            "dev": "dev.tokenised_bleu",
            "test": "test.tokenised_bleu",
            "test BLEU": "test.bleu",
            "test chrF": "test.chrf",
        },
        compared_on="test.tokenised_bleu",
    ),
}


def layout_of(study: str) -> Layout:
    return LAYOUTS.get(study, Layout())


def difference(runs: list[Run], others: list[Run], column: str) -> str:
    return show(Difference(mean(runs, column) - mean(others, column)))


def interval(runs: list[Run], others: list[Run], column: str) -> str:
    """The 95% interval of the difference."""
    if min(len(runs), len(others)) < SEEDS_FOR_AN_INTERVAL:
        return ""
    ends = welch_interval(scores(runs, column), scores(others, column))
    return show(Interval(*ends)) if ends else ""


def p_values(methods: dict[str, list[Run]], column: str) -> dict[str, str]:
    """Welch's test of each method against the baseline, with Holm's correction."""
    baseline, *others = methods
    baseline_scores = scores(methods[baseline], column)
    uncorrected = [welch(scores(methods[name], column), baseline_scores) for name in others]
    corrected = zip(others, holm(uncorrected), strict=True)
    return {name: show(PValue(p)) for name, p in corrected if p is not None}


def results_table(runs: list[Run], layout: Layout) -> list[Row]:
    methods = by_method(runs)
    baseline = next(iter(methods.values()))
    tests = p_values(methods, layout.compared_on)
    rows = []
    for name, own in methods.items():
        row = {"Method": name, "Runs": str(len(own))}
        for title, column in layout.columns.items():
            row[title] = layout.score(own, column)
        row[layout.published_title] = layout.published.get(name, "")
        if own is not baseline:
            row["Difference"] = difference(own, baseline, layout.compared_on)
            row["95% interval"] = interval(own, baseline, layout.compared_on)
            row["p (Welch)"] = tests.get(name, "")
        rows.append(row)
    return rows


def shares_table(runs: list[Run], layout: Layout) -> list[Row]:
    methods = by_method(runs)
    rows = []
    for share, (method, other) in layout.shares.items():
        row = {
            "Share": share,
            "Method": method,
            "Against": other,
            "Difference": difference(methods[method], methods[other], layout.compared_on),
            "95% interval": interval(methods[method], methods[other], layout.compared_on),
        }
        rows.append(row)
    return rows


def runs_table(runs: list[Run]) -> list[Row]:
    row = {
        "Runs": str(len(runs)),
        "Tuning seeds": seeds(in_phase(runs, "tune")),
        "Test seeds": seeds(in_phase(runs, "test")),
        "Training minutes": minutes(runs),
        "CPU": devices(runs),
    }
    return [row]


def tuning_table(runs: list[Run], layout: Layout) -> list[Row]:
    tested = {(run["method"], run["settings"]) for run in in_phase(runs, "test")}
    points = defaultdict(list)
    for run in in_phase(runs, "tune"):
        points[run["method"], run["settings"]].append(run)
    rows = []
    for (method, settings), own in points.items():
        row = {
            "Method": method,
            "Settings": settings,
            "Choice": "chosen" if (method, settings) in tested else "",
            "Runs": str(len(own)),
            layout.tuned_on_title: layout.score(own, layout.tuned_on),
        }
        rows.append(row)
    return rows


def cases_table(runs: list[Run], layout: Layout) -> list[Row]:
    """COGS's two kinds of case, then the lexical cases, then the structural ones."""
    methods = by_method(runs)
    baseline, *others = methods
    set_name, metric = layout.compared_on.split(".")

    def row(title: str, kind: str, part: str) -> Row:
        column = f"{set_name}.{part}.{metric}"
        cells = {"Case": title, "Kind": kind}
        for name, own in methods.items():
            cells[name] = layout.score(own, column)
        for name in others:
            cells[f"{name} less {baseline}"] = difference(methods[name], methods[baseline], column)
        return cells

    cases = {column.split(".")[2] for column in runs[0] if column.startswith(f"{set_name}.cases.")}
    if not cases:
        return []
    kinds = {"lexical": sorted(cases - set(STRUCTURAL_CASES)), "structural": STRUCTURAL_CASES}
    rows = [row(f"all {kind}", kind, f"groups.{kind}") for kind in kinds]
    for kind, names in kinds.items():
        rows += [row(case, kind, f"cases.{case}") for case in names]
    return rows
