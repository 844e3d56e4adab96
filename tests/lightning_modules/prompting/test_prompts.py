import math

import numpy as np
import pytest
from hypothesis import given, strategies as st

from metacomp.experiments.api import Bm25Kernel, Example, LevenshteinKernel, StringKernel
from metacomp.lightning_modules.prompting.shots import Shots
from metacomp.lightning_modules.prompting.text import Layout, TargetStyle

sentences = st.lists(st.lists(st.sampled_from("abcde"), min_size=1, max_size=5).map(tuple), min_size=1, max_size=6)
LAYOUT = Layout("Do it.", "Input: {source}\nOutput: {target}")


@given(sentences, sentences)
def test_bm25_against_its_formula(queries, items):
    def weight(word, item):
        holders, count = sum(word in each for each in items), item.count(word)
        length = len(item) * len(items) / sum(map(len, items))
        return (
            math.log(1 + (len(items) - holders + 0.5) / (holders + 0.5))
            * count
            * 2.2
            / (count + 1.2 * (0.25 + 0.75 * length))
        )

    wanted = [[sum(weight(word, item) for word in query) for item in items] for query in queries]
    np.testing.assert_allclose(Bm25Kernel().query_scorer(queries, items)(np.arange(len(queries))), wanted)


@pytest.mark.parametrize("kernel", [None, Bm25Kernel(), LevenshteinKernel(), StringKernel()])
@given(train=sentences, sources=sentences, cover=st.booleans())
def test_a_sources_examples_depend_on_neither_the_other_sources_nor_trains_order(kernel, train, sources, cover):
    examples = [Example(source, (f"T{len(source)}",)) for source in train]
    together = Shots(examples, 3, kernel, cover, seed=1).choose(sources)
    assert Shots(examples[::-1], 3, kernel, cover, seed=1).choose(sources[-1:]) == together[-1:]
    assert all(len(set(chosen)) == min(3, len(set(examples))) for chosen in together)


def test_covering_takes_each_word_once_where_the_nearest_repeat_one_another():
    pairs = [("a b c x", "F"), ("a b c y", "F"), ("a b c z z", "G"), ("d q q q q", "H")]
    examples, source = [Example.from_text(*pair) for pair in pairs], tuple("abcd")
    [nearest], [covering] = (
        Shots(examples, 2, LevenshteinKernel(), cover, 0).choose([source]) for cover in (False, True)
    )
    assert [[each.target[0] for each in chosen] for chosen in (nearest, covering)] == [["F", "F"], ["H", "F"]]


def test_the_nearest_example_stands_last_and_braces_are_text():
    shots = [Example.from_text("near {target}", "N"), Example.from_text("far", "{0}")]
    wanted = "Do it.\n\nInput: far\nOutput: {0}\n\nInput: near {target}\nOutput: N\n\nInput: {x}\nOutput:"
    assert LAYOUT.prompt(("{x}",), shots).text == wanted
    turns = [message["content"] for message in LAYOUT.prompt(("x",), shots[1:]).messages]
    assert turns == ["Do it.\n\nInput: far\nOutput:", "{0}", "Input: x\nOutput:"]


@pytest.mark.parametrize(
    "reply",
    [
        " f ( a: b )",
        "Output: f ( a: b )\n\nInput: more\nOutput: f ( c )",
        "Input: go\nOutput: f ( a: b )",
        "Sure! Here it is:\n\nf ( a: b )\n\nThis calls f .",
        "The output is: f ( a: b )",
        "Here:\n```lisp\nf ( a:\n b )\n```\nDone.",
        "```f ( a: b )```",
        "**Output:** f ( a: b )",
        "f ( c ) or so\n</think>\nf ( a: b )",
        "f\n( a: b\n)\n\nDone.",
        "It would be `f ( a: b )`, I think.",
        "<think>f ( c )?</think>\nf ( a: b )",
    ],
)
def test_the_answer_is_found_in_a_reply(reply):
    assert LAYOUT.answer(reply, TargetStyle([("f", "(", "c", ")")])).split() == ["f", "(", "a:", "b", ")"]


@pytest.mark.parametrize(
    ("target", "chatter", "answer"),
    [
        ('{"n": 1}', "", '{"city": "Paris", "n": 2}'),
        ("Hallo: die Katze", "", "Achtung: der Hund"),
        ("call(name=bob)", "Here is the output:\n", "call(name=zoe)"),
    ],
)
def test_an_answer_with_new_words_stays_whole(target, chatter, answer):
    assert LAYOUT.answer(chatter + answer, TargetStyle([tuple(target.split())])) == answer
