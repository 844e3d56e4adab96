import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, reject, strategies as st
from support import commands

from metacomp.core.errors import MetacompError
from metacomp.datamodules.example import Example
from metacomp.datamodules.formats.readers import FileLayout
from metacomp.datamodules.formats.writers import as_tsv
from metacomp.datamodules.splits.divergence import divergences, of_random_split
from metacomp.datamodules.splits.parts import atoms
from metacomp.datamodules.splits.splitter import Splitter
from metacomp.datamodules.splits.templates import by_template

pytestmark = pytest.mark.slow

EXAMPLES = [*commands(500), *commands(20), Example.from_text("jump jump jump rare", "ONCE " * 9)]


def test_divergences_by_hand():
    train, test = [Example.from_text("a b", "X")] * 3 + [Example.from_text("b a", "X")], [Example.from_text("b a", "Y")]
    assert divergences(train, test) == pytest.approx((1 / 3, 1 - 0.25**0.1))
    assert divergences(train, train) == pytest.approx((0, 0))
    nested, flat = Example.from_text("s", "f ( g ( x ) )"), Example.from_text("s", "f ( g )")
    assert divergences([nested], [flat], "brackets").compound == pytest.approx(1 - (1 / 3) ** 0.1)


@pytest.mark.parametrize(
    "rule", [{"by": "mcd"}, {"by": "length"}, {"by": "template"}, {"by": "random"}, {"by": "word", "words": "jump"}]
)
def test_every_rule_is_seeded_loses_nothing_and_keeps_the_atoms(rule):
    sets = Splitter(**rule).split(EXAMPLES)
    assert Counter(e for examples in sets.values() for e in examples) == Counter(EXAMPLES)
    assert sum(len({e.source for e in examples}) for examples in sets.values()) == len({e.source for e in EXAMPLES})
    known = {atom for example in sets["train"] for atom in atoms(example)}
    assert all(known.issuperset(atoms(example)) for example in sets["dev"] + sets["test"])
    assert sets == Splitter(**rule).split(EXAMPLES) != Splitter(**rule, seed=1).split(EXAMPLES)


def test_each_rule_holds_out_what_it_says():
    plain = commands(500)
    sets = Splitter(by="length").split([Example(("a",) * n, ("b",) * n) for n in range(1, 21)])
    assert len(sets["train"]) == 16
    assert max(len(e.target) for e in sets["train"]) < min(len(e.target) for e in sets["test"])
    sets = Splitter(by="word", words=["opposite left"]).split(plain)
    assert [{"opposite left" in e.texts()[0] for e in sets[name]} for name in ("train", "test")] == [{False}, {True}]
    sets = Splitter(by="template").split(plain)
    assert not {e.target for e in sets["train"]} & {e.target for e in sets["test"]}
    queries = [
        Example.from_text(f"size of {s}", f'size ( {s} , " {s.upper()}! " , {len(s)} )') for s in ("ohio", "texas")
    ]
    assert by_template([[query] for query in queries], None) == [[0, 1]]


def test_mcd_drives_compounds_apart_and_keeps_atoms_alike():
    sets = Splitter().split(commands(900))
    made, random = divergences(sets["train"], sets["test"]), of_random_split(sets["train"], sets["test"], None, 0)
    assert made.compound > random.compound + 0.15
    assert made.atom < 0.04


def test_scans_mcd_splits_measure_far_above_its_simple_split(store, cli):
    def compound(name):
        return json.loads(cli("split", f"dataset=scan_{name}", "format=json").out)["test"]["compound"]

    assert min(map(compound, ["mcd1", "mcd2", "mcd3"])) > 100 * compound("simple") > 0


def test_the_command(cli, tmp_path):
    (tmp_path / "all.tsv").write_text(as_tsv(EXAMPLES))
    words = "split", "input=all.tsv", "by=length", "output_dir=data", "format=json"
    made = json.loads(cli(*words).out)
    assert FileLayout().examples(tmp_path / "data/test.tsv") == Splitter(by="length").split(EXAMPLES)["test"]
    assert (
        json.loads(cli("split", "train=data/train.tsv", "test=data/test.tsv", "format=json").out)["test"]
        == made["test"]
    )
    cli(*words, "seed=1", fails="holds something else")
    cli("split", "input=all.tsv", "by=word", "words=absent", "output_dir=x", fails="no source has 'absent'")
    cli("split", "input=all.tsv", fails="give input and output_dir")


def test_an_error_names_the_keys_that_this_command_takes(cli, tmp_path):
    (tmp_path / "a.csv").write_text("en,de\n" + as_tsv(EXAMPLES).replace("\t", ",").partition("\n")[2])
    cli("neighbours", "dataset=files", "dataset.train=a.csv", fails="Set dataset.source and dataset.target")
    cli("split", "train=a.csv", "test=a.csv", fails="Set layout.source and layout.target")


