"""Why methods fail, on predictions whose faults are known."""

import json
from collections import Counter
from pathlib import Path

import pytest
from made_up_runs import rows

from metacomp.datamodules.datasets.cogs import Cogs
from metacomp.datamodules.splits.novelty import Familiar
from metacomp.datamodules.splits.outlines import Outliner
from metacomp.experiments.api import Example, diagnose
from metacomp.experiments.results.error_kinds import error_kind

TRAIN = [("ring ann", "F ( ann )"), ("ring big bob", "F ( G ( bob ) )"), ("both ann bob", "H ( F ( ann ) , K )")]
TEST = {
    ("ring bob", "F ( bob )"): ["nothing"],
    ("phone ann", "F ( ann )"): ["a word"],
    ("ring zoe", "F ( zoe )"): ["words to copy"],
    ("big ring bob", "G ( F ( bob ) )"): ["a local structure"],
    ("both big bob", "H ( F ( G ( bob ) ) , K )"): ["a local structure", "a greater depth", "a greater length"],
}
FILES = "dataset=files", "dataset.train=train.tsv", "dataset.dev=train.tsv", "dataset.test=test.tsv"


def test_what_is_new():
    familiar = Familiar([Example.from_text(*pair) for pair in TRAIN], None)
    found = {pair: familiar.novelty(Example.from_text(*pair)) for pair in TEST}
    assert {pair: each.kinds for pair, each in found.items()} == TEST
    assert [each.structures for each in found.values()] == [[], [], [], ["G(F)"], ["H(F(G))"]]


@pytest.mark.parametrize(
    ("prediction", "kind"),
    [
        ("H ( F ( ann ) , K", "malformed"),
        ("", "malformed"),
        ("H ( K , F ( ann ) )", "right but for order"),
        ("H ( F ( bob ) , K )", "wrong only in copied words"),
        ("H ( F ( <unk> ) , K )", "wrong only in copied words"),
        ("H ( F ( ann ) )", "a part missing"),
        ("H ( F ( G ( ann ) ) , K )", "a part too many"),
        ("H ( G ( ann ) , K )", "a wrong label"),
        ("F ( H ( ann ) , K )", "several faults"),
    ],
)
def test_errors_by_kind(prediction, kind):
    train = [Example.from_text(*pair) for pair in TRAIN]
    assert error_kind(train[2], prediction, Outliner(train, None)) == kind


def test_the_unseen_structures_of_cogs_are_its_three_structural_cases(store):
    corpus = Cogs(name="").load(store)
    familiar, cases = Familiar(corpus.train, "cogs"), {}
    for example in corpus.evaluation["gen_dev"]:
        for structure in familiar.novelty(example).structures:
            cases.setdefault(structure, Counter())[example.case] += 1
    most = sorted(cases, key=lambda structure: -cases[structure].total())[:3]
    assert {structure: cases[structure].most_common(1)[0][0] for structure in most} == {
        "agent(nmod)": "obj_pp_to_subj_pp",
        "ccomp(ccomp(ccomp))": "cp_recursion",
        "nmod(nmod(nmod))": "pp_recursion",
    }


def test_other_systems_are_diagnosed_by_the_report_by_python_and_by_split(cli, no_figures):
    for name, pairs in ("train", TRAIN), ("test", TEST):
        Path(f"{name}.tsv").write_text("source\ttarget\n" + "".join(f"{a}\t{b}\n" for a, b in pairs))
    for name, wrong in ("A", {3, 4}), ("B", {0, 4}), ("C", set()):
        Path("p.txt").write_text("".join(("K" if n in wrong else target) + "\n" for n, (_, target) in enumerate(TEST)))
        cli("evaluate", *FILES, "predictions.test=p.txt", f"name={name}", f"output_dir=runs/{name}")
    cli("report", "runs=runs", "pair=[A,B]")
    report, tables = Path("runs/report"), diagnose("runs", pair=("A", "B"))
    [structure] = [row for row in tables["novelty"] if row["What is new"] == "a local structure"]
    assert [structure[key] for key in ("Examples", "A", "B", "C")] == [2, 0, 50, 100]
    assert [row["Structure"] for row in rows(report, "structures")] == ["H(F(G))", "G(F)"]
    differing = [("A", "ring bob"), ("B", "big ring bob")]
    for found in rows(report, "disagreements"), tables["disagreements"]:
        assert [(row["Right"], row["Source"]) for row in found] == differing
    new = json.loads(cli("split", "train=train.tsv", "test=test.tsv", "format=json").out)["test"]["new"]
    assert new == {row["What is new"]: row["Examples"] for row in tables["novelty"]}

    cli("report", "runs=runs", "pair=[A,D]", fails="no method is named 'D'")
    Path("train.tsv").write_text("source\ttarget\na\tb\n")
    assert "training set has changed" in cli("report", "runs=runs").err


def test_a_script_without_spaces_is_read_by_character():
    train = [Example.from_text(f"\u53eb{name}", f"f({name},g)") for name in "\u7532\u4e59"]
    familiar = Familiar(train, None)
    assert familiar.novelty(Example.from_text("\u53eb\u4e59\u7532", "f(\u4e59\u7532,g)")).kinds == ["nothing"]
    assert error_kind(train[0], "f(g,\u7532)", familiar.outliner) == "right but for order"


@pytest.mark.parametrize(
    ("wrong", "kind"), [("T.a = ' x '", "wrong only in copied words"), ("T.b = ' k '", "a wrong label")]
)
def test_a_column_of_sql_is_a_label_and_a_string_is_a_copy(wrong, kind):
    example = Example.from_text("find k", "SELECT 1 WHERE T.a = ' k '")
    assert error_kind(example, f"SELECT 1 WHERE {wrong}", Outliner([example], "sql")) == kind
