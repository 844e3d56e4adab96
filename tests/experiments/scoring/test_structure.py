"""Metrics on trees, against values worked out by hand."""

import pytest

from metacomp.datamodules.example import Example
from metacomp.experiments.scoring.structure import BracketF1, UnorderedMatch, WellFormed

SPARQL = "SELECT ?x WHERE { ?x r M0 . ?x s M1 }"
SQL = "SELECT a FROM t AS u WHERE u.x = 1 AND ( y = 2 OR z = 3 ) AND w IN ( SELECT b FROM v WHERE p AND q )"


@pytest.mark.parametrize(
    ("trees", "target", "prediction", "is_right"),
    [
        ("sparql", SPARQL, "SELECT ?x WHERE { ?x s M1 . ?x r M0 . ?x r M0 }", True),
        ("sparql", SPARQL, "SELECT ?x WHERE { ?x s M0 . ?x r M1 }", False),
        ("sparql", SPARQL, "SELECT ?y WHERE { ?x r M0 . ?x s M1 }", False),
        ("sparql", SPARQL, "SELECT ?x WHERE { ?x r M0 . ?x s M1", False),
        ("clauses", "GET a FILTER b c TOP 1", "GET a TOP 1 FILTER b c", True),
        ("clauses", "GET a FILTER b c TOP 1", "GET a TOP 1 FILTER c b", False),
        ("clauses", "GET a", "", False),
        (
            "sql",
            SQL,
            "SELECT a FROM t AS u WHERE w IN ( SELECT b FROM v WHERE q AND p ) AND ( z = 3 OR y = 2 ) AND u.x = 1",
            True,
        ),
        ("sql", SQL, SQL.replace("u.x", "t.x"), False),
        ("sql", SQL, SQL.replace("( y = 2 OR z = 3 )", "y = 2 OR z = 3"), False),
        ("sql", SQL, f"{SQL} ; SELECT 1", False),
        ("sql", "SELECT ( (", "SELECT (", False),
    ],
)
def test_unordered_match(trees, target, prediction, is_right):
    assert UnorderedMatch(trees=trees).verdict(Example.from_text("x", target), prediction) == is_right


def test_bracket_f1_and_well_formed():
    example = Example.from_text("x", "[A a [B b c ] [C d ] ]")
    predictions = ["[A a [B b ] c [C d ] ]", "[A a [B b c ]", ""]  # Two of three right, and then none of none.
    assert BracketF1().score([example] * 3, predictions) == pytest.approx(2 * 2 / (9 + 3))
    assert [WellFormed(trees="sexpr").verdict(example, each) for each in predictions] == [True, False, False]


@pytest.mark.parametrize(
    ("trees", "target", "junk"),
    [
        ("sexpr", "[A a ]", ["a b", "[A a ] [A a ]", "[A a ] b", "( A a )"]),
        ("sexpr", "( f a )", ["a", "( f a ) b"]),
        ("brackets", "f ( a )", ["a b", "f ( a ) g ( b )"]),
        ("sql", "SELECT a FROM t", ["hello", "SELECT", "a = b"]),
    ],
)
def test_words_that_are_no_single_tree_are_not_well_formed(trees, target, junk):
    metric, example = WellFormed(trees=trees), Example.from_text("x", target)
    assert metric.verdict(example, target)
    assert not [each for each in junk if metric.verdict(example, each)]


def test_words_without_brackets_have_no_bracket_in_common():
    assert BracketF1().score([Example.from_text("x", "a b")], ["c d"]) == 0


def test_only_a_list_of_funql_is_unordered():
    metric = UnorderedMatch(trees="prefix")
    assert metric.verdict(Example.from_text("x", "_f ( or a b c d )"), "_f ( or c d a b )")
    assert not metric.verdict(Example.from_text("x", "_services a b c d"), "_services c d a b")
