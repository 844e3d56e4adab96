import json
import logging
import lzma
import os
import random
import subprocess
import sys
from dataclasses import replace
from functools import cache

import languages
import numpy as np
import pytest
from support import DATA, ROOT, commands

from metacomp.core.errors import MetacompError
from metacomp.datamodules.augment.grammar import GrammarSamples
from metacomp.datamodules.augment.lexicon_swap import LexiconSwap
from metacomp.datamodules.datasets import scan
from metacomp.datamodules.datasets.funql import GeoQueryFunql
from metacomp.datamodules.example import Example
from metacomp.datamodules.grammar import storage
from metacomp.datamodules.grammar.grammar import learn_grammar
from metacomp.datamodules.grammar.kernel import DerivationKernel
from metacomp.datamodules.grammar.loose import training
from metacomp.datamodules.grammar.model import RuleModel

pytestmark = pytest.mark.slow


def learn(examples):
    """Every derivation that is kept must yield its example."""
    grammar, derivations, _ = learn_grammar([(example.source, example.target) for example in examples])
    for pair, derivation in derivations.items():
        assert (grammar.sources.decode(derivation.source()), grammar.target(derivation)) == pair
    assert len(derivations) == grammar.summary.derived
    return grammar


def accuracy(grammar, examples):
    answers = [grammar.parse(example.source) for example in examples]
    right = [a is not None and grammar.target(a.derivation) == e.target for a, e in zip(answers, examples, strict=True)]
    return sum(right) / len(right)


@cache
def around_right():
    rng = random.Random(0)
    train, test = scan.generate("around_right")
    return rng.sample(train, 4_000), rng.sample(test, 300)


@pytest.mark.parametrize("change", ["none", "renamed", "reversed", "wrong pairs"])
def test_scan_whatever_its_spelling_its_word_order_and_a_few_wrong_pairs(change):
    train, test = around_right()
    if change == "renamed":
        train, test = languages.renamed([train, test])
    elif change == "reversed":
        train, test = map(languages.reversed_sources, (train, test))
    elif change == "wrong pairs":
        train = languages.with_wrong_pairs(train)
    grammar = learn(train)
    assert accuracy(grammar, test) == 1
    assert (grammar.summary.outliers > 0) == (change == "wrong pairs")


def test_an_mcd_split_needs_the_refuted_links(store):
    corpus = scan.Scan(name="", split="mcd1").load(store)
    grammar = learn(corpus.train)
    assert accuracy(grammar, corpus.evaluation["dev"]) == 1
    assert all(grammar.parse(example.source).confidence > 0.9 for example in corpus.evaluation["dev"])
    unrefuted = replace(grammar, model=RuleModel(grammar.model.links, len(grammar.sources)))
    [wrong, *_] = [e for e in corpus.evaluation["dev"] if accuracy(unrefuted, [e]) == 0]
    assert not grammar.model.is_plausible(unrefuted.parse(wrong.source).derivation)
    assert grammar.parse(("jump", "backwards")) is None


@pytest.mark.parametrize("seed", range(100, 108))
def test_random_languages(seed):
    train, test = languages.RandomLanguage(seed).split(1_000)
    assert accuracy(learn(languages.with_wrong_pairs(train) if seed % 2 else train), test) >= 0.95


@pytest.fixture(scope="module")
def geoquery(store):
    corpus = GeoQueryFunql(name="", split="csl_template_1").load(store)
    train, dev = languages.renamed([corpus.train, corpus.evaluation["dev"]])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "EPOCHS", 2)
        return train, dev, learn(train)


def test_natural_language_with_every_word_renamed(geoquery):
    _, dev, grammar = geoquery
    assert not grammar.summary.is_strict
    assert accuracy(grammar, dev) > 0.6
    assert grammar.parse(("never", "seen", dev[0].source[0])) is None


def test_a_stored_grammar_parses_as_it_did_and_damage_is_noticed(geoquery, tmp_path):
    train, test = around_right()
    for grammar, examples in (geoquery[2], geoquery[1][:20]), (learn(train), test):
        storage.save(grammar, tmp_path)
        loaded = storage.load(tmp_path)
        assert [loaded.parse(e.source) for e in examples] == [grammar.parse(e.source) for e in examples]
    assert "\tX1 twice -> X1 X1\n" in (tmp_path / "rules.txt").read_text()
    record = json.loads((tmp_path / "grammar.json").read_text())
    [twice] = [rule for rule in record["rules"] if rule["source"] == [1, "twice"]]
    assert twice["count"] == sum(example.source.count("twice") for example in train)
    twice["count"] += 1
    (tmp_path / "grammar.json").write_text(json.dumps(record))
    with pytest.raises(MetacompError, match="is damaged"):
        storage.load(tmp_path)


