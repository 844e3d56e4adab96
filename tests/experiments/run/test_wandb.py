"""The real client, offline, read back from the files that it would sync."""

import json
import struct
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import yaml
from support import PROGRAM, ROOT, TINY, result
from wandb.proto.wandb_internal_pb2 import Record

pytestmark = pytest.mark.slow

OFFLINE = "logger=wandb", "logger.mode=offline"
BLOCK = 32_768


def records(path):
    """A .wandb file is a LevelDB log: after 7 bytes, chunks with 7-byte headers that never cross a block."""
    data, place, pending = path.read_bytes(), 7, b""
    while place < len(data):
        if (room := BLOCK - place % BLOCK) < 7:
            place += room
            continue
        _, length, kind = struct.unpack_from("<IHB", data, place)
        pending, place = pending + data[place + 7 : place + 7 + length], place + 7 + length
        if kind in (1, 4):
            yield Record.FromString(pending)
            pending = b""


def read(folder):
    """For each time that the run was started: its description, its logged rows and its summary."""

    def values(items):
        return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}

    for path in sorted(Path(folder).glob("wandb/offline-run-*/*.wandb")):
        found = list(records(path))
        run = next(record.run for record in found if record.HasField("run"))
        summary = values(item for record in found for item in record.summary.update)
        yield run, [values(record.history.item) for record in found if record.HasField("history")], summary


def table(folder, name):
    [path] = Path(folder).glob(f"wandb/offline-run-*/files/media/table/{name}*.json")
    return json.loads(path.read_text())


def test_a_study_logs_one_run_a_job_and_its_summary(cli, toy):
    methods = {"MAML": {"grid": {"objective.inner_lr": [0.001, 0.01]}}}
    Path("s.yaml").write_text(
        yaml.safe_dump({"overrides": TINY, "tuning_seeds": [0], "test_seeds": [5], "methods": methods})
    )
    cli("study", "study=s.yaml", "output_dir=s", *OFFLINE)
    runs = [run for folder in [*Path("s/tune").iterdir(), *Path("s/test").iterdir(), "s"] for run, *_ in read(folder)]
    assert [(run.run_group, run.job_type) for run in runs] == [
        ("s", "tune"),
        ("s", "tune"),
        ("s", "test"),
        ("s", "summary"),
    ]
    assert len({run.run_id for run in runs}) == 4

    [folder] = Path("s/test").iterdir()
    [(run, rows, summary)], scores = read(folder), result(folder)["metrics"]["test"]
    assert {item.key: json.loads(item.value_json) for item in run.config.update}["seed"] == 5
    assert [row["step"] for row in rows if "meta_test_loss" in row] == [20]
    assert summary["final/test/exact_match"] == scores["exact_match"]
    assert all(
        summary[f"final/test/cases/{case}/examples"] == each["examples"] for case, each in scores["cases"].items()
    )
    wrong = [row for row in table(folder, "wrong_predictions")["data"] if row[0] == "test"]
    assert len(wrong) == round(11 * (1 - scores["exact_match"]))
    assert (folder / "metrics.csv").exists()

    assert table("s", "tables/results")["data"][0][:2] == ["MAML", "1"]
    assert list(Path("s/wandb").glob("offline-run-*/files/media/images/figures/scores*.png"))


def test_a_resumed_job_continues_its_run(cli, toy, monkeypatch):
    words = *toy, *OFFLINE, "trainer.max_steps=6", "trainer.save_every=3", "trainer.log_every=1", "output_dir=run"
    with monkeypatch.context() as patch:
        patch.setattr("metacomp.experiments.run.fit.dev_score", lambda *_: Path("absent").read_text())
        cli(*words, fails="absent")
    Path("run/wandb").rename("wandb")
    cli(*words)
    [(first, *_)], [(second, rows, _)] = read("."), read("run")
    assert first.run_id == second.run_id
    assert [row["step"] for row in rows if "train_loss" in row] == [4, 5, 6]


@pytest.mark.usefixtures("toy")
def test_without_it_wandb_is_never_imported(tmp_path):
    code = f"import sys; sys.path.insert(0, {str(ROOT / '.dev')!r}); from metacomp.experiments.cli import main\n"
    code += f"assert main({TINY!r}) == 0 and 'wandb' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize("by", ["environment", "wandb offline"])
def test_the_users_choice_to_stay_offline_wins(cli, toy, monkeypatch, by):
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")  # If this test fails, nothing leaves the machine.
    if by == "environment":
        monkeypatch.setenv("WANDB_MODE", "offline")
    else:
        monkeypatch.delenv("WANDB_MODE", raising=False)
        subprocess.run([sys.executable, "-m", "wandb", "offline"], check=True, capture_output=True)
    words = *toy, "logger=wandb", "trainer.max_steps=1", "logger.id_suffix=b", "output_dir=run"
    subprocess.run([*PROGRAM, *words], check=True, capture_output=True)  # wandb reads its settings once in a process.
    [(run, *_)] = read("run")
    assert run.run_id == json.loads(Path("run/run.json").read_text())["id"] + "b"


@pytest.mark.parametrize("failing", ["log", "finish"])
def test_a_failure_of_wandb_loses_no_result(cli, toy, monkeypatch, failing):
    run = MagicMock(**{f"{failing}.side_effect": ConnectionError("no service")})
    monkeypatch.setattr("wandb.init", init := MagicMock(return_value=run))
    assert "The logger failed (no service)" in cli(*toy, *OFFLINE, "trainer.max_steps=1", "output_dir=run").err
    assert result("run")["steps"] == 1
    assert init.call_args.kwargs["settings"].finish_timeout > 0
