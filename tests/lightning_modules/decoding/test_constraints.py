import re
from itertools import product
from pathlib import Path

import pytest
import torch
from support import FILES, TINY, predictions, toy_model

from metacomp.core.brackets import USUAL_BRACKETS, is_balanced
from metacomp.experiments.api import Constraint, Example, Search, Vocabulary, load_run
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


@pytest.mark.parametrize("tokens", ["words", "characters"])
@pytest.mark.parametrize("beam", [1, 3])
def test_every_output_of_an_untrained_network_is_well_formed(tokens, beam):
    vocabulary, constraint = Vocabulary.learn(TRAIN, tokens), fitted(TRAIN)
    network = Network(toy_model("lstm", vocabulary), vocabulary)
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
def test_counting_brackets_changes_no_greedy_answer_and_spares_second_searches(monkeypatch, tokens, seed):
    train = [*TRAIN, Example.from_text("b a", "[IN:A ( ( a )) ]"), Example.from_text("a (", "[IN:A ( a )( b )]")]
    vocabulary, constraint = Vocabulary.learn(train, tokens), fitted(train)
    network = Network(toy_model("lstm", vocabulary), vocabulary)
    torch.manual_seed(seed)
    for parameter in network.model.parameters():
        parameter.data.normal_(std=0.7)
    sources = [each for length in (1, 2, 3) for each in product("ab(", repeat=length)]
    searched_again, start = [], Constrained.start
    monkeypatch.setattr(Constrained, "start", lambda self, ids: searched_again.extend(ids) or start(self, ids))

    def answers(constraint):
        searched_again.clear()
        found = network.predict(sources, Search(length_base=9, length_ratio=0, constraint=constraint))
        return [[text for text, _ in ranked] for ranked in found], len(searched_again)

    (counted, few), (asked, many) = answers(constraint), answers(Uncounted(inner=constraint))
    assert counted == asked
    assert few < many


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
    cli(*FILES, "search.constraint=bracket", fails="Did you mean brackets")
