"""A small real model behind a real server, against the same model in the process."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from support import predictions, result, wait_for

from metacomp.datamodules.formats.writers import as_tsv
from metacomp.experiments.api import Example

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SECONDS_TO_START = 180


@pytest.fixture
def model_folder():
    try:
        return snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    except OSError:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"needs {MODEL} from the Hugging Face hub")


@pytest.fixture
def address(model_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    command = [Path(sys.executable).with_name("transformers"), "serve", model_folder, *options]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as server:
        try:
            wait_for(lambda: is_listening(port), server, SECONDS_TO_START)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def replies(run):
    records = [json.loads(path.read_bytes()) for path in sorted(Path(run, "predictor/replies").iterdir())]
    return [(record["prompt"], record["reply"]["text"], record["reply"]["tokens_in"]) for record in records]


def test_a_server_replies_as_the_model_does_in_the_process(cli, model_folder, address):
    for name, cities in ("train", ["Paris", "Lima", "Oslo", "Cairo"]), ("test", ["Rome", "New Delhi"]):
        examples = [Example.from_text(f"weather in {city}", f"weather ( {city} )") for city in cities]
        Path(f"{name}.tsv").write_text(as_tsv(examples))
    words = ["dataset=files", "dataset.train=train.tsv", "dataset.test=test.tsv", "evaluation.monitor=null"]
    words += ["model=prompted", f"model.name={model_folder}", "model.shots=3", "model.longest_reply=10"]
    cli(*words, f"model.address={address}", "output_dir=served")
    cli(*words, "output_dir=local")
    assert replies("served") == replies("local")
    assert predictions("served") == predictions("local") == ["weather ( Rome )", "weather ( New Delhi )"]
    assert result("served")["cost"]["usage"]["tokens_out"] > 0
