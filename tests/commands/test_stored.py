"""What earlier releases stored must still open. `tests/stored` is never made again, only added to."""

import json
import pkgutil
import shutil
from pathlib import Path

import pytest
from support import ROOT, result

from metacomp.experiments.api import load_run
from metacomp.experiments.config.composing import resolve
from metacomp.experiments.runs.folder import RunFolder, default_name

STUDY = "study", "study=study.yaml", "output_dir=study", "cache_dir=cache"
NAMES = json.loads((ROOT / "tests/stored/v1/names.json").read_text())


@pytest.fixture
def run(cli, monkeypatch):
    """A copy of a study of format 1, with its data and caches, in the working folder."""
    shutil.copytree(ROOT / "tests/stored/v1", ".", dirs_exist_ok=True)
    monkeypatch.setattr("metacomp.experiments.report.writing.plots", lambda analysis: [])
    [folder] = Path("study/test").iterdir()
    return RunFolder(folder)


def test_a_stored_study_is_recognised_as_complete(cli, run):
    before = json.loads(Path("study/study.json").read_text())
    assert "still to do" not in cli(*STUDY).err
    assert json.loads(Path("study/study.json").read_text())["entries"] == before["entries"]


def test_a_stored_run_predicts_as_it_did(run):
    pairs = run.predictions("test")
    assert load_run(run.path).predict([example.texts()[0] for example, _ in pairs]) == [guess for _, guess in pairs]


def test_a_stored_run_resumes_from_the_stored_caches(cli, run, monkeypatch):
    before = result(run.path)["metrics"]
    (run.path / "result.json").unlink()
    monkeypatch.delattr("metacomp.kernels.cache._build")
    monkeypatch.delattr("metacomp.datamodules.augment.geca.Geca.generate")
    assert "Going on from step" in cli(*STUDY).err
    assert result(run.path)["metrics"] == before


@pytest.mark.parametrize(("words", "name"), NAMES["run_names"].items())
def test_each_preset_names_its_run_as_it_did(words, name):
    assert default_name(resolve(words.split())) == name


@pytest.mark.parametrize("target", NAMES["targets"])
def test_each_class_path_can_still_be_imported(target):
    assert isinstance(pkgutil.resolve_name(target), type)
