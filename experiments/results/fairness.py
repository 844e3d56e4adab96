"""Signs that a comparison favours a method: more training, more tuning, or a baseline that was stopped too soon."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from metacomp.datamodules.datasets.set_names import rest_of, sample_of
from metacomp.experiments.config.keys import deciding_metric
from metacomp.experiments.results.analysis import Analysis
from metacomp.experiments.results.comparisons import Grid, Group, mean_cost
from metacomp.experiments.scoring.base import MetricInfo
from metacomp.experiments.store.curves import only_joint_warning
from metacomp.experiments.store.manifest import describe

SAME_BUDGET = 1.05
EDGE = 0.1
"""Of a range, at either end."""
LAST_STRETCH = 0.2


def unfairness(analysis: Analysis) -> list[str]:
    """What could account for a lead."""
    return [*_budgets(analysis), *_head_starts(analysis), *_tuning(analysis), *_still_improving(analysis)]


def doubtful_choices(analysis: Analysis) -> list[str]:
    idle = {
        each.name: only_joint_warning(each.name, [run.folder for run in each.finished]) for each in _networks(analysis)
    }
    found = []
    for grid in analysis.comparison.grids:
        # A smaller inner step would only be nearer still to Joint, so the advice on that setting is the other's.
        found += [*_ties(analysis, grid), *_edges(grid, "objective.inner_lr" if idle.get(grid.method) else None)]
    return [*found, *filter(None, idle.values())]


def _networks(analysis: Analysis) -> list[Group]:
    return [method for method in analysis.methods if method.finished and method.finished[0].result.steps]


def _budgets(analysis: Analysis) -> Iterator[str]:
    methods = _networks(analysis)
    if len(methods) < 2:
        return
    costs = {unit: [mean_cost(method, unit) or 0 for method in methods] for unit in ("examples", "passes")}
    if not all(costs["examples"]):
        yield "The cost of some runs is not known, so the methods' budgets may be unequal."
    elif all(max(values) > SAME_BUDGET * min(values) for values in costs.values()):
        names_by_cost = defaultdict(list)
        for method, examples, passes in zip(methods, *costs.values(), strict=True):
            names_by_cost[f"{examples:,.0f} examples, {passes:,.0f} passes"].append(method.name)
        listed = "; ".join(f"{', '.join(names)}: {cost}" for cost, names in names_by_cost.items())
        cure = "A study's budget makes them equal."
        if stopped := [each.name for each in methods if any(run.result.stopped_early for run in each.finished)]:
            cure = f"{', '.join(stopped)} stopped early. With a budget and no trainer.patience, all spend the same."
        yield f"The methods had unequal budgets, by what their runs spent ({listed}). {cure}"


def _head_starts(analysis: Analysis) -> Iterator[str]:
    methods = _networks(analysis)
    starts = {method.name: method.finished[0].config["trainer"].get("start_from") for method in methods}
    if len(set(starts.values())) > 1:
        listed = "; ".join(f"{name}: {path}" for name, path in starts.items() if path)
        yield f"Some methods started from other runs' weights ({listed}), and that training is not in their cost."
    for method in methods:
        checksums = [record.start_weights for run in method.finished if (record := run.folder.record())]
        if len(checksums) > 1 and checksums[0] and len(set(checksums)) == 1:
            yield f"All seeds of {method.name} started from the same weights, so their spread is too small."


def _tuning(analysis: Analysis) -> Iterator[str]:
    grids = {method.name: analysis.comparison.grid_of(method) for method in _networks(analysis)}
    tried = {name: len(grid.points) if grid else 1 for name, grid in grids.items()}
    if len(set(tried.values())) > 1:
        listed = "; ".join(f"{name}: {count}" for name, count in tried.items())
        yield (
            f"The methods had unequal tuning (settings tried: {listed}). To make it equal, give a study trials, "
            "and each method something to tune."
        )
    tuned_on_it = [name for name, grid in grids.items() if grid and grid.select_on == sample_of(analysis.set)]
    if tuned_on_it:
        rest = rest_of(analysis.set)
        cure = f"Go by the figures for {analysis.title(rest)}" if rest in analysis.sets else f"Score a set {rest} too"
        yield f"Tuning {', '.join(tuned_on_it)} used a part of {analysis.set}. {cure}."


def _still_improving(analysis: Analysis) -> Iterator[str]:
    """Whether the baseline's mean dev score ended well above all that it had before its last stretch."""
    baseline = analysis.methods[0]
    if len(analysis.methods) < 2 or baseline not in _networks(analysis):
        return
    config = baseline.finished[0].config
    monitor, name = config["evaluation"]["monitor"], deciding_metric(config)
    by_step = defaultdict(list)
    runs = [run for run in baseline.finished if not run.result.stopped_early]
    for row in (row for run in runs for row in run.folder.curves()):
        if f"{monitor}_{name}" in row:
            by_step[row["step"]].append(row[f"{monitor}_{name}"])
    scores = {step: fmean(each) for step, each in by_step.items() if len(each) == len(runs)}
    last = max(scores, default=0)
    earlier = [score for step, score in scores.items() if step <= (1 - LAST_STRETCH) * last]
    if not earlier:
        return
    metric = analysis.metrics[name]
    before = max(earlier, key=metric.merit)
    if metric.merit(scores[last] - before) > _least_gain(metric, before):
        yield (
            f"The baseline, {baseline.name}, was still improving at its last step: its {monitor} score went from "
            f"{metric.show(before)} to {metric.show(scores[last])}. "
            "A gain over it may only be faster learning. Train longer."
        )


def _least_gain(metric: MetricInfo, score: float) -> float:
    """For a share: one point, or near the top a fifth of the errors, down to a tenth of a point. Otherwise 1%."""
    if metric.scale != 100:
        return 0.01 * abs(score)
    errors = 1 - score if metric.higher_is_better else score
    return min(0.01, max(errors / 5, 0.001))


def _ties(analysis: Analysis, grid: Grid) -> Iterator[str]:
    metric = analysis.tuning_metric(grid)
    whole = [point for point in grid.points if len(point.finished) == point.expected]
    means = {point.name: fmean(point.values(grid.select_on, metric).values()) for point in whole}
    if grid.chosen in means:
        tied = [name for name, mean in means.items() if abs(mean - means[grid.chosen]) < 1e-12]
        if len(tied) > 1:
            yield (
                f"Tuning {grid.method} ended in a tie of {len(tied)} settings, so {grid.chosen} was chosen only for "
                "coming first. Add tuning seeds, or select on a harder set."
            )


def _edges(grid: Grid, passed_over: str | None) -> Iterator[str]:
    chosen: dict[str, Any] = next((each for each in grid.settings if describe(each) == grid.chosen), {})
    for key, value in chosen.items():
        if key == passed_over:
            continue
        tried = [each[key] for each in grid.settings]
        if key in grid.ranges:
            place = grid.ranges[key].place_of(value)
            is_low, is_high = place <= EDGE, place >= 1 - EDGE
        elif all(type(each) in (int, float) for each in tried) and len(set(tried)) > 1:
            is_low, is_high = value == min(tried), value == max(tried)
        else:
            continue
        if is_high or (is_low and value != 0):  # Nothing lies below 0.
            beyond = "higher" if is_high else "lower"
            yield f"{grid.method} chose {key}={value}, at the edge of its range. Try {beyond} values too."
