import re
from itertools import product
from pathlib import Path

import pytest
import torch
from support import FILES, TINY, predictions, toy_model

from metacomp.core.brackets import USUAL_BRACKETS, is_balanced
from metacomp.datamodules.vocabulary import EOS
from metacomp.experiments.api import Constraint, Example, MetacompError, Search, State, Vocabulary, load_run
from metacomp.experiments.config.composing import resolve
from metacomp.experiments.config.data_settings import DataSettings
from metacomp.lightning_modules.constraints import SYMBOL, Brackets, LarkGrammar
from metacomp.lightning_modules.decoding.constrained import Constrained
from metacomp.lightning_modules.decoding.network import Network

TRAIN = [
    Example.from_text(*pair) for pair in [("a b", "[IN:A [SL:B b ] ]"), ("b", "[IN:A ( b ) ]"), ("a", "[IN:A a ]")]
]


def fitted(train):
    return Brackets().with_notes(Brackets().take_notes(train))


@pytest.mark.parametrize(("tokens", "copy"), [("words", False), ("words", True), ("characters", False), ("bpe", False)])
@pytest.mark.parametrize("beam", [1, 3])
def test_every_output_of_an_untrained_network_is_well_formed(tokens, copy, beam):
    vocabulary, constraint = Vocabulary.learn(TRAIN, tokens, bpe_size=24), fitted(TRAIN)
    network = Network(toy_model("lstm", vocabulary, copy=copy), vocabulary)
    sources = [each for length in (1, 2, 3) for each in product("ab", repeat=length)]
    with torch.no_grad():
        for parameter in network.model.parameters():
            parameter *= 4
    free, kept = (
        network.predict(sources, Search(beam=beam, length_base=9, constraint=each)) for each in (None, constraint)
    )
    assert not all(is_balanced(text, USUAL_BRACKETS) for ranked in free for text, _ in ranked)
    assert all(kept)
    for text, _ in (each for ranked in kept for each in ranked):
        assert is_balanced(text, USUAL_BRACKETS)
        assert set(re.findall(r"[\[(] ?([^\s()\[\]]+)", text)) <= {"IN:A", "SL:B", "a", "b"}


class Uncounted(Constraint):
    """The same targets, found by asking about each token."""

    inner: Constraint

    def may_start(self, source, text):
        return self.inner.may_start(source, text)

    def accepts(self, source, text):
        return self.inner.accepts(source, text)

    def finished(self, source, text):
        return self.inner.finished(source, text)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("tokens", ["words", "characters"])
def test_counting_brackets_changes_no_greedy_answer(tokens, seed):
    train = [*TRAIN, Example.from_text("b a", "[IN:A ( ( a )) ]"), Example.from_text("a (", "[IN:A ( a )( b )]")]
    vocabulary, constraint = Vocabulary.learn(train, tokens), fitted(train)
    network = Network(toy_model("lstm", vocabulary), vocabulary)
    torch.manual_seed(seed)
    for parameter in network.model.parameters():
        parameter.data.normal_(std=0.7)
    sources = [each for length in (1, 2, 3) for each in product("ab(", repeat=length)]

    def answers(constraint):
        found = network.predict(sources, Search(length_base=9, length_ratio=0, constraint=constraint))
        return [[text for text, _ in ranked] for ranked in found]

    assert answers(constraint) == answers(Uncounted(inner=constraint)) != answers(None)


class Sentence(Constraint):
    """Round brackets balance, and a full stop ends it."""

    pairs: dict = {"(": ")"}  # noqa: RUF012

    def brackets(self):
        return self.pairs

    def may_start(self, source, text):
        return all(text[:end].count("(") >= text[:end].count(")") for end in range(len(text) + 1))

    def accepts(self, source, text):
        return self.may_start(source, text) and text.count("(") == text.count(")") and text.endswith(".")

    def finished(self, source, text):
        return text + " )" * (text.count("(") - text.count(")")) + " ."


class Scripted(torch.nn.Module):
    """At each step it likes the given tokens best, in their order."""

    def __init__(self, size, script):
        super().__init__()
        self.scores = torch.nn.Parameter(torch.full((len(script), size), -20.0))
        for step, liked in enumerate(script):
            self.scores.data[step, liked] = -torch.arange(len(liked)).float()

    def start(self, source):
        return State({})

    def step(self, previous, state):
        return self.scores[state.time].expand(*previous.shape, -1).clone()


