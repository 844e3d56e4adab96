"""Tiny models with random weights, so that nothing is downloaded. The oracle is each library model's own loss."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from hypothesis import given, strategies as st
from support import flat, result, weights
from tokenizers import Tokenizer, normalizers
from tokenizers.pre_tokenizers import ByteLevel

from metacomp.datamodules.batching.datamodule import PairedDataModule
from metacomp.datamodules.batching.settings import Batching
from metacomp.datamodules.example import Example
from metacomp.datamodules.segmenters import SpellingPieces
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.experiments.api import load_run
from metacomp.lightning_modules.batch_loss import add
from metacomp.lightning_modules.decoding.network import Network
from metacomp.lightning_modules.learner import Learner
from metacomp.lightning_modules.models.pretrained import Pretrained
from metacomp.lightning_modules.objectives import Maml
from metacomp.lightning_modules.predictor import Search
from metacomp.lightning_modules.prompting.local import LocalModel
from metacomp.lightning_modules.prompting.text import Prompt

pytestmark = pytest.mark.slow

KINDS = ["t5", "flan", "byt5", "bart", "gpt2", "neox", "t5gemma"]
POSITIONS = 40
EXAMPLES = [Example.from_text(*pair) for pair in [("ab ba", "b"), ("a", "ab ab b"), ("b b a ab", "ba a")]]


def save(kind, folder):
    torch.manual_seed(0)
    shape = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}
    letters = sorted(ByteLevel.alphabet())
    if kind in ("t5", "flan"):
        pieces = ["<pad>", "</s>", "<unk>", "\u2581", *"ab", "\u2581a"]
        tokenizer = transformers.T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0)
        config = transformers.T5Config(vocab_size=len(pieces), **shape)
    elif kind == "byt5":
        tokenizer = transformers.ByT5Tokenizer()
        config = transformers.T5Config(vocab_size=384, **shape)
    elif kind == "bart":
        pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *letters]
        tokenizer = transformers.RobertaTokenizer(vocab={p: n for n, p in enumerate(pieces)}, merges=[])
        sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
        sides = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
        config = transformers.BartConfig(
            vocab_size=len(pieces), d_model=16, max_position_embeddings=POSITIONS, init_std=0.3, **sides
        )
    else:
        pieces = [*letters, "<|endoftext|>"]
        tokenizer = transformers.GPT2Tokenizer(vocab={p: n for n, p in enumerate(pieces)}, merges=[])
        shape = {"vocab_size": 257, "bos_token_id": 256, "eos_token_id": 256, "initializer_range": 0.3}
        shape |= {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
        if kind == "gpt2":
            config = transformers.GPT2Config(n_positions=POSITIONS, **shape)
        elif kind == "neox":
            config = transformers.GPTNeoXConfig(intermediate_size=16, **shape)
        else:
            shape |= {"intermediate_size": 16, "num_key_value_heads": 2, "head_dim": 8, "pad_token_id": 0}
            config = transformers.T5GemmaConfig(encoder=shape, decoder=shape, vocab_size=257)
    auto = transformers.AutoModelForCausalLM if kind in ("gpt2", "neox") else transformers.AutoModelForSeq2SeqLM
    model = auto.from_config(config)
    if kind == "flan":  # Its config says that the output layer is the embeddings, and its weights say otherwise.
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight))
    for part in tokenizer, model:
        part.save_pretrained(folder)
    return tokenizer


@pytest.fixture(params=KINDS)
def built(request, tmp_path):
    tokenizer = save(request.param, tmp_path)
    vocabulary = Pretrained.own_vocabulary({"name": str(tmp_path)})
    return Network(Pretrained(vocabulary=vocabulary, name=str(tmp_path)).eval(), vocabulary), tokenizer


def their_loss(model, tokenizer, source, target_ids):
    """Summed over the target's tokens and its end, for one example with no padding."""
    end = [tokenizer.eos_token_id]
    if model.network.config.is_encoder_decoder:
        opening = [tokenizer.bos_token_id] if model.network.config.model_type == "bart" else []
        labels = torch.tensor([opening + target_ids + end])
        ids = tokenizer(source).input_ids
        logits = model.network(torch.tensor([ids if ids[-1:] == end else ids + end]), labels=labels).logits
    else:
        labels = torch.tensor([tokenizer(f"{source}\n").input_ids + target_ids + end])
        logits, labels = model.network(labels).logits[:, :-1], labels[:, 1:]
    losses = torch.nn.functional.cross_entropy(logits[0], labels[0], reduction="none")
    return losses[-len(target_ids) - 1 :].sum().item()


