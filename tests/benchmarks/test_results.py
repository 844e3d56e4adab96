"""The study files in `benchmarks/results`, the runs kept beside them and the docs' tables all agree."""

import json
import re
import shutil
from statistics import fmean

import pytest
import tables
from support import ROOT

from metacomp.core.errors import MetacompError
from metacomp.experiments.study.protocol import Study
from metacomp.experiments.study.spec import load_spec

RESULTS = ROOT / "benchmarks" / "results"
MANUAL = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
STUDY_FILES = [path.stem for path in RESULTS.glob("*.yaml")]
FINISHED = re.findall(r"<!-- table: (\w+) results -->", MANUAL)


def mean_scores(study, on):
    """Each method's mean over its test runs, by their folder name without the seed."""
    methods = tables.read_probes(study / "test")
    return {name: fmean(tables.exact_matches(results, on)) for name, results in methods.items()}


def marked(name):
    return f"<!-- table: {name} -->\n<!-- end -->\n"


@pytest.mark.parametrize("page", tables.pages(), ids=lambda page: str(page.relative_to(ROOT)))
def test_the_committed_tables_are_the_generated_ones(page):
    text = page.read_text(encoding="utf-8")
    assert text == tables.regenerate(text), "Run `make tables`."


def test_a_changed_number_in_a_page_is_caught_and_put_right(tmp_path, monkeypatch):
    right = tables.regenerate(f"Before 1.0.\n\n{marked('jump results')}\nAfter.\n")
    wrong = right.replace(" ± ", "1 ± ", 1)
    assert wrong != right
    page = tmp_path / "README.md"
    page.write_text(wrong, encoding="utf-8")
    monkeypatch.setattr(tables, "pages", lambda: [page])
    tables.main()
    assert page.read_text(encoding="utf-8") == right
    assert right.startswith("Before 1.0.\n\n")
    assert right.endswith("\n\nAfter.\n")


@pytest.mark.parametrize("name", ["jump results", "jump runs", "jump_probes probes"])
def test_a_changed_number_in_a_run_is_caught(name, tmp_path):
    folder = name.split()[0]
    shutil.copytree(RESULTS / folder, tmp_path / folder)
    before = tables.regenerate(marked(name), tmp_path)
    path = min(tmp_path.rglob("result.json"))
    result = json.loads(path.read_bytes())
    result["metrics"]["test"]["exact_match"] = 0.25
    result["training_seconds"] += 600
    path.write_text(json.dumps(result), encoding="utf-8")
    assert tables.regenerate(before, tmp_path) != before


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (marked("jupm results"), "needs finished runs"),
        (marked("jump tuning"), "has no table 'tuning'"),
        (f"<!-- table: jump runs -->\nProse that must not be lost.\n{marked('jump results')}", "<!-- end -->"),
    ],
    ids=["folder", "kind", "no end"],
)
def test_a_wrong_marker_is_refused(text, complaint):
    with pytest.raises(MetacompError, match=complaint):
        tables.regenerate(text)


def test_the_shares_add_up_to_the_gain_that_the_runs_show():
    scores = mean_scores(RESULTS / "mcd1_claim", "test")
    gain = (
        scores["scan_mcd1-lstm_paper-maml_paper-levenshtein-67fc57a6"]
        - scores["scan_mcd1-lstm_paper-supervised-11eafcec"]
    )
    *shares, whole = (float(row["Difference"]) for row in tables.table("mcd1_claim shares", RESULTS))
    assert whole == pytest.approx(gain, abs=0.05)
    assert sum(shares) == pytest.approx(gain, abs=0.15)  # Each of the three is rounded.


def test_a_study_that_tuned_on_gen_dev_is_compared_on_the_rest_of_gen(tmp_path):
    study = shutil.copytree(RESULTS / "cogs_equal", tmp_path / "cogs_equal")
    for path in study.glob("test/*/result.json"):
        result = json.loads(path.read_bytes())
        result["metrics"]["gen_rest"]["exact_match"] /= 2  # Now far from gen, which it otherwise matches closely.
        path.write_text(json.dumps(result), encoding="utf-8")
    scores = mean_scores(study, "gen_rest")
    gain = (
        scores["cogs_variable_free-transformer_small-joint-uniform-347d23a1"]
        - scores["cogs_variable_free-transformer_small-supervised-bf8fdfce"]
    )
    for kind in ("results", "shares"):
        rows = tables.table(f"cogs_equal {kind}", tmp_path)
        (joint,) = [row for row in rows if row["Method"] == "Joint"]
        assert float(joint["Difference"]) == pytest.approx(gain, abs=0.05)


def test_each_finished_study_has_a_readme_and_a_table():
    studies = [path.parent for path in RESULTS.glob("*/study.json")]
    finished = {study.name for study in studies if tables.report(study).finished}
    assert set(FINISHED) == finished != set()
    for name in finished:
        readme = (RESULTS / name / "README.md").read_text(encoding="utf-8")
        assert f"<!-- table: {name} runs -->" in readme
        assert f"(../benchmarks/results/{name}/README.md)" in MANUAL


@pytest.mark.parametrize("name", sorted({*STUDY_FILES, *FINISHED}))
def test_a_study_file_still_means_the_runs_that_are_kept(name):
    """A study file is committed before its first run, so it may have only some of its runs."""
    study = Study(load_spec(str(RESULTS / f"{name}.yaml"), {}), RESULTS / name)
    kept = {path.parent for path in (RESULTS / name).rglob("result.json")}
    possible = [run.folder.path for run in study.tuning_runs + study.possible_test_runs]
    assert len(set(possible)) == len(possible)
    assert kept <= set(possible)


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_study_keeps_the_runs_that_its_tuning_chooses(store, name, monkeypatch):
    # GeoQuery's runs are due to be scored again by execution, but exact match tuned them.
    monkeypatch.setattr("metacomp.experiments.runs.run.has_faulty_execution", lambda result: False)
    study = Study(load_spec(str(RESULTS / f"{name}.yaml"), {}), RESULTS / name)
    chosen = [run for entry in study.entries for run in study.choice(entry).testing]
    kept = {path.parent for path in (RESULTS / name).rglob("result.json")}
    assert kept == {run.folder.path for run in study.tuning_runs + chosen}