def test_a_users_brackets_rule_out_no_copy_and_cut_no_answer_short():
    vocabulary = Vocabulary(["a"], ["x", "y", ")", "."])
    x, y, closing, stop, copied = range(4, 9)

    def answer(source, script, constraint):
        network = Network(Scripted(copied + 1, script), vocabulary)
        [[found]] = network.predict([(source,)], Search(length_base=5, length_ratio=0, constraint=constraint))
        return found.text

    assert answer("f(", [[copied], [x], [closing, EOS], [y], [stop], [EOS]], Sentence()) == "f( x ) y ."
    assert answer("a", [[x], [EOS, y], [stop], [EOS]], Sentence()) == "x y ."
    with pytest.raises(MetacompError, match="two different characters"):
        answer("a", [[x], [EOS]], Sentence(pairs={"begin": "end"}))


def test_brackets_alone_need_no_second_search(monkeypatch):
    monkeypatch.delattr(Constrained, "start")
    vocabulary = Vocabulary(["a"], ["f((", ")", "))", "."])
    two_open, closing, two_closing, stop = range(4, 8)
    script = [[closing, two_open], [EOS, closing], [two_closing, EOS, closing], [stop], [EOS]]
    [[found]] = Network(Scripted(8, script), vocabulary).predict([("a",)], Search(constraint=Sentence()))
    assert found.text == "f(( ) ) ."


@pytest.mark.parametrize("tokens", ["words", "text", "characters", "bpe"])
@pytest.mark.parametrize("seed", range(3))
def test_a_grammar_of_one_text_gets_it_from_any_network(tokens, seed):
    target = "Call KAI (at z\u00fcrich), now"
    vocabulary = Vocabulary.learn([Example.from_text("a", target)], tokens, bpe_size=30)
    network = Network(toy_model("lstm", vocabulary), vocabulary)
    torch.manual_seed(seed)
    for parameter in network.model.parameters():
        parameter.data.normal_()
    search = Search(length_base=60, constraint=LarkGrammar(grammar=f'start: "{target}"'))
    assert [text for [(text, _)] in network.predict([("a",)], search)] == [target]


def test_a_source_with_no_answer_is_told_of(caplog):
    vocabulary = Vocabulary.learn(TRAIN)
    search = Search(constraint=LarkGrammar(grammar='start: "unwritable"'))
    assert Network(toy_model("lstm", vocabulary), vocabulary).predict([("a",)], search) == [[]]
    assert "For 1 of 1 sources" in caplog.text


def test_a_wide_search_finds_the_best_targets_of_a_grammar():
    train = [Example.from_text("a", "x y z")]
    vocabulary = Vocabulary.learn(train)
    network = Network(toy_model("lstm", vocabulary), vocabulary)
    every = [Example(("a",), ("x", *middle, "z")) for length in range(3) for middle in product("xy", repeat=length)]
    wanted = sorted(zip(network.losses(every), every, strict=True), key=lambda pair: pair[0])[:3]
    grammar = LarkGrammar(grammar='start: "x " ("x " | "y ")* "z"')
    search = Search(beam=20, length_penalty=0, length_base=4, length_ratio=0, constraint=grammar)
    [found] = network.predict([("a",)], search.for_best(3))
    assert found == [(example.texts()[1], pytest.approx(-loss)) for loss, example in wanted]


@pytest.mark.parametrize(
    "name",
    [
        "geoquery_funql",
        "geoquery_sql_query",
        "topv2",
        "okapi",
        "atis_funql",
        "overnight",
        "text2sql",
        "cogs",
        "cfq_mcd1",
    ],
)
def test_no_right_answer_is_ruled_out_unless_it_has_a_word_that_nothing_taught(store, name):
    settings = DataSettings.of(resolve([f"dataset={name}"]))
    corpus = settings.dataset.load(store)
    constraint = fitted(corpus.train)
    known = set(constraint.notes["symbols"])
    for example in (each for of_set in corpus.evaluation.values() for each in of_set[:: 1 + len(of_set) // 300]):
        text = example.texts()[1]
        if constraint.accepts(example.source, text):
            assert all(constraint.may_start(example.source, text[:end]) for end in range(0, len(text), 37))
        else:
            assert set(SYMBOL.findall(text)) - known - set(example.source), text


def test_a_finished_run_gains_a_grammar_file_without_training(cli, toy, no_training):
    cli(*TINY, "objective=supervised", "output_dir=run")
    no_training()
    Path("g.lark").write_text('start: "I_WALK" (" X2")?\n')
    cli(*TINY, "objective=supervised", "search.constraint=g.lark", "output_dir=run")
    Path("g.lark").write_text("start: missing\n")
    assert {*predictions("run"), *load_run("run").predict(["jump left"], beam=2)} <= {"I_WALK", "I_WALK X2"}
    cli(*FILES, "search.constraint=g.lark", fails="the grammar is faulty")
    Path("g.lark").write_text('start: "I_LEFT" "I_WALK"\n')
    cli(*FILES, "search.constraint=g.lark", fails="rejects 60 of the 60 training targets")
    cli(*FILES, "search.constraint=bracket", fails="Did you mean brackets")
