"""The grammar knows what it does not know."""

import random
from dataclasses import replace
from itertools import product

import pytest

from metacomp.datamodules.datasets.funql import GeoQueryFunql
from metacomp.datamodules.datasets.topv2 import Topv2
from metacomp.datamodules.grammar import induction, storage
from metacomp.datamodules.grammar.grammar import learn_grammar
from metacomp.datamodules.grammar.loose import training

pytestmark = pytest.mark.slow


def learn(pairs):
    return learn_grammar([(tuple(source.split()), tuple(target.split())) for source, target in pairs]).grammar


def test_an_idiom_that_is_set_aside_is_not_mistranslated_with_confidence(tmp_path):
    every = [
        (f"a{a} n{n} v{v}", f"V{v} IDIOM{n}" if n % 10 == a and n < 30 else f"V{v} N{n} A{a}")
        for a, n, v in product(range(10), range(40), range(12))
    ]
    random.Random(0).shuffle(every)
    storage.save(learn(every[:2_000]), tmp_path)
    grammar = storage.load(tmp_path)
    answers = [(grammar.parse(tuple(source.split())), tuple(target.split())) for source, target in every]
    sure = [grammar.target(answer.derivation) == target for answer, target in answers if answer.confidence > 0.7]
    assert grammar.summary.outliers > 20
    assert sum(sure) > 0.995 * len(sure)  # Train lacks an idiom or two.
    assert len(sure) > 0.5 * len(every)
    assert grammar.summary.accuracy == pytest.approx(0.92, abs=0.03)


def test_words_that_are_learned_by_heart_give_no_accuracy():
    endings = {"PAST": "ed", "THIRD": "s"}
    assert (
        learn((f"w{n} {tag}", f"w{n}{end}") for n in range(60) for tag, end in endings.items()).summary.accuracy < 0.05
    )


def test_an_unbalanced_target_is_no_answer():
    grammar = learn(
        (f"{verb} n{n}", f"[IN:{verb.upper()} [SL:WHO n{n} ] ]") for verb in ("call", "text") for n in range(30)
    )
    for source in "call n1", "call zoe", "text zoe smith", "call n1 n2", "n1 call", "call text n3":
        answer = grammar.parse(tuple(source.split()))
        text = "".join(grammar.target(answer.derivation)) if answer else ""
        assert text.count("[") == text.count("]")
    assert grammar.parse(("call", "n1"))
    unchecked = replace(grammar, brackets={})
    assert any(
        unchecked.parse(source) and not grammar.parse(source)
        for source in [("n1",), ("call", "n1", "n2"), ("call", "call", "n1"), ("call", "zoe")]
    )


def test_skipping_an_unknown_word_costs_confidence(store, monkeypatch):
    monkeypatch.setattr(training, "EPOCHS", 2)
    train = GeoQueryFunql(name="", split="nqg_standard").load(store).train
    grammar = learn(example.texts()[:2] for example in train)
    plain, negated = (grammar.parse(tuple(f"what states {word} border m0".split())) for word in ("", "never"))
    assert negated.confidence <= 0.5 < 0.7 < plain.confidence


def test_loose_rules_stay_finite_where_they_fit_badly_and_the_log_names_the_cure(store, monkeypatch, capfd):
    monkeypatch.setattr(training, "LITTLE_FOUND", 0)
    monkeypatch.setattr(training, "EPOCHS", 2)
    monkeypatch.setattr(induction, "MOST_SPLITS", 1_000)
    monkeypatch.setattr("logging.Logger.warning", lambda _, message: print(message))
    train = Topv2(name="", domain="weather", samples=25).load(store).train
    grammar = learn(example.texts()[:2] for example in train)
    assert all(table.isfinite().all() for table in grammar.loose.tables.values())
    assert any(grammar.parse(example.source) for example in train[:3])
    assert "model=anchored" in capfd.readouterr().out


def test_large_data_is_read_whole_only_if_a_sample_of_it_has_a_grammar(monkeypatch):
    monkeypatch.setattr("metacomp.datamodules.grammar.grammar.MOST_WITHOUT_A_PILOT", 100)
    regular = learn((f"a{a} n{n} v{v}", f"V{v} N{n} A{a}") for a, n, v in product(range(10), repeat=3))
    assert regular.summary.derived == 1_000
    monkeypatch.setattr("metacomp.datamodules.grammar.grammar.LITTLE_FOUND", 2)
    assert learn((f"a{a} n{n}", f"N{n} A{a}") for a, n in product(range(20), repeat=2)).summary.derived <= 40
