"""Small data and models that many tests share."""

import json
import os
import random
import subprocess
import sys
import time
import warnings
from itertools import product
from pathlib import Path

import torch
from pytorch_lightning import Trainer

from metacomp.datamodules.batching.datamodule import PairedDataModule
from metacomp.datamodules.batching.settings import Batching
from metacomp.datamodules.datasets.scan import language
from metacomp.datamodules.example import Example
from metacomp.datamodules.formats.writers import as_tsv
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.lightning_modules.models.lstm import LstmDecoder, LstmEncoder
from metacomp.lightning_modules.models.paper_decoder import PaperDecoder
from metacomp.lightning_modules.models.paper_transformer import PaperTransformerDecoder, PaperTransformerEncoder
from metacomp.lightning_modules.models.seq2seq import Seq2Seq
from metacomp.lightning_modules.models.transformer import TransformerDecoder, TransformerEncoder

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ["METACOMP_DATA"]).resolve() if os.environ.get("METACOMP_DATA") else None
PROGRAM = [sys.executable, str(ROOT / "run.py")]
MODELS = ["lstm", "transformer", "hybrid"]
ALL_MODELS = [*MODELS, "paper", "paper_transformer"]

FILES = ["dataset=files", "dataset.train=train.tsv", "dataset.dev=dev.tsv", "dataset.test=test.tsv"]
# In about a second it learns the toy files in part, so its predictions are some right and some wrong.
TINY = [
    *FILES,
    "model=lstm_small",
    "model.hidden=32",
    "model.layers=1",
    "batch.size=16",
    "optimizer.lr=0.03",
    "trainer.max_steps=20",
    "trainer=cpu",
]


def commands(count, seed=0):
    short = [Example(source, target, source[0]) for source, target in language().items() if len(target) <= 5]
    return random.Random(seed).sample(short, count)


def write_toy_files(folder):
    examples = []
    ways, repeats = ["", "left", "right", "up", "down", "back"], {"": "", "twice": "X2", "thrice": "X3"}
    for verb, way, times in product(["walk", "look", "run", "jump", "swim"], ways, repeats):
        actions = [f"I_{word.upper()}" for word in (way, verb) if word]
        examples.append(Example.from_text(f"{verb} {way} {times}", " ".join([*actions, repeats[times]]), verb))
    examples = random.Random(0).sample(examples, 81)
    for name, part in ("train", examples[:60]), ("dev", examples[60:70]), ("test", examples[70:]):
        (folder / f"{name}.tsv").write_text(as_tsv(part))


def toy_data(size=5, **options):
    examples = commands(30)
    return PairedDataModule(examples, Vocabulary.learn(examples), **{"batching": Batching(size=size), **options})


def toy_model(kind, vocabulary, dropout=0.0, hidden=8, **options):
    torch.manual_seed(0)
    lstm = {"embedding": hidden, "hidden": hidden, "dropout": dropout}
    stack = {
        "hidden": hidden,
        "layers": 2,
        "heads": 2,
        "feed_forward": 12,
        "dropout": dropout,
        "inner_dropout": dropout,
    }
    encoder = LstmEncoder(**lstm, layers=2) if kind == "lstm" else TransformerEncoder(**stack, positions=True)
    decoder = TransformerDecoder(**stack, positions=True) if kind == "transformer" else LstmDecoder(**lstm, attention=5)
    if kind == "paper":
        encoder, decoder = LstmEncoder(**lstm, layers=2, two_biases=True), PaperDecoder(**lstm, attention=5)
    if kind == "paper_transformer":
        encoder = PaperTransformerEncoder(**stack, positions=True)
        decoder = PaperTransformerDecoder(**stack, positions=False)
        options["output_bias"] = True
    model = Seq2Seq(vocabulary=vocabulary, encoder=encoder, decoder=decoder, **options)
    with torch.no_grad():  # So that no gain is exactly 1 and no bias exactly 0.
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    return model


def fit(learner, data, steps, **options):
    quiet = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    with warnings.catch_warnings(action="ignore"):
        Trainer(max_steps=steps, accelerator="cpu", **quiet | options).fit(learner, data)


def flat(gradient):
    return torch.cat([value.flatten() for value in gradient.values()])


def result(folder):
    return json.loads((Path(folder) / "result.json").read_text())


def weights(folder, name="last"):
    return torch.load(Path(folder) / "checkpoints" / f"{name}.ckpt", weights_only=True)["state_dict"]


def predictions(folder, name="test"):
    return [line.split("\t")[2] for line in Path(folder, "predictions", f"{name}.tsv").read_text().splitlines()[1:]]


def assert_it_learned(folder):
    """Otherwise a comparison of two runs' predictions would compare blanks."""
    assert len(set(predictions(folder))) > 5
    assert result(folder)["metrics"]["test"]["exact_match"] > 0


def start(*words, stdout=subprocess.DEVNULL):
    return subprocess.Popen([*PROGRAM, *words], stdout=stdout, stderr=subprocess.DEVNULL)


def wait_for(condition, process, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None, "the process ended too soon"
        assert time.monotonic() < deadline
        time.sleep(0.01)


def maml_by_autograd(plain, theta, batch, inner_lr):
    """Return both losses, and leave MAML's gradient in the parameters. The inner step moves those of `theta`."""
    train_loss = plain(batch.train.pieces[0])
    inner = torch.autograd.grad(train_loss, list(theta.values()), create_graph=True)
    adapted = {name: value - inner_lr * g for (name, value), g in zip(theta.items(), inner, strict=True)}
    test_loss = torch.func.functional_call(plain, adapted, (batch.test.pieces[0],))
    (train_loss + test_loss).backward()
    return train_loss, test_loss
