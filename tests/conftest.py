import importlib
import os
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings
from support import DATA, ROOT, TINY, write_toy_files

from metacomp.datamodules.datasets.store import BenchmarkStore
from metacomp.experiments.cli import main

# `python -m pytest` adds the root, whose `kernels` would hide Hugging Face's package of that name.
sys.path[:] = [path for path in sys.path if Path(path).resolve() != ROOT.resolve()]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    os.environ.update(METACOMP_CACHE=str(home / "cache"), METACOMP_DATA="", OMP_NUM_THREADS="1")
    os.environ.update({f"WANDB_{name}_DIR": str(home / name) for name in ("CACHE", "CONFIG", "DATA")})
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch, request):
    def refuse(self, name):
        pytest.fail(f"{name} would be downloaded")

    if "server" not in request.fixturenames:
        monkeypatch.setattr(BenchmarkStore, "_download", refuse)
    if "store" in request.fixturenames:  # No other test can find the benchmark files, wherever it runs.
        monkeypatch.setenv("METACOMP_DATA", str(DATA))


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    if DATA is None:
        pytest.skip("needs the benchmark files; set METACOMP_DATA")
    return BenchmarkStore(DATA, tmp_path_factory.mktemp("cache"))


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """The command, run in this process from an empty folder. `fails` is text that its error must hold."""
    monkeypatch.chdir(tmp_path)

    def run(*words, fails=None):
        capsys.readouterr()
        outcome = Outcome(main([str(word) for word in words]), *capsys.readouterr())
        assert outcome.status == (fails is not None), outcome.err
        if fails:
            assert fails in outcome.err
            assert "Traceback" not in outcome.err
        return outcome

    return run


@pytest.fixture
def own(tmp_path, monkeypatch):
    """Writes a module of the user's into the working folder, as if for a new process."""
    monkeypatch.setattr(sys, "path", [path for path in sys.path if not path.startswith(str(tmp_path.parent))])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # An edit within a second would not be noticed.
    written = set()

    def forget():
        for name in written:
            sys.modules.pop(name, None)
        importlib.invalidate_caches()

    def write(name, code):
        (tmp_path / f"{name}.py").write_text("from metacomp.experiments.api import *\n" + textwrap.dedent(code))
        written.add(name)
        forget()

    yield write
    forget()


@pytest.fixture
def no_figures(monkeypatch):
    """Figures are slow, and have tests of their own."""
    monkeypatch.setattr("metacomp.experiments.report.figures.saving.plots", lambda analysis: [])


@pytest.fixture
def no_training(monkeypatch):
    """Call it, and from then on any attempt to train fails the test."""
    return lambda: monkeypatch.setattr("metacomp.experiments.run.story.prepare", lambda run: pytest.fail("trained"))


@pytest.fixture
def toy(tmp_path):
    """Overrides for a run of a second or so, on files in the working folder."""
    write_toy_files(tmp_path)
    return TINY


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")


def pytest_itemcollected(item):
    if "store" in item.fixturenames:
        item.add_marker("data")
    if {"cli", "store"} & set(item.fixturenames):
        item.add_marker("slow")