def test_a_padded_batch_has_the_librarys_loss_for_each_example(built):
    network, tokenizer = built
    targets = [tokenizer(example.texts()[1], add_special_tokens=False).input_ids for example in EXAMPLES]
    expected = [
        their_loss(network.model, tokenizer, e.texts()[0], ids) for e, ids in zip(EXAMPLES, targets, strict=True)
    ]
    assert network.losses(EXAMPLES) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("beam", [1, 3])
def test_cached_search_scores_as_the_library_does(built, beam, monkeypatch):
    network, tokenizer = built
    monkeypatch.setattr(network.vocabulary, "decode", lambda ids, source: [str(number - 4) for number in ids])
    search = Search(beam=beam, length_penalty=0, length_base=2, length_ratio=1)
    for example, ranked in zip(EXAMPLES, network.predict([e.source for e in EXAMPLES], search), strict=True):
        assert len(ranked) == beam
        for text, score in ranked:
            expected = their_loss(network.model, tokenizer, example.texts()[0], list(map(int, text.split())))
            assert -score == pytest.approx(expected, rel=1e-4)


def test_the_maml_gradient_equals_finite_differences(built):
    network, _ = built
    learner = Learner(network.model.double(), Maml(inner_lr=0.01))
    # NeoX's softmax is in float32, so float64's mask for padding on the left would give NaN.
    examples = EXAMPLES[:1] if network.model.network.config.model_type == "gpt_neox" else EXAMPLES
    train, test = learner.losses(PairedDataModule(examples, network.vocabulary, batching=Batching(size=3)).batch(0))
    theta = learner.theta()

    def objective(at):
        value, gradient = train.value_and_gradient(at)
        return value + test.value(add(at, gradient, -0.01))

    gradient = learner.objective(theta, train, test).gradient
    step = 1e-4 / flat(gradient).norm().item()
    slope = (objective(add(theta, gradient, step)) - objective(add(theta, gradient, -step))) / (2 * step)
    assert slope.item() == pytest.approx(flat(gradient).square().sum().item(), rel=0.02)


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_learns_characters_that_its_tokenizer_lacks_and_needs_only_its_folder(cli, kind):
    save(kind, "model")
    Path("train.tsv").write_text("a\ta <= b\nb\t{é}}\n")
    data = "dataset=files", "dataset.train=train.tsv", "dataset.dev=train.tsv", "objective=supervised", "batch.size=8"
    training = "optimizer.lr=0.02", "trainer.max_steps=150", "evaluation.every_steps=150", "trainer=cpu"
    cli(
        *data,
        *training,
        "model=pretrained",
        "model.name=model",
        "evaluation.metrics=[exact_match,loss]",
        "output_dir=run",
    )
    assert result("run")["metrics"]["dev"]["exact_match"] == 1
    shutil.rmtree("model")
    assert load_run("run").predict(["b", "a"]) == ["{é}}", "a <= b"]
    loaded = json.loads(cli("evaluate", "run=run", "format=json").out)["dev"]["loss"]
    assert loaded == pytest.approx(result("run")["metrics"]["dev"]["loss"], rel=1e-4)


