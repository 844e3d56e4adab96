import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from made_up_runs import CASES, RIGHT, SCRIPT, rows, write_run
from matplotlib.figure import Figure
from scipy import stats
from support import ROOT

from metacomp.core.files import write_json
from metacomp.experiments.cli import main
from metacomp.experiments.config.composing import resolve
from metacomp.experiments.report.figures.curves import curve_plots
from metacomp.experiments.report.figures.scores import plots
from metacomp.experiments.report.figures.style import Plot, style_with_fonts
from metacomp.experiments.report.tables.table import Table
from metacomp.experiments.results.analysis import Analysis
from metacomp.experiments.results.finding import find_comparisons
from metacomp.experiments.results.published import published
from metacomp.experiments.results.statistics import estimate, holm, paired, welch
from metacomp.experiments.run.plan import Run
from metacomp.experiments.store.folder import RunFolder

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    for objective, counts in RIGHT.items():
        config = resolve(["experiment=cogs_transformer", f"objective={objective}"])
        for seed, right in enumerate(counts, 5):
            write_run(runs / f"{objective}{seed}", config, seed, right)
    assert main(["report", f"runs={runs}"]) == 0
    return runs / "report"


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
    assert r"\textbf{1.0}" in Table("t", "", "", ["a", "b"], [["x", 1.0]], best={(0, 1)}).latex()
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


def test_a_methods_unfinished_seeds_share_one_warning(cli, no_figures):
    for seed in 1, 2, 3:
        write_run(Path("runs", str(seed)), resolve([]), seed, 3)
    for seed in 2, 3:
        Path("runs", str(seed), "result.json").unlink()
    assert "seeds 2, 3 are not finished" in cli("report", "runs=runs").err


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
        record = json.loads(folder.result_path.read_bytes())
        record["metrics"]["dev"][metric], record["metrics"]["test"][metric] = dev, 1 - dev
        write_json(folder.result_path, record)
    assert f"best dev score is s/{best}" in cli("report", "runs=s").out


def test_the_verdict_and_the_new_columns(report):
    scores = {name: np.array(counts) * 100 / 12 for name, counts in RIGHT.items()}
    maml = rows(report, "significance")[1]
    ends = stats.ttest_ind(scores["maml"], scores["supervised"], equal_var=False).confidence_interval()
    assert (float(maml["95% interval low"]), float(maml["95% interval high"])) == pytest.approx(tuple(ends))
    assert float(maml["Bootstrap interval low"]) < 100 * 17 / 36 < float(maml["Bootstrap interval high"])
    pairs = {(row["Method"], row["Against"]): float(row["Difference"]) for row in rows(report, "pairs")}
    assert pairs["objective=maml", "objective=joint"] == pytest.approx(100 * 11 / 36)
    assert float(rows(report, "cases")[2]["objective=maml less objective=supervised"]) == pytest.approx(
        100 * (11 - 5) / 12
    )
    costs = [(row["Examples"], row["Passes"]) for row in rows(report, "costs")]
    assert costs == [("256", "768"), ("512", "1536"), ("512", "3072")]  # Two steps of 128.

    page = html.unescape((report / "index.html").read_text())
    assert "objective=maml leads on gen with 83.3%" in page
    assert "objective=supervised, is 47.2, which is significant" in page
    assert "objective=joint, is 30.6, which is not significant" in page
    assert "unequal budgets" in page


