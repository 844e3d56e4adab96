"""The packed models against PyTorch's own layers, and search against enumeration."""

from itertools import product

import numpy as np
import pytest
import torch
from padded import Padded
from support import ALL_MODELS, MODELS, commands, maml_by_autograd, toy_data, toy_model
from torch.nn.attention import SDPBackend, sdpa_kernel

from metacomp.datamodules.batching.batch import Batch, Tokens
from metacomp.datamodules.example import Example
from metacomp.datamodules.vocabulary import BOS, EOS, PAD, UNK, Vocabulary
from metacomp.lightning_modules.decoding.network import Network, _batches
from metacomp.lightning_modules.decoding.search import beam_search, greedy
from metacomp.lightning_modules.learner import Learner
from metacomp.lightning_modules.models import attention
from metacomp.lightning_modules.objectives import Maml
from metacomp.lightning_modules.predictor import Search, ranked_predictions


@pytest.mark.parametrize("group", [60, 10**6], ids=["groups", "whole"])
@pytest.mark.parametrize("kind", MODELS)
def test_the_fast_path_gives_the_gradient_of_the_plain_padded_one(monkeypatch, kind, group):
    monkeypatch.setattr(attention, "SCORES_IN_A_GROUP", group)
    data = toy_data(size=9)
    learner, batch = Learner(toy_model(kind, data.pool.vocabulary).double(), Maml(inner_lr=0.05)), data.batch(0)
    ours = learner.objective(learner.theta(), *learner.losses(batch))

    plain = Padded(learner.model, dropout=0)
    theta = {name: value for name, value in plain.named_parameters() if value.requires_grad}
    with sdpa_kernel(SDPBackend.MATH):
        train_loss, test_loss = maml_by_autograd(plain, theta, batch, 0.05)
    torch.testing.assert_close((ours.train_loss, ours.test_loss), (train_loss, test_loss))
    torch.testing.assert_close(plain.translate(ours.gradient), {name: value.grad for name, value in theta.items()})


def predict(model, vocabulary, sources, search):
    return ranked_predictions(Network(model, vocabulary), sources, search)


def log_probability(model, source, ids):
    target = torch.tensor([[*ids, EOS]])
    return model(Batch.of(Tokens(source[None]), Tokens(target))).gather(1, target.T).sum().item()


@pytest.mark.parametrize("copy", [False, True])
@pytest.mark.parametrize("kind", ALL_MODELS)
@torch.no_grad()
def test_a_wide_beam_finds_every_sequence_with_its_training_score(kind, copy):
    vocabulary = Vocabulary.learn([Example.from_text("a b", "a b")])
    model, sources = toy_model(kind, vocabulary, copy=copy).eval(), torch.tensor([[4, 5, 4], [5, 0, 0]])
    found = beam_search(model, sources, torch.tensor([3, 2]), beam=400, length_penalty=0.6)
    for source, limit, hypotheses in zip(sources, (3, 2), found, strict=True):
        every = [list(ids) for n in range(limit + 1) for ids in product([4, 5], repeat=n)]
        scores = [log_probability(model, source[source > 0], ids) / (len(ids) + 1) ** 0.6 for ids in every]
        expected = sorted(zip(scores, every, strict=True), reverse=True)
        written = [h for h in hypotheses if h.ids in every]
        assert [h.ids for h in written] == [ids for _, ids in expected]
        assert [h.score for h in written] == pytest.approx([score for score, _ in expected], abs=1e-4)


@pytest.mark.parametrize("kind", ALL_MODELS)
@torch.no_grad()
def test_beam_one_is_greedy_and_the_cache_can_grow(kind):
    data = toy_data(size=20)
    model, source = toy_model(kind, data.pool.vocabulary).eval(), data.batch(0).train.pieces[0].source.ids
    model.output.weight[EOS] = model.output.weight[4:].mean(0)  # Never the best, so each row runs to its limit.
    limits = torch.arange(20) * 3
    best = greedy(model, source, limits)
    assert [h.ids for h in best] == [hypotheses[0].ids for hypotheses in beam_search(model, source, limits, 1, 0)]
    assert [len(h.ids) for h in best] == limits.tolist()
    expected = [log_probability(model, row[row > 0], h.ids) for row, h in zip(source, best, strict=True)]
    assert [h.score for h in best] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("beam", [1, 3])
@pytest.mark.parametrize("kind", ALL_MODELS)
def test_a_prediction_does_not_depend_on_its_batch(kind, beam):
    vocabulary = toy_data().pool.vocabulary
    model, search = toy_model(kind, vocabulary, 0.5, copy=True), Search(beam=beam, length_ratio=2)
    sources = [*(e.source for e in commands(8)), ("unseen", "jump"), (), ("walk",) * 12]

    def texts(some):
        return [[prediction.text for prediction in best] for best in predict(model, vocabulary, some, search)]

    assert texts(sources) == [texts([source])[0] for source in sources]
    assert model.training


@pytest.mark.parametrize("beam", [1, 3])
def test_a_module_with_only_forward_is_decoded_alike(beam):
    vocabulary, sources = toy_data().pool.vocabulary, [example.source for example in commands(8)]
    model, search = toy_model("transformer", vocabulary), Search(beam=beam, length_ratio=2)
    own, wrapped = (predict(each, vocabulary, sources, search) for each in (model, torch.nn.Sequential(model)))
    assert [[p.text for p in best] for best in own] == [[p.text for p in best] for best in wrapped]


def test_the_pace_of_decoding_foretells_the_time_left():
    lengths = np.sort(np.random.default_rng(0).geometric(0.1, 20_000))[::-1]
    order = np.concatenate(_batches(lengths, Search()))
    assert sorted(order) == list(range(len(lengths)))
    assert lengths[order[:10_000]].sum() / lengths.sum() == pytest.approx(0.5, abs=0.15)  # Longest first gives 0.83.


def test_greedy_search_by_hand_skips_special_tokens_and_stops_at_the_limit():
    class Constant(torch.nn.Module):
        def __init__(self):
            super().__init__()
            p = {PAD: 0.2, BOS: 0.2, EOS: 0.05, UNK: 0.3, 4: 0.15, 5: 0.1}
            self.log_probs = torch.nn.Parameter(torch.tensor([p[i] for i in range(6)]).log())

        def forward(self, batch):
            return self.log_probs.repeat(*batch.target.ids.shape, 1)

    vocabulary = Vocabulary.learn([Example.from_text("a", "A B")])
    search = Search(length_base=2, length_ratio=1.5, length_penalty=0.6)
    found = predict(Constant(), vocabulary, [("a",), ("a",) * 4], search)
    for [best], length in zip(found, (3, 8), strict=True):
        assert best.text.split() == ["A"] * length
        assert best.score == pytest.approx(np.log(0.15**length * 0.05) / (length + 1) ** 0.6)