@pytest.mark.parametrize("kind", ["bart", "gpt2"])
def test_nothing_passes_the_models_positions(cli, kind):
    save(kind, "model")
    words = "dataset=files", "dataset.train=train.tsv", "dataset.dev=train.tsv", "model=pretrained", "model.name=model"
    Path("train.tsv").write_text(f"a\tb\nb\t{'a' * POSITIONS}\n")
    cli(*words, fails="train.tsv, line 2: the model has too few positions")
    Path("train.tsv").write_text(f"a\tb\n{'b' * 30}\ta\n")
    cli(*words, "trainer.max_steps=1", "trainer=cpu", "output_dir=run")  # Untrained, it writes until it must stop.
    Path("long.txt").write_text("a" * POSITIONS)
    cli("predict", "run=run", "input=long.txt", fails="too few positions")


def test_new_characters_leave_an_output_layer_of_its_own_as_it_was(tmp_path):
    save("flan", tmp_path)
    published = transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path).lm_head.weight
    vocabulary = Pretrained.own_vocabulary({"name": str(tmp_path)}).completed([Example.from_text("x", "y z")])
    grown = Pretrained(vocabulary=vocabulary, name=str(tmp_path)).network.lm_head.weight
    assert len(grown) == len(published) + 3
    assert torch.equal(grown[: len(published)], published)


def test_no_kernels_are_taken_from_the_hub(tmp_path, monkeypatch):
    save("t5", tmp_path)
    asked = []
    monkeypatch.setattr(transformers.PreTrainedModel, "set_use_kernels", lambda _, use, *a, **k: asked.append(use))
    Pretrained(vocabulary=Pretrained.own_vocabulary({"name": str(tmp_path)}), name=str(tmp_path))
    assert asked
    assert not any(asked)


@pytest.fixture(scope="module", params=["t5", "gpt2"])
def lossy(request, tmp_path_factory):
    """A vocabulary whose tokenizer was saved with truncation, padding and a normaliser."""
    tokenizer = Tokenizer.from_str(save(request.param, tmp_path_factory.mktemp("model")).backend_tokenizer.to_str())
    tokenizer.enable_truncation(3)
    tokenizer.enable_padding(length=6)
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
    segmenter = SpellingPieces(tokenizer.to_str().encode())
    return Vocabulary(segmenter.pieces(), segmenter.pieces(), segmenter)


@given(st.lists(st.sampled_from([*"ab Aé²ʰ…ﬁ猫\u2581", "</s>", "<unk>"]), min_size=1).map("".join).filter(str.strip))
def test_every_training_target_survives_the_round_trip(lossy, text):
    example = Example.from_text("a", text)
    vocabulary = lossy.completed([example])
    assert vocabulary.decode(vocabulary.encode_target(example.target)[:-1], ()) == example.target


def test_a_normaliser_that_changes_no_target_is_kept(lossy):
    vocabulary = lossy.completed([Example.from_text("A", "b")])
    assert vocabulary.encode_source(("A",)) == vocabulary.encode_source(("a",))


def test_a_target_that_cannot_be_written_is_refused(cli, monkeypatch):
    save("t5", "model")
    monkeypatch.setattr(SpellingPieces, "join", lambda self, tokens: ("a",))
    Path("train.tsv").write_text("a\ta\nb\tb\n")
    words = "dataset=files", "dataset.train=train.tsv", "dataset.dev=train.tsv", "model=pretrained", "model.name=model"
    cli(*words, fails="train.tsv, line 2: the model's tokenizer turns the target into 'a'")


FILES = "dataset=files", "dataset.train=train.tsv", "dataset.dev=train.tsv", "model=pretrained", "model.name=model"