def test_the_rules_depend_on_neither_the_order_of_the_file_nor_the_hash_seed(tmp_path):
    """Many wrong pairs, so that the loose rules are learned too."""
    code = """
import random, sys
from pathlib import Path
import languages
from metacomp.datamodules.grammar import grammar, storage
from metacomp.datamodules.grammar.loose import training
from metacomp.datamodules.grammar.model import RuleModel
training.EPOCHS, training.LITTLE_FOUND = 2, 0
train = languages.with_wrong_pairs(languages.RandomLanguage(1).sample(100, 2, 5), share=0.3)
random.Random(sys.argv[1]).shuffle(train)
storage.save(grammar.learn_grammar([(e.source, e.target) for e in train]).grammar, Path(sys.argv[1]))
"""
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": f"{ROOT / '.dev'}:{ROOT / 'benchmarks'}"}
        subprocess.run([sys.executable, "-c", code, seed], cwd=tmp_path, env=environment, check=True)
    first, second = (json.loads((tmp_path / seed / "grammar.json").read_text()) for seed in "12")
    assert first["loose"] is not None
    assert first == second


def test_data_with_no_grammar_says_so(store, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("metacomp"), "propagate", True)
    sides = (
        lzma.decompress((DATA / f"multi30k/val.lc.norm.tok.{side}.xz").read_bytes()).decode() for side in ("de", "en")
    )
    examples = [Example.from_text(*pair) for pair in zip(*(side.splitlines()[:150] for side in sides), strict=True)]
    assert learn(examples).summary.accuracy < 0.05
    assert "Little grammar was found" in caplog.text
    assert GrammarSamples().generate(examples) == []


@pytest.mark.parametrize("pairs", [[("a", "A")], [("a b", "A"), ("a b", "B")], [("a " * 300, "A"), ("b " * 300, "B")]])
def test_next_to_no_data(pairs):
    examples = [Example.from_text(*pair) for pair in pairs]
    assert accuracy(learn(examples), examples) == (0 if len(examples[0].source) > 200 else 1 / len(pairs))
    assert GrammarSamples().generate(examples) == LexiconSwap().generate(examples) == []


def nested(depth, noun="cat", verb="sleeps"):
    return Example.from_text(
        "she says " * depth + f"{noun} {verb}", "say ( " * depth + f"{verb.upper()} ( {noun.upper()} )" + " )" * depth
    )


@pytest.mark.parametrize(("stretch", "deepest"), [(1, 2), (2, 5), (3, 8)])
def test_samples_are_new_right_and_as_deep_as_asked(stretch, deepest):
    nouns, verbs = ["cat", "dog", "fox", "owl", "bee"], ["sleeps", "runs", "sings", "eats"]
    language = {nested(depth, noun, verb) for depth in range(12) for noun in nouns for verb in verbs}
    train = [
        nested(depth, noun, verb)
        for depth in range(3)
        for noun in nouns
        for verb in verbs
        if (noun, verb) != ("owl", "eats")
    ]
    samples = GrammarSamples(stretch=stretch).generate(train)
    assert set(samples) <= language - set(train)
    assert nested(0, "owl", "eats") in samples
    assert max(sample.source.count("says") for sample in samples) == deepest
    assert samples == GrammarSamples(stretch=stretch).generate(train[::-1])


def test_the_lexicon_swap_teaches_jump_with_right_examples_only():
    train, _ = scan.generate("jump")
    new = LexiconSwap(count=500).generate(train[::4])
    assert len(set(new) - set(train[::4])) == 500
    assert all(map(scan.is_right, new))
    assert any("jump" in example.source for example in new)


def test_the_derivation_kernel_counts_shared_rules_and_links():
    pairs = [(example.source, example.target) for example in around_right()[0]]
    commands = "walk twice", "run twice", "run thrice"
    pairs += [(source, scan.language()[source]) for source in (tuple(command.split()) for command in commands)]
    [scores] = DerivationKernel().scorer(pairs)(np.array([len(pairs) - 3]))
    # Each has three features: two rules and the link between them. Only `X1 twice` is shared.
    assert scores[-3:].tolist() == pytest.approx([1, 1 / 3, 0])


def test_a_target_that_doubles_with_each_word_is_not_written_out():
    verbs = ["walk", "run", "look", "jump"]
    train = [Example((verb, *["twice"] * n), (verb.upper(),) * 2**n) for verb in verbs for n in range(4)]
    grammar = learn(train)
    assert grammar.target(grammar.parse(("run", *["twice"] * 8)).derivation) == ("RUN",) * 256
    assert grammar.parse(("run", *["twice"] * 60)) is None


def test_rules_that_only_repeat_the_examples_are_not_called_accurate():
    train = [Example((f"w{n}",), (f"T{n}",)) for n in range(30)]
    assert learn(train).summary.accuracy == 0


def test_another_seed_does_not_induce_strict_rules_again(monkeypatch):
    pairs = [(example.source, example.target) for example in commands(150)]
    first = learn_grammar(pairs, seed=0).grammar
    monkeypatch.delattr("metacomp.datamodules.grammar.grammar.induce")
    assert learn_grammar(pairs, seed=1).grammar.model.rules == first.model.rules
