"""Edited code never passes as the code that made a result."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from support import TINY, result

pytestmark = pytest.mark.usefixtures("no_figures")

MODEL = "import helper\nclass Mine(Seq2Seq): pass\n"
MINE = "model._target_=mine.Mine", "trainer.max_steps=2"
METRIC = "class Constant(Metric):\n    def verdict(self, example, prediction): return {}\n"


@pytest.fixture(autouse=True)
def modules(own):
    own("helper", "SCALE = 1")
    own("mine", MODEL)


@pytest.mark.parametrize(("module", "code"), [("mine", MODEL + "EDITED = 1"), ("helper", "SCALE = 2")])
def test_a_run_stops_and_names_the_module_until_the_edit_is_accepted(cli, toy, own, no_training, module, code):
    cli(*toy, *MINE)
    [folder] = Path("runs").iterdir()
    before = result(folder)
    assert list(before["code"]["model"]) == ["helper", "mine"]
    no_training()
    own(module, code)
    cli(*toy, *MINE, fails=f"Your module {module} has changed")
    cli(*toy, *MINE, "search.beam=2", fails="accept_changed_code=true")
    cli(*toy, *MINE, "accept_changed_code=true")
    assert f"made before {module} changed" in cli(*toy, *MINE).err
    assert result(folder) == before
    own(module, code + "\nAGAIN = 1")
    cli(*toy, *MINE, fails="has changed")


def test_other_line_endings_are_no_edit(cli, toy, own):
    cli(*toy, *MINE)
    own("mine", MODEL.replace("\n", "\r\n"))
    assert "complete already" in cli(*toy, *MINE).err


def test_a_study_stops_and_its_report_never_merges_in_silence(cli, toy, own):
    spec = {"overrides": [*TINY, *MINE], "test_seeds": [5], "methods": {"Mine": {}}}
    Path("s.yaml").write_text(yaml.safe_dump(spec))
    study = "study", "study=s.yaml", "output_dir=s"
    assert "different code" not in cli(*study).err
    own("mine", MODEL + "EDITED = 1")
    cli(*study, fails="Your module mine has changed")
    cli(*study, "study.test_seeds=[5,6]", fails="Your module mine has changed")
    assert len(list(Path("s/test").iterdir())) == 1
    assert (
        "different code: mine has 2 versions" in cli(*study, "study.test_seeds=[5,6]", "accept_changed_code=true").err
    )
    for name in "index.html", "tables/results.tex", "tables/results.md":
        assert "different code" in Path("s/report", name).read_text()


def test_a_sweeps_report_says_so_too_also_for_runs_with_no_record(cli, toy, own):
    cli(*toy, *MINE, "seed=1")
    [old] = Path("runs").iterdir()
    for name in "result.json", "run.json":  # As the first release wrote them.
        record = json.loads((old / name).read_text())
        (old / name).write_text(json.dumps({key: value for key, value in record.items() if key != "code"}))
    assert "complete already" in cli(*toy, *MINE, "seed=1").err
    own("mine", MODEL + "EDITED = 1")
    cli(*toy, *MINE, "seed=1", fails="has changed")
    cli(*toy, *MINE, "seed=2")
    assert "not recorded" in cli("report", "runs=runs").err


def test_a_run_resumed_after_an_edit_records_both_versions(cli, toy, own, monkeypatch):
    words = *toy, *MINE, "trainer.save_every=1", "output_dir=run"
    with monkeypatch.context() as patch:
        patch.setattr("metacomp.experiments.runs.fit.dev_score", lambda *_: Path("absent").read_text())
        cli(*words, fails="absent")
    own("mine", MODEL + "EDITED = 1")
    cli(*words, fails="has changed")
    cli(*words, "accept_changed_code=true")
    assert len(result("run")["code"]["model"]["mine"]) == 2


def test_a_crash_that_kept_nothing_can_be_fixed_freely(cli, toy, own):
    own("mine", "class Mine(Seq2Seq):\n    def loss_terms(self, *_): raise MetacompError('a bug')")
    cli(*toy, *MINE, "output_dir=run", fails="a bug")
    own("mine", MODEL)
    cli(*toy, *MINE, "output_dir=run")
    assert len(result("run")["code"]["model"]["mine"]) == 1


def test_an_edited_metric_scores_again(cli, toy, own, no_training):
    words = *toy, "evaluation.metrics=[exact_match,c]", "metric.c._target_=constant.Constant", "output_dir=run"
    own("constant", METRIC.format(1))
    cli(*words)
    no_training()
    own("constant", METRIC.format(2))
    cli(*words, fails="Your module constant has changed")
    cli(*words, "accept_changed_code=true")
    assert result("run")["metrics"]["test"]["c"] == 2


def test_an_edit_that_python_has_not_loaded_is_refused(cli, toy):
    cli(*toy, *MINE)
    Path("mine.py").write_text(Path("mine.py").read_text() + "EDITED = 1")
    cli(*toy, *MINE, "seed=1", fails="edited after Python imported it")


def test_the_git_commit_is_recorded(cli, toy):
    def git(*words):
        who = "-c", "user.name=Test", "-c", "user.email=test@example.com"
        return subprocess.run(["git", *who, *words], check=True, capture_output=True, text=True).stdout.strip()

    cli(*toy, *MINE, "output_dir=before")
    assert result("before")["code"]["git_commit"] is None
    git("init")
    git("add", "mine.py")
    git("commit", "-m", "Start")
    cli(*toy, *MINE, "output_dir=after")
    assert result("after")["code"]["git_commit"] == git("rev-parse", "HEAD")
