"""A source of several columns, as in SIGMORPHON's inflection files."""

from collections import Counter
from pathlib import Path

import pytest
from support import result

from metacomp.datamodules.formats.readers import FileLayout
from metacomp.experiments.api import load_run

LEMMAS = ["walk", "talk", "look", "work", "lock", "Vot", "call up"]
COLUMNS = "dataset.source=[1,3]", "dataset.target=2", "dataset.source_tokens=[characters,tags]"
DATA = "dataset=files", "dataset.train=train", "dataset.dev=train", "dataset.tokens=characters"


@pytest.fixture
def inflections(cli):
    endings = {"V;PST": "ed", "V;3;SG": "s"}
    Path("train").write_text(
        "".join(f"{lemma}\t{lemma}{end}\t{tags}\n" for lemma in LEMMAS for tags, end in endings.items())
    )


def test_it_is_learned_and_predicted_as_it_is_written(cli, inflections):
    model = "model=lstm_small", "model.hidden=32", "model.layers=1", "model.dropout=0", "model.copy=true"
    training = "objective=supervised", "batch.size=14", "optimizer.lr=0.02", "trainer.max_steps=100", "trainer=cpu"
    assert "not using column" not in cli(*DATA, *COLUMNS, *model, *training, "output_dir=run").err
    assert result("run")["metrics"]["dev"]["exact_match"] == 1
    run = load_run("run")
    assert run.predictor.tokens(run.words("Vot\tV;PST")) == ["V", "o", "t", "\u241f", ";V", ";PST"]
    Path("in.txt").write_text("call up\tV;PST\n\nlook\tV;3;SG\n")
    assert cli("predict", "run=run", "input=in.txt").out == "call uped\n\nlooks\n"
    assert "100.0" in cli("evaluate", "run=run", "input=train").out
    cli("predict", "run=run", "input=train", fails="train, line 1 has 3 column(s)")


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("dataset.source_tokens=[words]", "one entry for each column"),
        ("dataset.source=[1,4]", "there is no column 4"),
        ("dataset.source=[1,2]", "are one column"),
        ("dataset.target=null", "dataset.target"),
    ],
)
def test_columns_that_cannot_work(cli, inflections, word, message):
    cli(*DATA, *COLUMNS, word, fails=message)


def test_a_split_keeps_the_columns(cli, inflections):
    layout = "layout.source=[1,3]", "layout.target=2", "source_tokens=[characters,tags]", "tokens=characters"
    cli("split", "input=train", *layout, "by=random", "output_dir=data")
    read = FileLayout(source=["source_1", "source_2"], target="target").examples
    written = [example for name in ("train", "dev", "test") for example in read(Path(f"data/{name}.tsv"))]
    assert Counter(written) == Counter(FileLayout(source=[1, 3], target=2).examples(Path("train")))
    cli("dataset=files", "dataset.train=data/train.tsv", fails="dataset.source")  # It does not just take the first.
