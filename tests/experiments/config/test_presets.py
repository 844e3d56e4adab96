"""Every shipped config composes, passes its checks and takes a step."""

import lzma
from pathlib import Path

import pytest
from support import DATA, ROOT, fit, flat, result, toy_data

from metacomp.experiments.config.composing import resolve
from metacomp.experiments.config.run_settings import RunSettings
from metacomp.experiments.run.models import build_network
from metacomp.experiments.study.protocol import Study
from metacomp.experiments.study.spec import load_spec
from metacomp.lightning_modules.learner import Learner

pytestmark = pytest.mark.slow


def options(*groups):
    return [f"{group}={path.stem}" for group in groups for path in sorted((ROOT / "conf" / group).glob("*.yaml"))]


def settings_of(word):
    needs_folder = any(name in word for name in ("iwslt14", "wmt14", "slog")) or word == "dataset=recogs"
    return RunSettings.of(
        resolve([word, *["dataset.folder=x"] * needs_folder, *["dataset.train=x"] * ("files" in word)])
    )


@pytest.mark.parametrize("word", options("dataset"))
def test_each_dataset_has_its_own_name(word):
    dataset = settings_of(word).dataset
    name = f"dataset={dataset.name}"
    assert (
        name.startswith(f"{word}_{dataset.domain}")
        if hasattr(dataset, "domain")
        else name.removesuffix(f"_{getattr(dataset, 'split', '')}") == word or name == word
    )


@pytest.mark.parametrize(
    "word",
    [
        w
        for w in options("experiment", "model", "optimizer", "trainer")
        if w not in ("model=pretrained", "model=grammar", "model=prompted")
        and w not in ("model=anchored", "experiment=anchored", "experiment=cfq_anchored")
    ],
)
def test_each_preset_takes_a_step(word):
    settings = settings_of(word)
    data = toy_data(size=2, noise=settings.noise)
    for side in "encoder", "decoder":
        settings.model[side].update({"layers": 1} if "layers" in settings.model[side] else {})
    model = build_network(settings.model, data.pool.vocabulary)
    learner = Learner(model, settings.objective, settings.optimizer, settings.loss)
    before = flat(learner.theta()).detach()
    loss_before = learner.losses(data.batch(0))[0].value(learner.theta())
    fit(learner, data, steps=1)
    # Adam's first step moves each weight by the learning rate, or less where the gradient is tiny.
    moved = (flat(learner.theta()).detach() - before).abs()
    assert moved[:: len(moved) // 999].quantile(0.9) == pytest.approx(settings.optimizer.rate(0, 1), rel=0.2)
    assert learner.losses(data.batch(0))[0].value(learner.theta()) != loss_before


@pytest.mark.parametrize("word", options("study"))
def test_each_study_composes(word, tmp_path):
    spec = load_spec(word.partition("=")[2], {})
    methods = {
        name: m.model_copy(update={"grid": {k: v[:1] for k, v in m.grid.items()}}) for name, m in spec.methods.items()
    }
    study = Study(spec.model_copy(update={"experiment": spec.experiments[-1], "methods": methods}), tmp_path)
    assert len({entry.candidates[0].testing[0].folder for entry in study.entries}) == len(spec.methods)


def test_geca_is_left_out_on_mcd2(tmp_path):
    spec = load_spec("scan_lstm", {"test_seeds": [5]})
    methods = {name: method.model_copy(update={"grid": {}}) for name, method in spec.methods.items()}
    entries = Study(spec.model_copy(update={"methods": methods}), tmp_path).entries
    assert {entry.experiment for entry in entries if "GECA" in entry.method} == {"scan_mcd1_lstm", "scan_mcd3_lstm"}


def test_the_iwslt_preset_on_real_files(store, cli):
    for name in "valid.de", "valid.en", "test.de", "test.en":
        lines = lzma.decompress((DATA / "iwslt14_de_en" / f"{name}.xz").read_bytes()).splitlines(keepends=True)
        Path(name).write_bytes(b"".join(lines[: 500 if "valid" in name else 5]))
    data = "dataset.folder=.", "dataset.train=valid", "dataset.dev=test", "dataset.bpe_size=500"
    tiny = "model.hidden=16", "model.layers=1", "model.feed_forward=16", "trainer.max_steps=2"
    assert "tok:none" in cli("experiment=iwslt14_de_en", *data, *tiny, "output_dir=run").out
    assert {"tokenised_bleu", "bleu", "chrf"} < set(result("run")["metrics"]["test"])
