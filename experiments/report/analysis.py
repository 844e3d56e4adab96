"""One comparison, seen through one evaluation set and one metric."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import fmean

from metacomp.core.errors import MetacompError, suggestion
from metacomp.datamodules.datasets.set_names import main_set, rest_of, sample_of, set_title
from metacomp.datamodules.example import Example
from metacomp.experiments.config.composing import deciding_metric
from metacomp.experiments.report.caveats import differing_code
from metacomp.experiments.report.options import Spread
from metacomp.experiments.report.published import published
from metacomp.experiments.report.runs import Comparison, Grid, Group, StoredRun
from metacomp.experiments.report.statistics import SPREADS, estimate, holm, paired, welch
from metacomp.experiments.report.table import Cell, Difference, PValue, Score, Table
from metacomp.experiments.scoring.base import metric_infos
from metacomp.experiments.scoring.metrics import ExactMatch
from metacomp.experiments.scoring.scores import EXACT_MATCH, SUBSET_TITLES


class Analysis:
    def __init__(self, comparison: Comparison, on: str | None, metric: str | None, spread: Spread | None) -> None:
        self.comparison, self.methods = comparison, comparison.methods
        all_runs = [run for group in comparison.groups for run in group.finished]
        runs = comparison.finished or all_runs
        self.config = runs[0].config if runs else {}
        self.sets = {name: scores for run in runs for name, scores in run.result["metrics"].items()}
        """Each set that was scored, with one run's scores on it."""
        self.metrics = {EXACT_MATCH: ExactMatch().info()}
        for run in reversed(all_runs):
            self.metrics |= metric_infos(run.result)

        if on and self.sets and on not in self.sets:
            raise MetacompError(f"{comparison.name} has no set '{on}'. {suggestion(on, self.sets)}")
        self.set = on or main_set(self.sets)
        self.deciding_metric = deciding_metric(self.config) if runs else EXACT_MATCH
        self.metric = metric or self.deciding_metric
        if self.metric not in self.metrics:
            raise MetacompError(f"{comparison.name} has no finished run to score by '{self.metric}'. Finish one.")
        self.spread: Spread = spread or (runs[0].result["spread"] if runs else "ci")

    def scores(self, group: Group, name: str, *within: str, metric: str | None = None) -> dict[int, float]:
        """By seed, on the scale that tables show. `within` leads to a case or a group of cases."""
        metric = metric or (self.case_metric if within else self.metric)
        return {seed: value * self.metrics[metric].scale for seed, value in group.values(name, *within, metric).items()}

    def unit(self, metric: str | None = None) -> str:
        return self.metrics[metric or self.metric].unit

    def tuning_metric(self, grid: Grid) -> str:
        """The metric that chose among a grid's points."""
        runs = [run for point in grid.points for run in point.finished]
        return deciding_metric(runs[0].config) if runs else self.deciding_metric

    @property
    def task(self) -> str:
        """What the captions call the data."""
        dataset = self.config.get("dataset", {}).get("name", "files")
        return self.comparison.name if dataset == "files" else dataset

    @cached_property
    def cases(self) -> dict[str, str]:
        """Each case of the set with its kind, or with "" if the dataset has no kinds. Sorted by kind."""
        runs = self.comparison.finished
        groups = runs[0].result["case_groups"] if runs else {}
        kinds = {case: kind for kind, cases in groups.items() for case in cases}
        cases = self.sets.get(self.set, {}).get("cases", {})
        return {case: kinds.get(case, "") for case in sorted(cases, key=lambda case: (kinds.get(case, ""), case))}

    @cached_property
    def case_metric(self) -> str:
        """The report's metric if it is given by case, and otherwise exact match."""
        cases = self.sets.get(self.set, {}).get("cases", {})
        return self.metric if all(self.metric in scores for scores in cases.values()) else EXACT_MATCH

    @cached_property
    def judge(self) -> str:
        """The metric that says which predictions are right: the report's, if it can."""
        if self.metric == EXACT_MATCH:
            return EXACT_MATCH
        judges = {run.scored_set(self.set).judge(self.metric) for run in self.comparison.finished}
        return self.metric if judges == {self.metric} else EXACT_MATCH

    def judged(self, run: StoredRun) -> list[tuple[Example, str, bool]]:
        """Each example of the set with a run's prediction, and whether that is right."""
        return run.scored_set(self.set).judged(self.judge)

    def tables(self) -> Iterator[Table]:
        yield self._results()
        if len(self.methods) > 1:
            yield self._significance()
        if subsets := self._subsets():
            yield subsets
        if self.cases:
            yield self._cases()
        if self.comparison.grids:
            yield self._tuning()

    def _score(self, group: Group, name: str, *within: str, metric: str) -> Score | None:
        summary = estimate(self.scores(group, name, *within, metric=metric).values(), self.spread)
        return Score(*summary, self.metrics[metric].decimals) if summary else None

    def _title(self, name: str) -> str:
        return set_title(name, self.sets)

    def _caption(self, metric: str, of: str = "", groups: Sequence[Group] = ()) -> str:
        caption = f"{self.unit(metric)}{of} for {self.task}: the mean over seeds"
        if any(len(group.finished) > 1 for group in groups or self.methods):
            caption += f", ± the {SPREADS[self.spread]}"
        if not self.comparison.complete:
            caption += ". A run that failed or is not finished is missing from its mean"
        return f"{caption}.{self._remarks(metric)}"

    def _remarks(self, metric: str) -> str:
        """What must go wherever a table is pasted."""
        remarks = "" if self.metrics[metric].higher_is_better else " Lower is better."
        if modules := differing_code(self.comparison):
            remarks += f" The runs were made by different code: they differ in {', '.join(modules)}."
        return remarks

    def _results(self) -> Table:
        samples = [sample_of(name) for name in self.sets if rest_of(name) in self.sets]  # The rest tells more.
        sets = [name for name in self.sets if name == self.set or name not in samples]
        others = [name for name in self.config.get("metric", {}) if name != self.metric and name in self.metrics]
        header = ["Method", "Runs", *map(self._title, sets)]
        header += [f"{self.set} {self.metrics[name].title}" for name in others]
        rows: list[list[Cell]] = [
            [
                method.name,
                _count(method),
                *(self._score(method, name, metric=self.metric) for name in sets),
                *(self._score(method, self.set, metric=name) for name in others),
            ]
            for method in self.methods
        ]
        caption = self._caption(self.metric)
        figures = [published(method.finished[0].config) if method.finished else None for method in self.methods]
        first = next(filter(None, figures), None)
        if first and self.metric == EXACT_MATCH:
            header.append(f"Published ({first.set})")
            rows = [[*row, figure.score if figure else None] for row, figure in zip(rows, figures, strict=True)]
            caption += f" Published: Conklin et al. 2021, ± the {SPREADS[first.spread]}."
        return Table("results", "Results", caption, header, rows)

    def _significance(self) -> Table:
        baseline, *methods = self.methods
        rows: list[list[Cell]] = []
        for name in self.set, rest_of(self.set):
            if name == self.set or name in self.sets:
                rows += self._tests(name, baseline, methods)
        caption = f"{self.unit()} for {self.task}, against {baseline.name}: two-sided t-tests"
        if len(methods) > 1:
            caption += f", with Holm's correction for {len(methods)} methods"
        header = ["Method", "Set", "Difference", "p (Welch)", "p (paired by seed)", "Pairs"]
        return Table("significance", "Significance", f"{caption}.{self._remarks(self.metric)}", header, rows, left=2)

    def _tests(self, name: str, baseline: Group, methods: Sequence[Group]) -> Iterator[list[Cell]]:
        base = self.scores(baseline, name)
        others = [self.scores(method, name) for method in methods]
        by_welch = holm([welch(scores, base) for scores in others])
        by_pairs = holm([paired(scores, base) for scores in others])
        for method, scores, *p_values in zip(methods, others, by_welch, by_pairs, strict=True):
            difference = None
            if scores and base:
                difference = Difference(
                    fmean(scores.values()) - fmean(base.values()), self.metrics[self.metric].decimals
                )
            shown = [None if p is None else PValue(p) for p in p_values]
            yield [method.name, self._title(name), difference, *shown, len(scores.keys() & base.keys())]

    def _subsets(self) -> Table | None:
        """The sources that a parser took, and those that an augmenter made or did not make."""
        rows: list[list[Cell]] = []
        metric = self.metric
        if not any(
            method.values(self.set, "subsets", each, metric) for method in self.methods for each in SUBSET_TITLES
        ):
            metric = EXACT_MATCH
        for method in self.methods:
            totals = method.values(self.set, "examples")
            for subset, title in SUBSET_TITLES.items():
                if sizes := method.values(self.set, "subsets", subset, "examples"):
                    share = fmean(100 * size / totals[seed] for seed, size in sizes.items())
                    rows.append(
                        [method.name, title, share, self._score(method, self.set, "subsets", subset, metric=metric)]
                    )
        header = ["Method", "Sources", f"Share of {self.set} (%)", self.metrics[metric].unit]
        caption = self._caption(metric, f" on parts of {self.set}")
        return Table("subsets", "Parsed and augmented sources", caption, header, rows, left=2) if rows else None

    def _cases(self) -> Table:
        has_kinds = any(self.cases.values())

        def row(label: str, kind: str, *within: str) -> list[Cell]:
            scores = [self._score(method, self.set, *within, metric=self.case_metric) for method in self.methods]
            return [label, kind, *scores] if has_kinds else [label, *scores]

        rows = [row(f"all {kind}", kind, "groups", kind) for kind in self.sets[self.set].get("groups", {})]
        rows += [row(case or "(no case)", kind, "cases", case) for case, kind in self.cases.items()]
        labels = ["Case", "Kind"] if has_kinds else ["Case"]
        header = [*labels, *(method.name for method in self.methods)]
        return Table("cases", "By case", self._caption(self.case_metric, f" on {self.set}"), header, rows, len(labels))

    def _tuning(self) -> Table:
        rows: list[list[Cell]] = [
            [
                grid.method,
                point.name,
                "chosen" if point.name == grid.chosen else "",
                _count(point),
                self._score(point, grid.select_on, metric=self.tuning_metric(grid)),
            ]
            for grid in self.comparison.grids
            for point in grid.points
        ]
        first = self.comparison.grids[0]
        caption = self._caption(self.tuning_metric(first), " of the tuning runs", first.points)
        for grid in self.comparison.grids:
            if self.tuning_metric(grid) != self.tuning_metric(first):
                caption += f" {grid.method} is tuned by {self.unit(self.tuning_metric(grid))}."
        caption += " Of equal means, the first is chosen."
        header = ["Method", "Settings", "Choice", "Runs", self._title(first.select_on)]
        return Table("tuning", "Tuning", caption, header, rows, left=3)


def _count(group: Group) -> Cell:
    return group.expected if len(group.finished) == group.expected else f"{len(group.finished)} of {group.expected}"
