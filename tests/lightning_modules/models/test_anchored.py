"""The anchored network against enumeration, brute force and finite differences."""

import math
import pickle
from collections import Counter
from itertools import product

import pytest
import torch
from hypothesis import given, strategies as st
from pretend_gpu import DEVICE, pretending
from support import flat

from metacomp.core.brackets import USUAL_BRACKETS, is_balanced
from metacomp.datamodules.anchoring.targets import read_target, target_tensors
from metacomp.experiments.api import (
    Anchored,
    Batching,
    Example,
    Learner,
    Maml,
    PairedDataModule,
    Search,
    Vocabulary,
)
from metacomp.lightning_modules.models.anchored import chain, network
from metacomp.lightning_modules.models.anchored.counts import (
    LEAST_PROBABILITY,
    MOST,
    count_distribution,
    count_log_likelihood,
)
from metacomp.lightning_modules.models.anchored.order import Order

PAIRS = [("a x", "F ( x )"), ("b y z", "[ G y ] z"), ("a b w", "F ( [ G w ] )"), ("b", "H"), ("v a", "v H H")]
TRAIN = [Example.from_text(*pair) for pair in PAIRS]
REPEATING = [*TRAIN, Example.from_text("a u", "u u")]


def model_of(train=TRAIN, seed=0, **settings):
    torch.manual_seed(seed)
    vocabulary = Anchored.learn_vocabulary(train, Vocabulary.learn(train))
    return Anchored(vocabulary, hidden=8, inner=4, **settings).double().eval(), vocabulary


def one_example(model, words, texts):
    source = model._read_source(words)
    return model._encode([source]), target_tensors([read_target(texts, source, model.labels)])


@pytest.mark.parametrize("example", TRAIN)
@torch.no_grad()
def test_the_chain_sums_and_maximises_over_every_choice_of_anchors(example):
    model, _ = model_of()
    encoded, target = one_example(model, example.source, model.reader.split_target(example.target))
    [by_token] = model._transitions(encoded, target, model.stepper.tables())
    table = by_token.tolist()
    paths = {
        anchors: math.prod(table[t][i][j] for t, (i, j) in enumerate(zip((0, *anchors), anchors, strict=False)))
        for anchors in product(range(len(table[0])), repeat=len(table))
    }
    assert float(model([example]).log_probs) == pytest.approx(math.log(sum(paths.values())))
    assert paths[tuple(chain.best_anchors(by_token))] == pytest.approx(max(paths.values()))


@torch.no_grad()
def test_the_tokens_that_can_follow_a_prefix_sum_to_one():
    model, _ = model_of()
    words, prefix = ("a", "new", "New", "H"), [model.labels.texts[-1], "new"]
    every = {*model.labels.texts[1:], *model._read_source(words).tokens}

    def up_to(texts, length):
        by_token = model._transitions(*one_example(model, words, texts), model.stepper.tables())
        return float(chain.log_total(by_token[:, :length]).exp())

    following = up_to(prefix, 3) + sum(up_to([*prefix, text], 3) for text in every)
    assert following == pytest.approx(up_to(prefix, 2), rel=1e-6)


@given(st.lists(st.floats(-6, 6), min_size=1, max_size=8))
def test_counts_against_brute_force(log_odds):
    logits, wanted = torch.tensor(log_odds, dtype=torch.float64), [0.0] * (MOST + 1)
    for asks in product([0, 1], repeat=len(logits)):
        chances = [p if ask else 1 - p for p, ask in zip(logits.sigmoid().tolist(), asks, strict=True)]
        wanted[min(sum(asks), MOST)] += math.prod(chances)
    assert count_distribution(logits[None, :, None])[0, 0].tolist() == pytest.approx(wanted, abs=1e-9)


