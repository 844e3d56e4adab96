"""The report gives one p for one comparison, and one piece of advice for one setting."""

from made_up_runs import write_run

from metacomp.experiments.config.composing import resolve
from metacomp.experiments.results import fairness
from metacomp.experiments.results.analysis import Analysis
from metacomp.experiments.results.comparisons import Grid, Group
from metacomp.experiments.results.finding import find_comparisons
from metacomp.experiments.results.values import Difference, Interval, show
from metacomp.experiments.results.verdict import verdict


def comparison_of(folder, rights):
    for objective, counts in rights.items():
        for seed, right in enumerate(counts):
            write_run(folder / f"{objective}{seed}", resolve([f"objective={objective}"]), seed, right)
    return find_comparisons([folder])[0]


def test_a_method_with_no_score_does_not_count_in_the_correction(tmp_path):
    comparison = comparison_of(tmp_path, {"supervised": [1, 2, 3], "maml": [3, 5, 7]})
    alone = verdict(Analysis(comparison, None, None, None))
    comparison.methods.append(Group("not begun", [], 0))
    assert verdict(Analysis(comparison, None, None, None)) == alone
    assert "corrected" not in alone
    assert "corrected for 2 methods" in verdict(
        Analysis(comparison_of(tmp_path, {"joint": [1, 2, 4]}), None, None, None)
    )


def test_two_seeds_are_never_called_significant(tmp_path):
    text = verdict(Analysis(comparison_of(tmp_path, {"supervised": [0, 1], "maml": [11, 12]}), None, None, None))
    assert "two seeds are too few" in text
    assert "significant" not in text


def test_an_inner_step_that_does_nothing_is_not_also_to_be_lowered(tmp_path, monkeypatch):
    comparison = comparison_of(tmp_path, {"maml": [1]})
    tried = [{"objective.inner_lr": 0.001}, {"objective.inner_lr": 0.01}]
    comparison.grids.append(Grid(comparison.methods[0].name, "dev", [], "objective.inner_lr=0.001", tried, {}))
    analysis = Analysis(comparison, None, None, None)
    [advice] = fairness.doubtful_choices(analysis)
    assert "Try lower" in advice
    monkeypatch.setattr(fairness, "only_joint_warning", lambda *_: "Try a larger one.")
    assert fairness.doubtful_choices(analysis) == ["Try a larger one."]


def test_no_zero_is_negative():
    assert (show(Difference(-0.01)), show(Interval(-0.01, 1))) == ("+0.0", "+0.0 to +1.0")
