from contextlib import suppress

import pytest
from hypothesis import given, strategies as st

from metacomp.core.errors import MetacompError
from metacomp.datamodules.example import Example
from metacomp.datamodules.targets.trees import PARSERS, check_format_fits, target_tree


def parse(target, form, source="a b"):
    return str(target_tree(Example.from_text(source, target, origin="f, line 7"), form))


def test_cogs_trees():
    control = "* girl ( x _ 1 ) ; need . agent ( x _ 2 , x _ 1 ) AND need . xcomp ( x _ 2 , x _ 4 )"
    control += " AND cook . agent ( x _ 4 , x _ 1 )"
    assert parse(control, "cogs", "The girl needed to cook .") == "need(cook(*girl))"
    passive = "help . agent ( x _ 3 , Emma ) AND rose ( x _ 1 ) AND help . theme ( x _ 3 , x _ 1 )"
    assert parse(passive, "cogs", "A rose was helped by Emma .") == "help(rose, emma)"
    assert parse("LAMBDA a . pen ( a )", "cogs", "pen") == "pen"
    assert parse("Paula", "cogs", "Paula") == "paula"


@pytest.mark.parametrize(
    ("form", "target", "expected"),
    [
        ("variable_free", "eat ( agent = * cat , theme = cake ( nmod . on = Bed ) )", "eat(*cat, cake(bed))"),
        ("brackets", 'f(a, g ( "x, )" ), (b, c))', 'f(a, g("x, )"), ()(b, c))'),
        ("sexpr", "(and (p x) (q x y))", "and(p(x), q(x, y))"),
        (
            "sql",
            "SELECT MAX( T0.AREA ) FROM STATE AS T0 WHERE T0.N > 5 ;",
            "SELECT(MAX(area), FROM(state), WHERE(GT(n, 5)))",
        ),
    ],
)
def test_formats(form, target, expected):
    assert parse(target, form) == expected


@pytest.mark.parametrize(
    ("form", "target", "message"),
    [
        ("brackets", "f ( a", "never closed"),
        ("sexpr", "a )", "closes nothing"),
        ("cogs", "I_JUMP I_JUMP", "not a term"),
        ("sql", "SELECT ( FROM", "not a 'sql' tree"),
        ("brackets", "f(" * 101 + "a" + ")" * 101, "100 levels"),
        ("brackets", "(" * 40_000 + ")" * 40_000, "100 levels"),
        ("sql", "SELECT " + "(" * 900 + "1" + ")" * 900, "(100 levels|depth)"),
        ("brackets", "f(" + "a," * 500 + ")", "500 nodes"),
    ],
    ids=range(8),
)
def test_faults_and_limits(form, target, message):
    with pytest.raises(MetacompError, match=f"f, line 7: .*{message}"):
        parse(target, form)


WORDS = [
    *'(),;*=."a',
    "AND",
    "x _ 1",
    "SELECT",
    "FROM",
    "f . r ( x _ 1 , x _ 2 )",
    "f . r ( x _ 2 , x _ 1 )",
    "g ( a , a )",
]


@pytest.mark.parametrize("form", PARSERS)
@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=9).map(" ".join))
def test_any_target_gives_a_tree_or_our_error(form, target):
    with suppress(MetacompError):
        assert isinstance(parse(target, form), str)


@given(st.permutations(range(60)))
def test_a_recogs_tree_does_not_depend_on_its_variables_numbers(numbers):
    form = "* dog ( {0} ) ; Emma ( {1} ) ; cake ( {2} ) ; give ( {3} ) AND agent ( {3} , {0} ) "
    form += "AND recipient ( {3} , {1} ) AND theme ( {3} , {2} )"
    assert parse(form.format(*numbers), "cogs", "The dog gave Emma a cake .") == "give(*dog, emma, cake)"


@pytest.mark.parametrize(
    ("form", "source", "target", "tree"),
    [
        ("sexpr", "x", "[IN:CALL [SL:WHO Kai :) ] [SL:WHEN noon ] ]", "IN:CALL(SL:WHO(Kai, :)), SL:WHEN(noon))"),
        ("sexpr", "x", "[ f [ g a ] b ]", "f(g(a), b)"),
        ("sparql", "x", "SELECT ?x WHERE { ?x r M0 . FILTER ( ?x != M0 ) }", "SELECT ?x WHERE(r(?x, M0), !=(?x, M0))"),
        ("clauses", "top USB mail", "GET mail SEARCH USB TOP 1", "()(GET(mail), SEARCH(USB), TOP(1))"),
    ],
)
def test_square_brackets_sparql_and_clauses(form, source, target, tree):
    assert str(target_tree(Example.from_text(source, target), form)) == tree


@pytest.mark.parametrize(
    ("form", "target"),
    [("brackets", "[IN:A [SL:B c ] ]"), ("sexpr", "SELECT count ( * ) { ?x r M0 . FILTER ( ?x != M0 ) }")],
)
def test_a_format_that_reads_brackets_as_words_is_refused(form, target):
    with pytest.raises(MetacompError, match="are flat, though they hold brackets"):
        check_format_fits([Example.from_text("x", target)], form)
    check_format_fits([Example.from_text("x", "( f a b )")], form)
