import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from metacomp.datamodules.example import Example
from metacomp.experiments.cli import main
from metacomp.experiments.config.composing import resolve
from metacomp.experiments.report.published import published
from metacomp.experiments.report.statistics import estimate, holm, paired, welch
from metacomp.experiments.report.table import Table
from metacomp.experiments.runs.folder import RunFolder
from metacomp.experiments.runs.run import Run
from metacomp.experiments.scoring.base import PredictedSet
from metacomp.experiments.scoring.scores import score_set

SCRIPT = "<script>window.hacked=1</script>"
CASES = ["=1+1", "a_b 50% $x$", SCRIPT]
RIGHT = {"supervised": [3, 6, 4], "joint": [5, 6, 8], "maml": [9, 11, 10]}  # Of 12, for seeds 5, 6 and 7.


def write_run(path, config, seed, right, data="same"):
    """A run folder as training leaves it, with predictions that are made up."""
    folder, groups = RunFolder(path), {"lexical": CASES[:2], "structural": CASES[2:]}
    gen = [Example.from_text(f"{SCRIPT} s{i}", "a " * (i % 4) + "b =1+1 c", CASES[i % 3]) for i in range(12)]
    guesses = [e.texts()[1] if i < right else e.texts()[1].replace("b", "<b>") for i, e in enumerate(gen)]
    parts = {"gen": slice(12), "gen_dev": slice(4), "gen_rest": slice(4, 12)}
    scored = {name: score_set(PredictedSet(gen[part], guesses[part]), {}, groups) for name, part in parts.items()}
    metrics = {name: each.scores for name, each in scored.items()}
    folder.write_config(Run(config | {"seed": seed}).config)
    folder.write_scored_sets(scored)
    folder.curves_path.write_text("step,train_loss,dev_exact_match\n1,9,\n2,3,0.5\n")
    training = {
        "steps": 2,
        "parameters": 9,
        "checkpoint": None,
        "versions": {"metacomp": "0.2.0"},
        "training_seconds": 1,
        "hardware": {"device": "none"},
        "case_groups": groups,
    }
    folder.write("result.json", {"seed": seed, "metrics": metrics, "data": {"train": data}, **training})


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    for objective, counts in RIGHT.items():
        config = resolve(["experiment=cogs_transformer", f"objective={objective}"])
        for seed, right in enumerate(counts, 5):
            write_run(runs / f"{objective}{seed}", config, seed, right)
    assert main(["report", f"runs={runs}"]) == 0
    return runs / "report"


def rows(report, name):
    with (report / "tables" / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))


def test_only_a_run_with_weights_is_offered_for_prediction(cli, toy, no_figures):
    cli(*toy, "output_dir=run")
    assert "best dev score is run" in cli("report", "runs=run").out
    shutil.rmtree("run/checkpoints")
    assert "best dev score" not in cli("report", "runs=run").out


def test_statistics_against_scipy_and_students_sleep_data():
    a = dict(enumerate([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]))
    b = dict(reversed(list(enumerate([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]))))
    assert (welch(a, b), paired(a, b)) == pytest.approx((0.07939, 0.002833), rel=1e-3)
    values = list(a.values())
    mean, half = estimate(values, "ci")
    assert (mean - half, mean + half) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert estimate(values, "sd").spread == pytest.approx(stats.tstd(values))
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.3, None, 0.9]) == [pytest.approx(0.9), None, 1]


def test_a_test_that_is_not_defined_gives_no_p_value():
    assert (
        welch({1: 0, 2: 0}, {1: 1, 2: 1})
        is paired({1: 0.1, 2: 0.2}, {1: 0.2, 2: 0.3})
        is welch({1: 0}, {1: 1, 2: 2})
        is None
    )
    assert estimate([3.0], "ci") == (3.0, None)


def test_the_tables(report):
    scores = {name: np.array(counts) * 100 / 12 for name, counts in RIGHT.items()}
    results = rows(report, "results")
    assert [row["Method"] for row in results] == [f"objective={name}" for name in RIGHT]
    assert [float(row["gen"]) for row in results] == pytest.approx([each.mean() for each in scores.values()])
    assert [float(row["gen sd"]) for row in results] == pytest.approx([each.std(ddof=1) for each in scores.values()])
    assert float(results[2]["gen without Gen Dev"]) == pytest.approx(75)
    assert [row["Published (gen)"] for row in results] == ["58.6", "", "66.7"]

    maml = rows(report, "significance")[1]
    assert float(maml["p (Welch)"]) == pytest.approx(
        2 * stats.ttest_ind(scores["maml"], scores["supervised"], equal_var=False).pvalue
    )
    assert float(maml["p (paired by seed)"]) == pytest.approx(
        2 * stats.ttest_rel(scores["maml"], scores["supervised"]).pvalue
    )
    assert [row["Case"] for row in rows(report, "cases")] == ["all lexical", "all structural", "'=1+1", *CASES[1:]]
    for name in "scores", "cases", "case_distances", "curves", "lengths":
        assert [(report / "figures" / f"{name}.{kind}").read_bytes()[1:4] for kind in ("pdf", "png")] == [
            b"PDF",
            b"PNG",
        ]


