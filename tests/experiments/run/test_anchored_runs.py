"""The anchored network through the commands."""

import json
import random
import shutil
from pathlib import Path

import pytest
import torch
from support import FILES, ROOT, predictions, result, weights

from metacomp.experiments.api import load_run
from metacomp.experiments.store.folder import RunFolder

SMALL = "experiment=anchored", *FILES, "model.hidden=32", "model.inner=8", "batch.size=8", "trainer=cpu"
SLOTS = {"from": "SENDER", "about": "TOPIC", "in": "FOLDER"}


def mail(rng, slots):
    values = {word: "".join(rng.choices("bcdfg", k=5)) for word in rng.sample(list(SLOTS), slots)}
    source = " ".join(f"{word} {value}" for word, value in values.items())
    target = " ".join(f"[{label} {values[word].capitalize()} ]" for word, label in SLOTS.items() if word in values)
    return f"mail {source}?\t[GET {target} ]\n"


@pytest.fixture
def files(cli):
    rng = random.Random(0)
    for name, sizes in ("train", [1, 2] * 60), ("dev", [2] * 5), ("test", [3] * 20):
        Path(f"{name}.tsv").write_text("source\ttarget\n" + "".join(mail(rng, size) for size in sizes))


def test_it_copies_new_words_into_longer_trees_and_shows_its_anchors(cli, files):
    cli(*SMALL, "trainer.max_steps=300", "model.dropout=0.2", "evaluation.metrics=[exact_match,loss]", "output_dir=run")
    assert result("run")["metrics"]["test"]["exact_match"] >= 0.9
    assert json.loads(cli("evaluate", "run=run", "format=json").out) == result("run")["metrics"]
    Path("in.txt").write_text("mail in zo\u00eb?\n\n")
    line, blank = cli("predict", "run=run", "input=in.txt", "derivation=true").out.splitlines()
    assert line.startswith("[GET [FOLDER Zo\u00eb ] ]\t")
    assert (line.endswith("[zo\u00eb -> Zo\u00eb] ] ]"), blank) == (True, "")
    [ranked] = load_run("run").nbest(["mail in bob?"], beam=3)
    assert len({text for text, _ in ranked}) == 3
    assert ranked[0].score > ranked[1].score >= ranked[2].score


@pytest.mark.parametrize(
    "method",
    [
        "objective=maml kernel=levenshtein",
        "objective=joint kernel=tree dataset.trees=sexpr batch.accumulate=2",
        "augment=geca trainer.precision=bfloat16",
        "dataset.tokens=characters search.length_ratio=0",
    ],
)
def test_a_run_resumes_bit_for_bit(cli, files, own, method, monkeypatch):
    own(
        "stop",
        """
        from pathlib import Path
        from pytorch_lightning import Callback

        class Stop(Callback):
            def on_train_batch_start(self, trainer, *_):
                if trainer.global_step == 2 and Path("stop").exists():
                    raise MetacompError("stopped")
    """,
    )
    words = *SMALL, *method.split(), "trainer.max_steps=4", "trainer.save_every=2", "evaluation.sets=[dev]"
    words += ("+trainer.callbacks.stop._target_=stop.Stop",)
    cli(*words, "output_dir=whole")
    Path("stop").touch()
    cli(*words, "output_dir=resumed", fails="stopped")
    Path("stop").unlink()
    # It goes on as it began, although a later release would read its training set otherwise.
    monkeypatch.setattr("metacomp.datamodules.anchoring.reader.RARE", 0)
    assert "Resuming from step 2" in cli(*words, "output_dir=resumed").err
    torch.testing.assert_close(weights("resumed"), weights("whole"), rtol=0, atol=0)
    assert predictions("resumed", "dev") == predictions("whole", "dev")


def test_what_cannot_apply_is_refused_by_name(cli, files):
    cli(*SMALL, "noise=seqmix", fails="noise=seqmix acts on single tokens")
    cli(*SMALL, "loss.label_smoothing=0.1", fails="loss.label_smoothing acts on single tokens")
    Path("long.tsv").write_text(f"source\ttarget\na\tb\n{'a ' * 150}\t{'a ' * 100}\n")
    cli(*SMALL, "dataset.train=long.tsv", fails="long.tsv, line 3: 100 target tokens times 150 source pieces squared")
    Path("long.tsv").write_text(f"source\ttarget\na\tb\n{'a ' * 201}\tb\n")
    cli(*SMALL, "dataset.test=long.tsv", fails="long.tsv, line 3: the source has 201 pieces")
    assert not Path("runs").exists()


def test_a_warm_start_with_new_labels_keeps_what_was_learned(cli, files):
    cli(*SMALL, "trainer.max_steps=150", "output_dir=first")
    Path("train.tsv").write_text(Path("train.tsv").read_text() + "remove all\t[DELETE_FOLDER ALL ]\n")
    cli(*SMALL, "trainer.max_steps=1", "optimizer.lr=1e-9", "trainer.start_from=first", "output_dir=second")
    assert len(load_run("second").model.labels) > len(load_run("first").model.labels)
    assert predictions("second", "dev") == predictions("first", "dev")


def test_a_stored_run_and_its_grammar_predict_as_they_did(cli):
    shutil.copytree(ROOT / "tests/stored/v1_anchored", "run")
    run, pairs = load_run("run"), RunFolder(Path("run")).predictions("test")
    assert json.loads(Path("run/parser/grammar.json").read_text())["format"] == 2
    assert result("run")["metrics"]["test"]["exact_match"] > 0.5
    assert run.predict([example.texts()[0] for example, _ in pairs]) == [guess for _, guess in pairs]
