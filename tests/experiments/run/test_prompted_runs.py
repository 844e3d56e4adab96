"""A prompted model through the commands, against a mock server."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from support import FILES, ROOT, predictions, result

from metacomp.datamodules.formats.readers import FileLayout
from metacomp.experiments.api import load_run

KEY = "secret-key-123"


@pytest.fixture
def mock(toy, monkeypatch):
    """It knows every answer. `fault` may give a status and a message for a prompt."""
    known = {e.texts()[0]: e.texts()[1] for name in ("dev", "test") for e in FileLayout().examples(Path(f"{name}.tsv"))}
    state = SimpleNamespace(prompts=[], keys=set(), fault=lambda prompt: None, cuts=lambda prompt: False)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
            prompt = "".join(f"\n\n{m['content']}" if m["role"] == "user" else f" {m['content']}" for m in messages)
            state.keys.add(self.headers["Authorization"])
            status, complaint = state.fault(prompt) or (200, "")
            reply = f"Sure:\n```\n{known.get(prompt.splitlines()[-2].removeprefix('Input: '))}\n```"
            body = {
                "choices": [{"message": {"content": reply}}],
                "usage": {"prompt_tokens": 10, "completion_tokens": 2},
            }
            if state.cuts(prompt):
                body["choices"] = [{"message": {"content": "I_"}, "finish_reason": "length"}]
            state.prompts += [] if complaint else [prompt]
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(json.dumps({"error": {"message": complaint}} if complaint else body).encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("METACOMP_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer for-another-server")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    state.words = [*FILES, "model=prompted", "model.name=m", f"model.address=http://127.0.0.1:{server.server_port}/v1"]
    yield state
    server.shutdown()


def test_it_is_an_ordinary_run_that_shows_only_train_and_keeps_no_key(cli, mock):
    outcome = cli(*mock.words, "kernel=bm25", "model.shots=3", "output_dir=run")
    assert outcome.err.count("Sending training examples") == 1
    assert "does nothing" not in outcome.err
    assert result("run")["metrics"]["test"]["exact_match"] == 1
    assert result("run")["cost"]["usage"] == {
        "tokens_in": 210,
        "tokens_out": 42,
        "shortened_prompts": 0,
        "cut_replies": 0,
    }
    train = {f"Input: {e.texts()[0]}\nOutput: {e.texts()[1]}" for e in FileLayout().examples(Path("train.tsv"))}
    assert all(len(set(prompt.split("\n\n")[2:-1]) & train) == 3 for prompt in mock.prompts)
    assert json.loads(cli("evaluate", "run=run", "format=json").out) == result("run")["metrics"]
    assert len(mock.prompts) == 21
    stored = b"".join(path.read_bytes() for path in Path("run").rglob("*") if path.is_file())
    assert mock.keys == {f"Bearer {KEY}"}
    assert KEY.encode() not in stored
    assert b"Sure:" in stored


def test_a_failed_request_is_never_scored_and_nothing_is_paid_for_twice(cli, mock):
    mock.fault = lambda _: (401, f"{KEY} has expired") if len(mock.prompts) >= 7 else None
    assert KEY not in cli(*mock.words, "output_dir=run", fails="has expired").err
    assert KEY not in Path("run/failure.json").read_text()
    assert not Path("run/result.json").exists()
    faults = iter([(429, "slow down"), (503, "busy")])
    mock.fault = lambda _: next(faults, None)
    cli(*mock.words, "model.at_once=2", "output_dir=run")
    assert len(mock.prompts) == len(set(mock.prompts)) == 21
    assert result("run")["metrics"]["test"]["exact_match"] == 1


def test_a_prompt_that_does_not_fit_drops_its_farthest_examples(cli, mock):
    cli(*mock.words, "model.shots=2", "output_dir=short")
    short, mock.prompts = set(mock.prompts), []
    mock.fault = lambda prompt: (400, "over the maximum context length") if prompt.count("Input:") > 3 else None
    cli(*mock.words, "model.shots=5", "output_dir=run")
    assert set(mock.prompts) == short
    assert result("run")["cost"]["usage"]["shortened_prompts"] == 21
    cli(*mock.words, "model.context=5", fails="Even with no examples")


def test_a_reply_that_the_servers_context_cuts_short_is_asked_for_again_with_fewer_examples(cli, mock):
    mock.cuts = lambda prompt: prompt.count("Input:") > 3
    assert "21 of 21 prompts dropped examples" in cli(*mock.words, "model.shots=4", "output_dir=run").err
    assert result("run")["metrics"]["test"]["exact_match"] == 1
    outcome = cli(*mock.words, "model.shots=4", "model.longest_reply=2", "output_dir=at_its_own_limit")
    assert "21 of 21 replies reached model.longest_reply" in outcome.err
    assert result("at_its_own_limit")["cost"]["usage"]["shortened_prompts"] == 0


def test_a_study_estimates_and_reports_the_tokens(cli, mock, no_figures):
    methods = {name: {"overrides": [f"kernel={name}"]} for name in ("uniform", "bm25")}
    Path("s.yaml").write_text(yaml.safe_dump({"overrides": mock.words, "test_seeds": [5], "methods": methods}))
    assert "tokens in" in cli("study", "study=s.yaml", "dry_run=true").out
    assert not mock.prompts
    cli("study", "study=s.yaml", "output_dir=s")
    assert "Tokens in" in Path("s/report/tables/costs.md").read_text()


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("kernel=tree", "Use kernel=bm25"),
        ("model.template=plain", "needs {source}"),
        ("model.address=http://me:word@127.0.0.1/v1", "METACOMP_API_KEY"),
        ("search.constraint=brackets", "needs a network"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_sent(cli, mock, word, message):
    cli(*mock.words, word, fails=message)
    assert not mock.prompts
    assert not Path("runs").exists()


def test_a_stored_run_answers_from_its_replies(cli):
    shutil.copytree(ROOT / "tests/stored/v1_prompted", "run")
    sources = [line.split("\t")[0] for line in Path("run/predictions/dev.tsv").read_text().splitlines()[1:]]
    assert load_run("run").predict(sources) == predictions("run", "dev") != [""] * len(sources)
