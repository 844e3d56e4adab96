"""Every shipped config composes, passes its checks and takes a step."""

import lzma
from pathlib import Path

import pytest
from support import DATA, ROOT, flat, result, toy_data

from metacomp.experiments.config.composing import resolve
from metacomp.experiments.config.run_settings import RunSettings, build_model
from metacomp.experiments.study.protocol import Study
from metacomp.experiments.study.spec import load_spec
from metacomp.lightning_modules.learner import Learner


def options(*groups):
    return [f"{group}={path.stem}" for group in groups for path in sorted((ROOT / "conf" / group).glob("*.yaml"))]


def plan_of(word):
    needs_folder = any(name in word for name in ("iwslt14", "wmt14", "recogs", "slog"))
    return RunSettings.of(
        resolve([word, *["dataset.folder=x"] * needs_folder, *["dataset.train=x"] * ("files" in word)])
    )


@pytest.mark.parametrize("word", options("dataset"))
def test_each_dataset_has_its_own_name(word):
    assert f"dataset={plan_of(word).dataset.name}" == word


@pytest.mark.parametrize(
    "word", [w for w in options("experiment", "model", "optimizer", "trainer") if "pretrained" not in w]
)
def test_each_preset_takes_a_step(word):
    plan = plan_of(word)
    data = toy_data(size=2, noise=plan.noise)
    for side in "encoder", "decoder":
        plan.model[side].update({"layers": 1} if "layers" in plan.model[side] else {})
    learner = Learner(build_model(plan.model, data.pool.vocabulary), plan.objective, plan.optimizer, plan.loss)
    assert 0 < flat(learner.objective(learner.theta(), *learner.losses(data.batch(0))).gradient).norm() < float("inf")


@pytest.mark.parametrize("word", options("study"))
def test_each_study_composes(word, tmp_path):
    spec = load_spec(word.partition("=")[2], {})
    methods = {
        name: m.model_copy(update={"grid": {k: v[:1] for k, v in m.grid.items()}}) for name, m in spec.methods.items()
    }
    study = Study(spec.model_copy(update={"experiment": spec.experiments[-1], "methods": methods}), tmp_path)
    plans = [
        RunSettings.of(entry.candidates[0].testing[0] | {"output_dir": None, "study": None}) for entry in study.entries
    ]
    assert all(a != b for i, a in enumerate(plans) for b in plans[:i])


def test_the_iwslt_preset_on_real_files(store, cli):
    for name in "valid.de", "valid.en", "test.de", "test.en":
        lines = lzma.decompress((DATA / "iwslt14_de_en" / f"{name}.xz").read_bytes()).splitlines(keepends=True)
        Path(name).write_bytes(b"".join(lines[: 500 if "valid" in name else 5]))
    data = "dataset.folder=.", "dataset.train=valid", "dataset.dev=test", "dataset.bpe_size=500"
    tiny = "model.hidden=16", "model.layers=1", "model.feed_forward=16", "trainer.max_steps=2"
    assert "tok:none" in cli("experiment=iwslt14_de_en", *data, *tiny, "output_dir=run").out
    assert {"tokenised_bleu", "bleu", "chrf"} < set(result("run")["metrics"]["test"])