def test_all_tables_and_figures_of_two_reports_compile_into_one_document(report, cli, no_figures):
    if not shutil.which("pdflatex") and not os.environ.get("CI"):
        pytest.skip("needs pdflatex on the PATH")
    cli("report", f"runs={ROOT / 'tests/stored/v1/study'}", "output_dir=other")
    tables = [*report.glob("tables/*.tex"), *Path("other").glob("tables/*.tex")]
    figures = list(report.glob("figures/*.pdf"))
    assert (len(tables), len(figures)) == (8, 6)
    body = [rf"\input{{{path}}}\clearpage" for path in tables] + [
        rf"\noindent\includegraphics[width=\linewidth]{{{path}}}\par" for path in figures
    ]
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    Path("all.tex").write_text("\n".join([start, *body, r"\end{document}"]))
    compiled = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"], capture_output=True
    )
    assert compiled.returncode == 0, compiled.stdout.decode(errors="replace")[-2_000:]
    assert not re.findall(rb"Overfull .hbox|Float too large", compiled.stdout)
    labels = re.findall(r"\\newlabel\{(.*?)\}", Path("all.aux").read_text())
    assert len(set(labels)) == len(tables)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def unfold(page):
    page.evaluate("document.querySelectorAll('body > details, section details').forEach(fold => fold.open = true)")


