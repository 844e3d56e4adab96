"""The study files in `benchmarks/results`, the runs kept beside them and the manual's scores all agree."""

import json
import re
from statistics import fmean, stdev

import pytest
from support import ROOT

from metacomp.experiments.report.analysis import Analysis
from metacomp.experiments.report.runs import find_comparisons
from metacomp.experiments.study.protocol import Study
from metacomp.experiments.study.spec import load_spec

RESULTS = ROOT / "benchmarks" / "results"
README = (ROOT / "README.md").read_text(encoding="utf-8")
SECTIONS = {
    command[1]: section
    for section in (ROOT / "docs" / "results.md").read_text(encoding="utf-8").split("\n## ")
    if (command := re.search(r"study=benchmarks/results/(\w+)\.yaml", section))
}


def reported(name):
    """Each of the report's tables, as a dict for each row."""
    [comparison] = find_comparisons([RESULTS / name])
    tables = {table.name: table.plain() for table in Analysis(comparison, None, None, None).tables()}
    return {name: [dict(zip(header, row, strict=True)) for row in rows] for name, (header, *rows) in tables.items()}


def headline_set(tables):
    return tables["significance"][0]["Set"]


def documented(text, first_title):
    [table] = [block for block in text.split("\n\n") if block.startswith(f"| {first_title} |")]
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_the_manual_has_a_section_for_each_finished_study():
    kept = find_comparisons([path.parent for path in RESULTS.glob("*/study.json")])
    assert set(SECTIONS) == {comparison.name for comparison in kept if comparison.complete} != set()


@pytest.mark.parametrize("name", SECTIONS)
def test_a_study_file_still_means_the_runs_that_are_kept(name):
    study = Study(load_spec(str(RESULTS / f"{name}.yaml"), {}), RESULTS / name)
    meant = study.tuning_runs() + [config for entry in study.entries for config in study.choice(entry).testing]
    kept = {str(path.parent) for path in (RESULTS / name).rglob("result.json")}
    assert kept == {config["output_dir"] for config in meant}


@pytest.mark.parametrize("name", SECTIONS)
def test_the_manual_gives_the_scores_of_the_report(name):
    tables = reported(name)
    tests = {row["Method"]: row for row in tables["significance"] if row["Set"] == headline_set(tables)}
    for shown, scores in zip(documented(SECTIONS[name], "Method"), tables["results"], strict=True):
        expected = scores | tests.get(scores["Method"], {})
        wanted = {title for title, cell in expected.items() if cell != "n/a"} - {"Runs", "Set", "Pairs"}
        assert {title: shown.get(title) for title in wanted} == {title: expected[title] for title in wanted}
    if "cases" in tables:
        assert documented(SECTIONS[name], "Case") == tables["cases"]
    if "tuning" in tables:
        grid = [[cell for title, cell in row.items() if title != "Runs"] for row in tables["tuning"]]
        assert [list(row.values()) for row in documented(SECTIONS[name], "Tuned")] == grid


@pytest.mark.parametrize("name", SECTIONS)
def test_the_manual_gives_the_time_of_the_runs(name):
    seconds = sum(json.loads(path.read_bytes())["training_seconds"] for path in (RESULTS / name).rglob("result.json"))
    assert re.search(r";\s(\d+) minutes\.", SECTIONS[name])[1] == f"{seconds / 60:.0f}"


def test_the_readme_repeats_the_test_scores():
    rows = documented(README, "Task and model")
    for row, name in zip(rows, SECTIONS, strict=True):
        tables = reported(name)
        scores = {each["Method"]: each[headline_set(tables)] for each in tables["results"]}
        others = re.findall(r"([A-Z][\w-]+(?: \+ [\w-]+)?)(?:, untuned,)? (\d+\.\d(?: ± \d+\.\d)?)", row["Others"])
        assert {"Supervised": row["Supervised"], **dict(others)} == scores
        assert {row["Seeds"]} == {each["Runs"] for each in tables["results"]}


def probes(pattern, scored_on):
    """The scores of some runs outside the studies, and their minutes together."""
    results = [json.loads(path.read_bytes()) for path in sorted(RESULTS.glob(f"{pattern}/result.json"))]
    minutes = sum(result["training_seconds"] for result in results) / 60
    return [100 * result["metrics"][scored_on]["exact_match"] for result in results], f"{minutes:.0f}"


def test_the_manual_and_readme_give_the_scores_of_the_cogs_probes():
    rows = documented(SECTIONS["cogs_small"], "Run")
    for row, name in zip(rows, ["longer", "larger_step"], strict=True):
        scores, minutes = probes(f"cogs_probes/{name}_seed*", "gen")
        each = ", ".join(f"{score:.1f}" for score in scores)
        assert list(row.values())[1:] == [f"{fmean(scores):.1f} ± {stdev(scores):.1f}", each, minutes]
    assert f"twice the steps: {rows[0]['gen']})" in README


def test_the_manual_and_readme_give_the_scores_of_the_jump_probes():
    rows = documented(SECTIONS["jump"], "Run")
    for row, name in zip(rows, ["small_regularised", "paper_model", "paper_model_plain"], strict=True):
        ([dev], minutes), ([test], _) = (probes(f"jump_probes/{name}", scored_on) for scored_on in ("dev", "test"))
        assert list(row.values())[1:] == [f"{dev:.1f}", f"{test:.1f}", minutes]
    assert f"{rows[1]['test']} with it, {rows[2]['test']} without" in README