def test_the_counts_likelihood_is_that_of_every_column():
    logits = torch.randn(1, 4, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    wanted = count_distribution(logits)[0, [0, 1, 2], [2, 0, 1]].log().sum()
    assert float(count_log_likelihood(logits, torch.tensor([[0, 2, -1, 0]]))) == pytest.approx(float(wanted))


@torch.no_grad()
def test_a_loss_depends_on_neither_the_batch_nor_its_groups(monkeypatch):
    model, _ = model_of()
    alone = [model([example]) for example in TRAIN]
    for cells in 100, 10**6:
        monkeypatch.setitem(network.CELLS_AT_ONCE, "cpu", cells)
        log_probs, terms = model(TRAIN)
        torch.testing.assert_close(log_probs, torch.cat([each.log_probs for each in alone]))
        for name, term in terms.items():
            torch.testing.assert_close(term, sum(each.loss_terms[name] for each in alone))


def test_mamls_gradient_against_finite_differences():
    model, vocabulary = model_of(dropout=0.2)
    learner = Learner(model.train(), Maml(inner_lr=0.02))
    train, test = learner.losses(PairedDataModule(TRAIN, vocabulary, batching=Batching(size=4), as_text=True).batch(0))
    theta = learner.theta()
    direction = {name: torch.randn_like(value) for name, value in theta.items()}

    def objective(step):
        outcome = learner.objective({name: theta[name] + step * direction[name] for name in theta}, train, test)
        return float(outcome.train_loss + outcome.test_loss)

    slope = float(flat(learner.objective(theta, train, test).gradient) @ flat(direction))
    assert slope == pytest.approx((objective(1e-7) - objective(-1e-7)) / 2e-7, rel=1e-5)
    first_order = Maml(inner_lr=0.02, gradient="first_order")(theta, train, test).gradient
    assert float(flat(first_order) @ flat(direction)) != pytest.approx(slope, rel=1e-2)


def test_torch_func_gives_autograds_gradient():
    model, _ = model_of()

    def loss(theta):
        return torch.func.functional_call(model, theta, (TRAIN,)).log_probs.sum()

    theta = dict(model.named_parameters())
    wanted = torch.autograd.grad(loss(theta), list(theta.values()), materialize_grads=True)
    torch.testing.assert_close(tuple(torch.func.grad(loss)(theta).values()), wanted)


@torch.no_grad()
def test_a_copy_that_train_repeats_is_counted_as_often_as_the_source_has_it():
    repeated = Example.from_text("a x x", "F ( x x x x )")
    for train, counted in (TRAIN, 4), (REPEATING, 2):
        model, _ = model_of(train)
        _, target = one_example(model, repeated.source, model.reader.split_target(repeated.target))
        assert (target.columns >= len(model.labels)).sum() == counted
    assert model([repeated]).loss_terms["counts"] < -math.log(LEAST_PROBABILITY)


@pytest.mark.parametrize(
    ("train", "settings"), [(TRAIN, {}), (REPEATING, {"seed": 1, "count_floor": 0.01, "order_weight": 0.5})]
)
@torch.no_grad()
def test_the_search_against_exhaustive_search(train, settings):
    model, _ = model_of(train, **settings)
    model.order.rank.normal_(std=0.3)
    unit_order = Order(model.labels, 1).double()
    unit_order.load_state_dict(model.order.state_dict())
    words, longest, scores = ("x",), 3, {}
    texts = sorted({*model.labels.texts[1:], "x", "X"})
    for tokens in (each for length in range(1, longest + 1) for each in product(texts, repeat=length)):
        text = " ".join(model.reader.join(tokens))
        if not text or not is_balanced(text, USUAL_BRACKETS):
            continue
        encoded, target = one_example(model, words, tokens)
        score = chain.log_total(model._transitions(encoded, target, model.stepper.tables()))[0]
        for column, of_counts in enumerate(count_distribution(encoded.asks)[0]):
            score += of_counts[(target.columns == column).sum()].clamp(min=settings.get("count_floor", 3e-4)).log()
        penalties = settings.get("order_weight", 2) * unit_order.penalties(target.places)[0]
        score += sum(penalties[t, token] for t, token in enumerate(target.tokens[0]) if token < len(model.labels))
        scores[text] = max(float(score), scores.get(text, -math.inf))
    wanted = sorted(scores.items(), key=lambda pair: -pair[1])[:8]
    [found] = model.predict([words], Search(beam=2_000, length_base=longest, length_ratio=0).for_best(8))
    assert [text for text, _ in found] == [text for text, _ in wanted]
    assert [score for _, score in found] == pytest.approx([score for _, score in wanted], abs=1e-5)


@given(st.integers(0, 9), st.lists(st.lists(st.sampled_from("ab()]x"), min_size=1, max_size=4), min_size=2, max_size=2))
@torch.no_grad()
def test_any_network_writes_balanced_targets_whatever_is_beside_them(seed, sources):
    model, _ = model_of(seed=seed)
    model.stepper.stay_fit.bias -= 5  # So that it would rather not close its brackets.
    sources, limited = list(map(tuple, sources)), Search(beam=4, length_base=3, length_ratio=1)
    together = model.predict(sources, limited)
    assert all(len(ranked) == 4 for ranked in together)
    assert all(is_balanced(text, USUAL_BRACKETS) for ranked in together for text, _ in ranked)
    [alone] = model.predict(sources[:1], limited)
    assert [each.score for each in alone] == pytest.approx([each.score for each in together[0]])


def test_it_runs_on_another_device_and_never_waits_for_it_in_training():
    model, _ = model_of()
    wanted = model(TRAIN).log_probs.tolist()
    with torch.no_grad():
        predicted = model.predict([("a", "x"), ("b",)], Search()), model.explain(("a", "x"), ("x", "H"))
    with pretending() as waits:
        theta = {name: value.to(DEVICE) for name, value in [*model.named_parameters(), *model.named_buffers()]}
        with torch.nn.utils.stateless._reparametrize_module(model, theta), torch.no_grad():
            waits.clear()
            log_probs = model(TRAIN).log_probs
            model.train()(TRAIN)
            assert not waits
            assert log_probs.tolist() == pytest.approx(wanted)
            assert (
                model.eval().predict([("a", "x"), ("b",)], Search()),
                model.explain(("a", "x"), ("x", "H")),
            ) == predicted


def test_a_comma_of_the_source_is_not_counted_against_the_targets_separators():
    model, _ = model_of([Example.from_text("a b", "F ( A , B , C )")] * 2)
    source, target = model._read(Example.from_text("a , b", "F ( A , B , C )"))
    assert "," not in source.tokens
    assert [
        column for token, column in zip(target.tokens, target.columns, strict=True) if token == model.labels.ids[","]
    ] == [-1, -1]


def test_it_can_be_sent_to_another_process():
    model, _ = model_of()
    wanted = model(TRAIN).log_probs
    torch.testing.assert_close(pickle.loads(pickle.dumps(model))(TRAIN).log_probs, wanted)


def test_processes_share_a_batchs_examples_out():
    data = PairedDataModule(TRAIN, model_of()[1], batching=Batching(size=5), as_text=True)
    shards = [data.batch(0, rank, 6).train for rank in range(6)]
    assert Counter(example for shard in shards for piece in shard.pieces for example in piece) == Counter(TRAIN)
    assert {shard.examples for shard in shards} == {5}
