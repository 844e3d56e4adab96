"""One comparison, seen through one evaluation set and one metric."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import fmean

from metacomp.core.errors import MetacompError, suggestion
from metacomp.datamodules.example import may_select_on
from metacomp.experiments.report.published import published
from metacomp.experiments.report.runs import Comparison, Group
from metacomp.experiments.report.statistics import SPREADS, Estimate, Spread, estimate, holm, paired, welch
from metacomp.experiments.report.table import Cell, Difference, PValue, Table
from metacomp.experiments.runs.display import METRICS

SET_TITLES = {"gen_dev": "Gen Dev", "gen_rest": "gen without Gen Dev"}


class Analysis:
    def __init__(self, comparison: Comparison, on: str | None, metric: str | None, spread: Spread | None) -> None:
        self.comparison, self.methods = comparison, comparison.methods
        groups = [*self.methods, *(point for grid in comparison.grids for point in grid.points)]
        runs = [run for method in self.methods for run in method.finished] or [r for g in groups for r in g.finished]
        self.scored = {name: values for run in runs if run.result for name, values in run.result["metrics"].items()}
        self.config = runs[0].config if runs else {}
        if on and self.scored and on not in self.scored:
            raise MetacompError(f"{comparison.name} has no set '{on}'. {suggestion(on, self.scored)}")
        preferred = [name for name in ("gen", "test") if name in self.scored]
        self.set = on or [*preferred, *sorted(self.scored, key=may_select_on), "test"][0]
        self.chosen_by = self.config["evaluation"]["metrics"][0] if runs else "exact_match"
        self.metric = metric or self.chosen_by
        if self.metric not in (known := [name for name in METRICS if name in self.scored.get(self.set, METRICS)]):
            raise MetacompError(f"{comparison.name} has no metric '{self.metric}'. {suggestion(self.metric, known)}")
        self.spread: Spread = spread or ("sd" if "gen_dev" in self.scored else "ci")

    def scores(self, group: Group, name: str, *within: str, metric: str | None = None) -> dict[int, float]:
        """By seed, from 0 to 100. Cases have exact match only."""
        metric = metric or ("exact_match" if within else self.metric)
        return {seed: value * METRICS[metric][1] for seed, value in group.values(name, *within, metric).items()}

    def unit(self, metric: str | None = None) -> str:
        title, scale = METRICS[metric or self.metric]
        return title + " (%)" * (scale == 100)

    @property
    def task(self) -> str:
        """What the captions call the data."""
        dataset = self.config.get("dataset", {}).get("name", "files")
        return self.comparison.name if dataset == "files" else dataset

    @cached_property
    def cases(self) -> dict[str, str]:
        """Each case of the set, with its kind where the dataset has kinds."""
        finished = [run for method in self.methods for run in method.finished]
        kinds = (finished[0].result or {}).get("case_groups", {}) if finished else {}
        cases = {
            case: next((k for k in kinds if case in kinds[k]), "")
            for case in self.scored.get(self.set, {}).get("cases", {})
        }
        return dict(sorted(cases.items(), key=lambda item: item[::-1]))

    def tables(self) -> Iterator[Table]:
        yield self._results()
        if len(self.methods) > 1:
            yield self._significance()
        if self.cases:
            yield self._cases()
        if self.comparison.grids:
            yield self._tuning()

    def _estimate(self, group: Group, name: str, *within: str, metric: str | None = None) -> Estimate | None:
        return estimate(self.scores(group, name, *within, metric=metric).values(), self.spread)

    def _caption(self, subject: str, groups: Sequence[Group] = ()) -> str:
        short = " A run that failed or is not finished is missing from its mean." * (not self.comparison.complete)
        spread = f", ± the {SPREADS[self.spread]}" * any(len(group.finished) > 1 for group in groups or self.methods)
        return f"{subject} for {self.task}: the mean over seeds{spread}.{short}"

    def _results(self) -> Table:
        sets = [name for name in self.scored if name != "gen_dev" or name == self.set]
        others = [
            name
            for name in METRICS
            if name in self.config.get("evaluation", {}).get("metrics", []) and name != self.metric
        ]
        header = [
            "Method",
            "Runs",
            *(SET_TITLES.get(name, name) for name in sets),
            *(f"{self.set} {METRICS[m][0]}" for m in others),
        ]
        rows: list[list[Cell]] = [
            [
                method.name,
                _count(method),
                *(self._estimate(method, name) for name in sets),
                *(self._estimate(method, self.set, metric=name) for name in others),
            ]
            for method in self.methods
        ]
        caption = self._caption(self.unit())
        figures = [published(method.finished[0].config) if method.finished else None for method in self.methods]
        if any(figures) and self.metric == "exact_match":
            cogs = self.config["dataset"]["name"].startswith("cogs")
            header.append(f"Published ({'gen' if cogs else 'test'})")
            rows = [[*row, figure] for row, figure in zip(rows, figures, strict=True)]
            caption += f" Published: Conklin et al. 2021, ± the {SPREADS['sd' if cogs else 'ci']}."
        return Table("results", "Results", caption, header, rows)

    def _significance(self) -> Table:
        (baseline, *methods), rows = self.methods, []
        for name in [self.set, *["gen_rest"] * (self.set == "gen" and "gen_rest" in self.scored)]:
            base, others = self.scores(baseline, name), [self.scores(method, name) for method in methods]
            tests = [holm([test(scores, base) for scores in others]) for test in (welch, paired)]
            for method, scores, *p_values in zip(methods, others, *tests, strict=True):
                difference = Difference(fmean(scores.values()) - fmean(base.values())) if scores and base else None
                shown = [p if p is None else PValue(p) for p in p_values]
                rows.append(
                    [method.name, SET_TITLES.get(name, name), difference, *shown, len(scores.keys() & base.keys())]
                )
        correction = f", with Holm's correction for {len(methods)} methods" * (len(methods) > 1)
        caption = f"{self.unit()} for {self.task}, against {baseline.name}: two-sided t-tests{correction}."
        header = ["Method", "Set", "Difference", "p (Welch)", "p (paired by seed)", "Pairs"]
        return Table("significance", "Significance", caption, header, rows, left=2)

    def _cases(self) -> Table:
        def row(label: str, kind: str, *within: str) -> list[Cell]:
            return [label, kind, *(self._estimate(method, self.set, *within) for method in self.methods)]

        rows = [row(f"all {kind}", kind, "groups", kind) for kind in self.scored[self.set].get("groups", {})]
        rows += [row(case or "(no case)", kind, "cases", case) for case, kind in self.cases.items()]
        header = ["Case", "Kind", *(method.name for method in self.methods)]
        if not (kinds := any(self.cases.values())):
            header, rows = [header[0], *header[2:]], [[each[0], *each[2:]] for each in rows]
        return Table("cases", "By case", self._caption(f"Exact match (%) on {self.set}"), header, rows, left=1 + kinds)

    def _tuning(self) -> Table:
        rows: list[list[Cell]] = [
            [
                grid.method,
                point.name,
                "chosen" if point.name == grid.chosen else "",
                _count(point),
                self._estimate(point, grid.select_on, metric=self.chosen_by),
            ]
            for grid in self.comparison.grids
            for point in grid.points
        ]
        name = self.comparison.grids[0].select_on
        caption = self._caption(f"{self.unit(self.chosen_by)} of the tuning runs", self.comparison.grids[0].points)
        caption += " Of equal means, the first is chosen."
        return Table(
            "tuning",
            "Tuning",
            caption,
            ["Method", "Settings", "Choice", "Runs", SET_TITLES.get(name, name)],
            rows,
            left=3,
        )


def _count(group: Group) -> Cell:
    return group.expected if len(group.finished) == group.expected else f"{len(group.finished)} of {group.expected}"