def test_published_figures_need_the_papers_settings():
    assert published(Run(resolve(["experiment=scan_mcd1_lstm", "objective.inner_lr=0.01"])).config).score[:2] == (
        47.6,
        2.3,
    )
    for change in "model.hidden=96", "trainer.max_steps=10", "noise=seqmix", "objective.gradient=first_order":
        assert published(Run(resolve(["experiment=scan_mcd1_lstm", change])).config) is None


def test_text_stays_text_in_latex_markdown_and_csv():
    table = Table("t", "", "100%", ["a_b"], [[r"\input{x} & <b>|"], ["=1+1"], [-1.5]])
    assert r"\textbackslash{}input\{x\} \& \textless{}b\textgreater{}\textbar{} \\" in table.latex()
    assert r"\caption{100\%}" in table.latex()
    assert r"| \\input{x} \& \<b\>\| |" in table.markdown()
    assert table.csv().splitlines()[2:] == ["'=1+1", "-1.5"]


def test_groups_that_differ_in_seeds_or_data_are_flagged(cli, no_figures):
    slow, fast = resolve([]), resolve(["optimizer.lr=0.01"])
    for name, config, seed, data in ("a", slow, 1, "x"), ("copy", slow, 1, "x"), ("b", fast, 2, "y"):
        write_run(Path("runs", name), config, seed, 3, data)
    outcome = cli("report", "runs=runs", "baseline=optimizer.lr=0.01")
    assert all(text in outcome.err for text in ("different seeds", "different data (train)", "counted once"))
    assert "against optimizer.lr=0.01" in outcome.out
    cli("report", "runs=runs", "set=tset", fails="no set 'tset'")
    cli("report", "runs=runs/report", fails="holds no run folder")


def test_the_page_in_a_browser(report):
    from playwright.sync_api import sync_playwright

    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: requests.append(str(error)))
        page.goto((report / "index.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert page.evaluate("window.hacked") is None
        assert SCRIPT in page.inner_text("table.cases")
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5

        assert page.locator(".errors tr:visible").count() == 9 + 7 + 3
        page.fill("input", "MAML s11")
        assert page.locator(".errors tr:visible").count() == 1
        assert page.locator(".errors tr:visible mark").all_inner_texts() == ["b", "<b>"]
        assert page.inner_text("output") == "1 shown"


def test_a_difference_is_the_method_less_the_baseline(report):
    differences = {
        row["Method"]: float(row["Difference"]) for row in rows(report, "significance") if row["Set"] == "gen"
    }
    # Of 36 predictions, the baseline has 13 right, and the others 19 and 30.
    assert differences == pytest.approx({"objective=joint": 100 * 6 / 36, "objective=maml": 100 * 17 / 36})


def test_the_scores_by_case(report):
    # The baseline has the first 3, 6 and 4 examples right, and the three cases take turns.
    right = [5, 4, 4]  # Of 12 for each case.
    expected = [(right[0] + right[1]) / 24, right[2] / 12, *(count / 12 for count in right)]
    assert [float(row["objective=supervised"]) / 100 for row in rows(report, "cases")] == pytest.approx(expected)


@pytest.mark.parametrize("unfinished", ["a", "b"])
def test_of_two_folders_for_a_seed_the_finished_one_counts(cli, no_figures, unfinished):
    for name in "a", "b":
        write_run(Path("runs", name), resolve([]), 1, 3)
    Path("runs", unfinished, "result.json").unlink()
    cli("report", "runs=runs")
    assert [(row["Runs"], float(row["gen"])) for row in rows(Path("runs/report"), "results")] == [("1", 25)]


def test_a_further_metric_does_not_split_a_method(cli, no_figures):
    write_run(Path("runs/a"), resolve([]), 1, 3)
    write_run(Path("runs/b"), resolve(["evaluation.metrics=[exact_match,token_accuracy]"]), 2, 9)
    cli("report", "runs=runs")
    assert [(row["Runs"], float(row["gen"])) for row in rows(Path("runs/report"), "results")] == [("2", 50)]


@pytest.mark.parametrize(("metric", "best"), [("exact_match", "seed1"), ("loss", "seed2")])
def test_the_run_offered_for_prediction_has_the_best_dev_score(cli, toy, no_figures, metric, best):
    for seed, dev in enumerate([0.5, 0.9, 0.1]):
        cli(*toy, "trainer.max_steps=1", f"evaluation.metrics=[{metric}]", f"seed={seed}", f"output_dir=s/seed{seed}")
        folder = RunFolder(Path(f"s/seed{seed}"))
        record = folder.result()
        record["metrics"]["dev"][metric], record["metrics"]["test"][metric] = dev, 1 - dev
        folder.write("result.json", record)
    assert f"best dev score is s/{best}" in cli("report", "runs=s").out