def test_a_word_that_some_sources_share_does_not_cut_a_template_in_two():
    cities = [f"ci{number}" for number in range(3)]
    wordings = ["{} to {} please", "go between {} and {}"]
    examples = [
        Example.from_text(wording.format(a, b), f"( and ( from {a} ) ( to {b} ) )")
        for wording in wordings
        for a in cities
        for b in cities
    ]
    assert len(by_template([[example] for example in examples], None)) == 1


def test_a_misspelt_word_is_refused_even_beside_a_right_one():
    with pytest.raises(MetacompError, match=r"no source has 'wlak'\. Did you mean walk"):
        Splitter(by="word", words=["jump", "wlak"]).split(EXAMPLES)


sentences = st.lists(st.sampled_from("abcd"), min_size=1, max_size=5).map(tuple)
corpora = st.lists(st.builds(Example, sentences, sentences), min_size=30, max_size=60)


@pytest.mark.parametrize("by", ["template", "length", "word", "random", "mcd"])
@given(examples=corpora, seed=st.integers(0, 99))
def test_each_rule_keeps_its_promise(by, examples, seed):
    """Sources repeat here, some with several targets, and the two sides share words."""
    teachers = [Example((word,), (word,)) for word in "abcd"]
    try:
        sets = Splitter(by=by, words="a b" if by == "word" else None, seed=seed).split(examples + teachers)
    except MetacompError:
        reject()
    train, held = sets["train"], sets["dev"] + sets["test"]
    assert Counter(train + held) == Counter(examples + teachers)
    assert not {e.source for e in train} & {e.source for e in held}
    assert not {e.source for e in sets["dev"]} & {e.source for e in sets["test"]}
    assert {atom for e in held for atom in atoms(e)} <= {atom for e in train for atom in atoms(e)}
    if by == "template":
        assert not {e.target for e in train} & {e.target for e in held}
    if by == "length":
        longest_of_source = {e.source: len(e.target) for e in sorted(held, key=lambda e: len(e.target))}
        assert max(len(e.target) for e in train) < min(longest_of_source.values())
    if by == "word":
        assert all("a b" in e.texts()[0] for e in held)
        assert {e.source for e in train if "a b" in e.texts()[0]} <= {("a", "b")}


def test_a_column_of_ones_own_names_the_templates(cli):
    rows = [(f"{a} {b}", f"{b} {a}", f"t{(a + b) % 10}") for a in range(10) for b in range(10)]
    Path("all.tsv").write_text("".join("\t".join(row) + "\n" for row in [("source", "target", "kind"), *rows]))
    cli("split", "input=all.tsv", "by=template", "template=kind", "output_dir=data")
    kind_of = {source: kind for source, _, kind in rows}
    train, test = (FileLayout().examples(Path(f"data/{name}.tsv")) for name in ("train", "test"))
    trained = {kind_of[example.texts()[0]] for example in train}
    assert len(trained) == 8
    assert trained.isdisjoint(kind_of[example.texts()[0]] for example in test)
    cli("split", "input=all.tsv", "template=kind", "output_dir=other", fails="goes with by=template")
    cli("split", "input=all.tsv", "by=template", "template=knid", "output_dir=other", fails="Check template=knid")


@pytest.mark.parametrize("rule", [["by=template"], ["by=length"], ["by=word", "words=Kai's"]])
def test_smaller_tokens_change_no_rule(cli, rule):
    names = ["Kai's", "Lee's", "Kai", "Lee"]
    rows = [
        (f"{'please ' * more}call {name} {what}", f"{'Ask ' * more}CALL {name} {what.upper()}")
        for name in names
        for more in range(8)
        for what in ("a", "b", "c")
    ]
    Path("all.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in [("source", "target"), *rows]))
    for tokens in "words", "text":
        cli("split", "input=all.tsv", *rule, f"tokens={tokens}", f"output_dir={tokens}")
    held = [
        {*FileLayout().examples(Path(each, "test.tsv")), *FileLayout().examples(Path(each, "dev.tsv"))}
        for each in ("words", "text")
    ]
    assert held[0] <= held[1]  # With words, one `Kai's` must stay to teach it.
    assert len(held[1] - held[0]) <= 1


def test_a_dataset_that_is_measured_takes_its_settings(cli):
    Path("all.tsv").write_text(as_tsv(EXAMPLES))
    assert "dev" in json.loads(cli("split", "dataset=files", "dataset.train=all.tsv", "format=json").out)
    cli("split", "train=all.tsv", "test=all.tsv", "dataset.source=1", fails="goes with dataset=NAME")
