"""Reversible forms: SPARQL's grouping, and a user's own."""

from pathlib import Path

import pytest
from hypothesis import given, strategies as st
from support import ROOT, result

from metacomp.datamodules.example import Example
from metacomp.datamodules.targets.grouped import GroupedSparql
from metacomp.datamodules.targets.trees import target_tree
from metacomp.experiments.api import Form, MetacompError, load_run

ENDS = st.sampled_from(["?x0", "?x1", "M0", "M1"])


def query(*conjuncts):
    return tuple(f"SELECT ?x0 WHERE {{ {' . '.join(conjuncts)} }}".split())


def test_grouping_merges_objects_and_then_relations():
    target = query("?x0 r M0", "?x0 r M1", "?x0 s M0", "?x0 s M1", "?x0 t M0", "FILTER ( ?x0 != M0 )", "M1 r M0")
    assert tuple(GroupedSparql().there((), target)) == query(
        "?x0 r , s M0 , M1", "?x0 t M0", "M1 r M0", "FILTER ( ?x0 != M0 )"
    )


@given(st.sets(st.tuples(ENDS, st.sampled_from("rst"), ENDS).map(" ".join), min_size=1))
def test_grouping_keeps_the_triples_and_the_tree(triples):
    target = query(*sorted(triples))
    grouped = tuple(GroupedSparql().there((), target))
    assert GroupedSparql().restore((), grouped) == target
    assert set(target_tree(Example((), grouped), "sparql").children) == set(
        target_tree(Example((), target), "sparql").children
    )


def test_a_malformed_prediction_stays_as_it_is():
    assert GroupedSparql().restore((), query("?x0 r , M0")) == query("?x0 r , M0")


def test_stored_notes_open():
    assert Form().loaded(ROOT / "tests/stored/v2_way_back.json").notes == {"first": ["a", "b"]}


def test_notes_must_be_json():
    class WithSet(Form):
        def take_notes(self, train):
            return {"words": {1}}

    with pytest.raises(MetacompError, match="Give only what JSON can hold"):
        WithSet().fitted([])


@pytest.fixture
def with_form(own, toy):
    def words(code):
        own("mine", code)
        Path("conf/via").mkdir(parents=True, exist_ok=True)
        Path("conf/via/mine.yaml").write_text("_target_: mine.Mine")
        return *toy, "--config-dir", "conf", "dataset.via=mine", "objective=supervised", "output_dir=run"

    return words


def test_a_users_form_is_learned_and_turned_back(cli, with_form):
    words = with_form("""
        class Mine(Form):
            def take_notes(self, train):
                return {"hint": f"hint{len(train)}"}

            def shown(self, source):
                return [self.notes["hint"], *source]

            def there(self, source, target):
                return [word.lower() for word in reversed(target)]

            def back(self, source, target):
                assert source[0] != self.notes["hint"]
                return [word.upper() for word in reversed(target)]
    """)
    cli(*words, "trainer.max_steps=80")
    assert result("run")["metrics"]["test"]["exact_match"] > 0.8
    run = load_run("run")
    assert {"hint60", "i_walk"} <= {*run.vocabulary.source.tokens, *run.vocabulary.target.tokens}
    assert run.predict(["walk left twice"]) == ["I_LEFT I_WALK X2"]


@pytest.mark.parametrize(
    ("there", "complaint"),
    [("target[:1]", "cannot restore"), ("'text'", "Give a list of words"), ("[]", "leaves the target empty")],
)
def test_a_faulty_form_is_refused_before_training(cli, with_form, there, complaint):
    words = with_form(f"""
        class Mine(Form):
            def there(self, source, target):
                return {there}

            def back(self, source, target):
                return target
    """)
    cli(*words, fails=complaint)
    assert not Path("run").exists()


def test_an_unknown_form_names_the_choices(cli, toy):
    cli(*toy, "dataset.via=x", fails="Choose from: grouped_sparql, variable_free")
    cli(*toy, "dataset.via=grouped_sparql", fails="train.tsv, line 2: the target is no SPARQL")
    cli(*toy, "dataset.via.mark=a", fails="Choose one: dataset.via=NAME")


def test_a_form_has_settings_and_a_name_in_the_report(cli, toy, with_form):
    words = with_form("""
        class Mine(Form):
            mark: str = "a"

            def there(self, source, target):
                return [self.mark, *target]

            def back(self, source, target):
                return target[1:]
    """)
    cli(*words, "dataset.via.mark=b", "output_dir=runs/with")
    assert "b" in load_run("runs/with").vocabulary.target.tokens
    cli(*toy, "objective=supervised", "output_dir=runs/without")
    assert "via=mine" in cli("report", "runs=runs").out