def test_the_page_is_whole_and_keeps_text_as_text(report, browser):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: requests.append(str(error)))
    page.goto((report / "index.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    unfold(page)
    assert page.evaluate("window.hacked") is None
    assert SCRIPT in page.inner_text("table.cases")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
    links = page.evaluate("[...document.links].map(a => a.getAttribute('href'))")
    assert all(page.locator(link).count() == 1 for link in links if link.startswith("#"))
    linked = {report / link for link in links if not link.startswith("#")}
    assert linked == {*report.glob("tables/*"), *report.glob("figures/*.pdf")}
    assert page.locator("table.results .best.deciding").all_inner_texts() == ["83.3 ± 8.3"]

    for falling in True, False:
        page.click("table.cases th:last-child button")
        shown = [float(text) for text in page.locator("table.cases td:last-child").all_text_contents()]
        assert shown == sorted(shown, reverse=falling) != sorted(shown, reverse=not falling)


def test_searching_the_errors(report, browser):
    page = browser.new_page()
    page.goto((report / "index.html").as_uri())

    def found(query):
        page.fill("input", query)
        count = page.locator(".errors li:visible").count()
        assert page.inner_text("output") == f"{count} shown"
        return count

    assert [found(query) for query in ("", "s1", "S11", '"b =1+1"', '"=1+1 b"', "=1+1 b")] == [19, 6, 3, 19, 0, 19]
    assert found("S11") == page.evaluate("CSS.highlights.get('found').size")
    page.select_option("[name=field]", "prediction")
    assert [found("s1"), found("<b>")] == [0, 19]
    page.select_option("[name=field]", "")
    page.select_option("[name=method]", "objective=maml")
    assert found("s11") == 1
    assert page.locator(".errors li:visible mark").all_inner_texts() == ["b", "<b>"]

    page.goto((report / "figures/scores.png").as_uri())
    page.go_back()
    page.wait_for_function("document.querySelector('output').value === '1 shown'")
    assert (page.input_value("input"), page.locator(".errors li:visible").count()) == ("s11", 1)


def test_the_page_on_a_phone_in_the_dark(report, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800}, color_scheme="dark")
    page.goto((report / "index.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(22, 22, 22)"
    name = page.locator("table.significance td").first
    before = name.bounding_box()["x"]
    scroll = "table => { table.parentElement.scrollLeft = 300; return table.parentElement.scrollLeft }"
    assert page.locator("table.significance").evaluate(scroll) == 300
    assert name.bounding_box()["x"] == before
    label, texts = (each.bounding_box() for each in page.locator(".errors li").first.locator("> div").all())
    assert texts["y"] >= label["y"] + label["height"]


def test_no_axis_shows_a_negative_accuracy_and_a_missing_glyph_is_named(cli, monkeypatch):
    write_run(Path("runs/a"), resolve([]), 1, 0)
    figures = plots(Analysis(find_comparisons([Path("runs")])[0], None, None, None))
    axes = [axes for plot in figures for axes in plot.figure.axes]
    of_accuracy = [axis for each in axes for axis in (each.xaxis, each.yaxis) if "(%)" in axis.get_label_text()]
    assert len(of_accuracy) == 6
    for axis in of_accuracy:
        low, high = axis.get_view_interval()
        assert min(tick for tick in axis.get_majorticklocs() if low <= tick <= high) >= 0

    def labelled_in_chinese(analysis):
        figure = Figure()
        figure.suptitle("跳")
        return [Plot("scores", "", figure)]

    monkeypatch.setattr("metacomp.experiments.report.figures.saving.plots", labelled_in_chinese)
    monkeypatch.setattr("metacomp.experiments.report.figures.style.CJK_FONTS", ())
    assert "characters of the labels (跳)" in cli("report", "runs=runs").err


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """Fifteen methods with long names, and a second comparison."""
    runs = tmp_path_factory.mktemp("runs")
    for number in range(15):
        config = resolve(["dataset=cogs", f"optimizer.lr={number + 1}e-4", f"optimizer.warmup_steps={number}000"])
        for seed in 5, 6:
            write_run(runs / f"{number}-{seed}", config, seed, (number + seed) % 12)
    write_run(runs / "other", resolve(["dataset=cogs_2020"]), 5, 3, "other")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("metacomp.experiments.report.figures.saving.plots", lambda analysis: [])
        assert main(["report", f"runs={runs}"]) == 0
    return runs / "report"


@pytest.mark.parametrize("width", [360, 390, 1280])
def test_no_number_is_partly_hidden_and_the_page_opens_short(crowded, browser, width):
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto((crowded / "index.html").as_uri())
    assert page.evaluate("document.documentElement.scrollHeight") < 3_000
    page.click(".verdicts a")
    page.wait_for_selector("table.results")
    unfold(page)
    partly_hidden = """async offset => {
        const boxes = [...document.querySelectorAll(".scroll")];
        for (const box of boxes) box.scrollLeft = offset;
        for (const _ of "abc") await new Promise(requestAnimationFrame);
        return boxes.flatMap(box => [...box.querySelectorAll("td.number > span")].filter(number => {
            const { left, right } = number.getBoundingClientRect(), last = box.getBoundingClientRect().right;
            const first = number.closest("tr").cells[0].getBoundingClientRect().right;
            return getComputedStyle(number).visibility === "visible" && (left < first || right > last);
        })).length;
    }"""
    assert [page.evaluate(partly_hidden, offset) for offset in (0, 37, 250, 9_999)] == [0] * 4
    assert page.locator("table.results td.number > span:visible").count() >= 15
    never_shown = """() => [...document.querySelectorAll(".scroll th.number")].filter(head =>
        head.offsetWidth + head.parentElement.cells[0].offsetWidth > head.closest(".scroll").clientWidth).length"""
    assert page.evaluate(never_shown) == 0
    assert page.locator(".more:visible").count() > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_wide_and_long_tables_fit_the_paper_at_a_readable_size(crowded, tmp_path):
    if not shutil.which("pdflatex") and not os.environ.get("CI"):
        pytest.skip("needs pdflatex on the PATH")
    body = "".join(rf"\input{{{path}}}\clearpage" for path in crowded.glob("tables/*.tex"))
    (tmp_path / "all.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    compiled = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"], capture_output=True, cwd=tmp_path
    )
    assert compiled.returncode == 0
    assert not re.findall(rb"Overfull .hbox.*|Float too large.*", compiled.stdout)


def test_a_legend_of_many_methods_covers_nothing(crowded):
    analysis = Analysis(find_comparisons([crowded.parent])[0], None, None, None)
    with matplotlib.rc_context(style_with_fonts()):
        [curves, _] = curve_plots(analysis)
        curves.figure.draw_without_rendering()
    [legend] = curves.figure.legends
    assert len({line.get_color() for line in legend.legend_handles}) == 15
    for axes in curves.figure.axes:
        assert not legend.get_window_extent().overlaps(axes.get_window_extent())
        assert axes.get_window_extent().height > 1.5 * curves.figure.dpi
        low, high = axes.get_ylim()
        assert sum(low <= tick <= high for tick in axes.get_yticks()) > 1