@pytest.mark.parametrize("kind", ["flan", "gpt2"])
def test_adapters_are_all_that_trains_and_is_stored_and_they_fit_only_their_base(cli, no_figures, kind):
    save(kind, "model")
    Path("train.tsv").write_text("a\ta <\nb\t{ b\n")
    training = "objective=supervised", "batch.size=8", "optimizer.lr=0.02", "trainer.max_steps=150", "trainer=cpu"
    cli(*FILES, *training, "model.lora_rank=4", "evaluation.every_steps=150", "output_dir=run")
    stored = weights("run", "best")
    assert all("lora_" in name or "new_tokens" in name or "base_checksum" in name for name in stored)
    assert result("run")["trained_parameters"] == sum(map(torch.numel, stored.values())) - 32
    cli("report", "runs=run")
    assert "Trained parameters" in Path("run/report/tables/costs.md").read_text()
    assert load_run("run").predict(["a", "b"]) == ["a <", "{ b"]

    auto = transformers.AutoModelForCausalLM if kind == "gpt2" else transformers.AutoModelForSeq2SeqLM
    changed = auto.from_pretrained("model")
    changed.get_input_embeddings().weight.data[0, 0] += 1
    changed.save_pretrained("model")
    cli("evaluate", "run=run", fails="not those that these adapters were trained on")


def test_mamls_gradient_for_adapters_equals_finite_differences(tmp_path):
    save("t5", tmp_path)
    examples = [*EXAMPLES, Example.from_text("a", "< b")]
    vocabulary = Pretrained.own_vocabulary({"name": str(tmp_path)}).completed(examples)
    learner = Learner(
        Pretrained(vocabulary=vocabulary, name=str(tmp_path), lora_rank=2).double().eval(), Maml(inner_lr=0.05)
    )
    train, test = learner.losses(PairedDataModule(examples, vocabulary, batching=Batching(size=4)).batch(0))
    theta = learner.theta()
    gradient = learner.objective(theta, train, test).gradient
    step = 1e-3 / flat(gradient).norm().item()
    higher, lower = (sum(learner.objective(add(theta, gradient, by), train, test)[1:]) for by in (step, -step))
    assert float(higher - lower) / (2 * step) == pytest.approx(flat(gradient).square().sum().item(), rel=0.01)


def test_no_steps_score_a_model_as_it_comes(cli):
    tokenizer = save("gpt2", "model")
    Path("train.tsv").write_text("a\tb\nb\ta\n")
    cli(*FILES, "trainer.max_steps=0", "evaluation.metrics=[loss]", "output_dir=run")
    run = load_run("run")
    published = transformers.AutoModelForCausalLM.from_pretrained("model")
    torch.testing.assert_close(run.model.network.state_dict(), published.state_dict())
    losses = [their_loss(run.model, tokenizer, source, tokenizer(target).input_ids) for source, target in ("ab", "ba")]
    assert run.result["steps"] == 0
    assert run.result["metrics"]["dev"]["loss"] == pytest.approx(sum(losses) / 2, rel=1e-4)


def test_an_encoder_is_refused(cli):
    save("gpt2", "model")
    transformers.BertConfig().save_pretrained("model")
    Path("train.tsv").write_text("a\tb\nb\ta\n")
    cli(*FILES, fails="it is an encoder")


@pytest.mark.parametrize("kind", ["t5", "gpt2"])
def test_a_prompted_model_in_a_batch_replies_as_the_library_does_alone(tmp_path, kind):
    tokenizer = save(kind, tmp_path)
    local = LocalModel(str(tmp_path), None, context=12, longest_reply=4, at_once=3)
    choices = [["ab ab"], ["a b " * 20, "b"], ["b a b"]]
    [batch] = local.answer([[Prompt(text, []) for text in texts] for texts in choices])
    answers = sorted(batch, key=lambda answer: answer.question)
    assert [dropped for _, dropped, _ in answers] == [0, 1, 0]
    for number, dropped, reply in answers:
        inputs = tokenizer(choices[number][dropped], return_tensors="pt")
        [written] = local.network.generate(**inputs, max_new_tokens=4)
        new = written[1:] if kind == "t5" else written[inputs.input_ids.shape[1] :]
        assert reply.text == tokenizer.decode(new, skip_special_tokens=True).partition("\n")[0]
        assert reply.tokens_in == inputs.input_ids.shape[1]
