import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
import torch
from joblib import cpu_count
from support import (
    ALL_MODELS,
    PROGRAM,
    assert_it_learned,
    commands,
    flat,
    predictions,
    result,
    start,
    toy_data,
    toy_model,
    wait_for,
    weights,
)

from metacomp.experiments.config.composing import resolve
from metacomp.experiments.config.run_settings import RunSettings
from metacomp.experiments.launch import jobs, launchers
from metacomp.experiments.launch.devices import gpu_arithmetic
from metacomp.experiments.launch.jobs import free_slot
from metacomp.experiments.run.hardware import lightning_hardware
from metacomp.experiments.run.plan import Run
from metacomp.experiments.run.worker import Worker
from metacomp.experiments.store.folder import RunFolder
from metacomp.lightning_modules.decoding.network import Network
from metacomp.lightning_modules.learner import Learner
from metacomp.lightning_modules.objectives import Maml
from metacomp.lightning_modules.predictor import Search

pytestmark = pytest.mark.slow

two_gpus = [pytest.mark.gpu, pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA GPUs")]

# Fifteen examples make shards of eight and seven. A large inner step makes a wrong one show.
UNEVEN = ["batch.size=15", "model.dropout=0", "objective.inner_lr=0.1", "trainer.log_every=1"]
# A term on hidden states, which must also be summed over the processes.
CALM = """
class Calm(Seq2Seq):
    def loss_terms(self, states, batch):
        return {"activation": 0.01 * states.target.square().sum()}
"""


def assert_as_on_one_process(run):
    """Each step's losses and gradient norm agree, and so do the final weights and the predictions."""
    assert result(run)["hardware"]["processes"] == 2
    for ours, expected in zip(RunFolder(Path(run)).curves(), RunFolder(Path("one")).curves(), strict=True):
        for name in "train_loss", "train_loss_activation", "meta_test_loss", "gradient_norm":
            assert ours[name] == pytest.approx(expected[name], rel=1e-4 if ours["step"] == 1 else 1e-2)
    assert (flat(weights(run)).cpu() - flat(weights("one"))).norm() < 1e-2 * flat(weights("one")).norm()
    assert result(run)["metrics"] == result("one")["metrics"]
    assert predictions(run) == predictions("one")
    assert_it_learned("one")


@pytest.fixture
def calm(toy, own):
    own("calm", CALM)
    return *toy, *UNEVEN, "model._target_=calm.Calm"


@pytest.mark.parametrize("trainer", ["ddp_cpu", pytest.param("ddp", marks=two_gpus)])
def test_two_processes_give_the_gradient_of_one_even_in_a_sweep(cli, calm, trainer):
    cli(*calm, "output_dir=one")
    cli(*calm, "-m", f"trainer={trainer}", "trainer.devices=2", "output_dir=two")
    [run] = Path("two").glob("*seed0")
    assert_as_on_one_process(run)


def test_two_nodes_with_a_shard_that_is_empty(cli, calm):
    words = *calm, "batch.size=1", "batch.accumulate=8", "objective.inner_lr=0.01"
    cli(*words, "output_dir=one")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nnodes=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    command = [PROGRAM[1], *words, "trainer.num_nodes=2", "output_dir=two"]
    nodes = [
        subprocess.Popen([*torchrun, f"--node-rank={rank}", *command], stdout=subprocess.PIPE) for rank in range(2)
    ]
    assert [b"Exact match" in node.communicate(timeout=400)[0] for node in nodes] == [True, False]
    assert_as_on_one_process("two")


@pytest.mark.parametrize("launcher", ["basic", "joblib", "submitit_local"])
def test_sweeps(cli, toy, launcher):
    cli(*toy, "seed=6", "output_dir=alone")
    out = cli(*toy, "-m", "seed=5,6", f"hydra/launcher={launcher}", "cache_dir=shared", "output_dir=sweep").out
    five, six = sorted(Path("sweep").glob("*seed?"))
    assert str(five) in out
    torch.testing.assert_close(weights(six), weights("alone"))
    assert len(list(Path("shared/neighbours").iterdir())) == 1
    assert result(five)["hardware"]["threads"] <= max(1, os.cpu_count() // 2)


def test_a_sweep_that_is_stopped_leaves_no_worker_behind(cli, toy):
    words = "-m", "seed=5,6", "trainer.max_steps=100000", "hydra/launcher=joblib", "output_dir=s/${seed}"
    process = start(*toy, *words, stdout=subprocess.PIPE)
    wait_for(RunFolder(Path("s/5")).curves, process)
    process.send_signal(signal.SIGTERM)
    process.communicate(timeout=60)  # The pipe stays open while any worker lives.
    assert process.returncode == 143
    assert not list(Path("s").glob("*/failure.json"))


def test_one_failed_job_does_not_stop_a_sweep(cli, toy):
    words = "-m", "model=transformer_small", "objective.inner_lr=1e30,0.001", "output_dir=s/${objective.inner_lr}"
    assert "failed: The loss" in cli(*toy, *words, fails="not finite").out
    assert "not finite" in RunFolder(Path("s/1e+30")).failure().error
    assert result("s/0.001")["steps"] == 20


def test_jobs_that_run_together_get_different_devices(tmp_path):
    together = Barrier(3)

    def job(_):
        with free_slot(tmp_path, 3) as slot:
            together.wait(60)
            return slot

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(job, range(6))) == [0, 0, 1, 1, 2, 2]


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ALL_MODELS)
def test_a_gpu_gives_the_cpus_gradient(kind):
    data = toy_data()
    learner, gradients = Learner(toy_model(kind, data.pool.vocabulary, copy=True).double(), Maml(inner_lr=0.05)), []
    for device in "cpu", "cuda":
        losses = learner.to(device).losses(data.batch(0).sent(torch.device(device)))
        gradients.append(flat(learner.objective(learner.theta(), *losses).gradient).cpu())
    torch.testing.assert_close(*gradients)


@pytest.mark.gpu
@pytest.mark.parametrize("beam", [1, 2])
@pytest.mark.parametrize("kind", ALL_MODELS)
def test_a_gpu_gives_the_cpus_predictions(kind, beam):
    vocabulary, sources = toy_data().pool.vocabulary, [example.source for example in commands(8)]
    model, words, scores = toy_model(kind, vocabulary, copy=True).double(), [], []
    for device in "cpu", "cuda":
        found = Network(model.to(device), vocabulary).predict(sources, Search(beam=beam))
        words.append([[each.text for each in ranked] for ranked in found])
        scores.append([each.score for ranked in found for each in ranked])
    assert words[1] == words[0]
    assert scores[1] == pytest.approx(scores[0], rel=1e-5)
    assert len(set(scores[0])) >= len(sources)


@pytest.mark.gpu
@pytest.mark.parametrize("trainer", ["gpu", "mixed"])
@pytest.mark.parametrize("model", ["hybrid_small", "transformer_paper", "lstm_paper"])
def test_training_on_a_gpu(cli, toy, model, trainer):
    words = "noise=seqmix", "search.beam=2", "optimizer.lr=0.01", "trainer.log_every=1", "output_dir=run"
    cli(*toy, f"trainer={trainer}", f"model={model}", *words)
    assert result("run")["hardware"]["device"] == torch.cuda.get_device_name()
    first, *_, last = (row["train_loss"] for row in RunFolder(Path("run")).curves())
    assert last < 0.8 * first


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ALL_MODELS)
def test_a_gradient_makes_a_real_gpu_wait_for_nothing(kind):
    data = toy_data()
    learner = Learner(toy_model(kind, data.pool.vocabulary, dropout=0.1), Maml()).cuda()
    torch.cuda.set_sync_debug_mode("error")
    try:
        outcome = learner.objective(learner.theta(), *learner.losses(data.batch(0).sent(learner.device)))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert flat(outcome.gradient).isfinite().all()


def test_a_sweep_checks_each_objective_against_its_model_before_it_starts(cli, toy):
    cli(*toy, "-m", "objective=supervised,maml_paper,joint", "output_dir=s", fails="has no part 'decoder.cell'")
    assert not list(Path("s").glob("*/config.yaml"))


def test_a_kernel_that_is_not_used_makes_no_second_run(cli, toy):
    cli(*toy, "-m", "objective=supervised", "kernel=string,levenshtein", "output_dir=s")
    assert len(list(Path("s").glob("*/result.json"))) == 1


def test_a_job_whose_process_dies_does_not_stop_the_rest(cli, toy, monkeypatch):
    monkeypatch.setattr("metacomp.experiments.launch.launchers.cpu_count", lambda: 2)
    Path("dying.py").write_text(
        "import os\nfrom metacomp.experiments.api import Maml\n"
        "class Dying(Maml):\n    def __call__(self, *given):\n"
        "        return super().__call__(*given) if self.inner_lr else os._exit(9)\n"
    )
    words = "-m", "objective._target_=dying.Dying", "objective.inner_lr=0,1e-3", "hydra/launcher=joblib"
    two_jobs = "hydra.launcher.n_jobs=2"  # A single job would run in this process, and take it along.
    cli(*toy, *words, two_jobs, "output_dir=s/${objective.inner_lr}", fails="The launcher failed")
    assert "The launcher failed" in RunFolder(Path("s/0")).failure().error
    assert result("s/0.001")["steps"] == 20


def test_a_sweep_that_is_killed_outright_leaves_no_worker_behind(cli, toy):
    words = "-m", "seed=5,6", "trainer.max_steps=100000", "hydra/launcher=joblib", "output_dir=s/${seed}"
    process = start(*toy, *words, stdout=subprocess.PIPE)
    wait_for(lambda: all(RunFolder(Path("s", seed)).curves() for seed in "56"[: cpu_count()]), process)
    process.kill()
    process.communicate(timeout=60)  # The pipe stays open while any worker lives.
    assert not list(Path("s").glob("*/result.json"))


@pytest.fixture
def two_pretend_gpus(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_several_jobs_share_each_gpu(cli, toy, two_pretend_gpus, monkeypatch, launcher):
    """Threads stand in for the launcher's processes."""
    together, given = Barrier(6), []

    def start(run, threads, gpu, job):
        given.append(gpu)
        together.wait(60)

    def hand_over(function, numbers, config):
        with ThreadPoolExecutor(config.hydra.launcher.get("n_jobs", len(numbers))) as pool:
            list(pool.map(function, numbers))

    monkeypatch.setattr(jobs, "start", start)
    monkeypatch.setattr(launchers, "_hand_over", hand_over)
    words = *toy, "trainer=gpu", "trainer.jobs_per_gpu=3"
    runs = [Run(resolve([*words, f"seed={seed}", f"output_dir=s{seed}"])) for seed in range(6)]
    launchers.launch(runs, [f"hydra/launcher={launcher}"], Path("logs"))
    assert sorted(given) == [0, 0, 0, 1, 1, 1]


def test_deterministic_kernels_can_be_turned_off_in_the_same_run(toy, two_pretend_gpus):
    on, off = (Run(resolve([*toy, "trainer=gpu", f"trainer.deterministic={value}"])) for value in (True, False))
    assert [lightning_hardware(run.settings.trainer, Worker())["deterministic"] for run in (on, off)] == ["warn", False]
    assert on.identity == off.identity


def test_a_worker_goes_back_to_the_gpu_that_it_had(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "_last_slot", 0)
    with free_slot(tmp_path, 3), free_slot(tmp_path, 3) as taken:
        assert taken == 1
    with free_slot(tmp_path, 3) as again:
        assert again == 1


@pytest.mark.parametrize("precision", ["float32", "tf32"])
def test_a_gpus_switches_hold_for_the_run_alone(precision):
    def switches():
        filling = torch.utils.deterministic.fill_uninitialized_memory
        return torch.backends.cuda.matmul.allow_tf32, filling, torch.are_deterministic_algorithms_enabled()

    before = switches()
    with gpu_arithmetic(RunSettings.of(resolve(["trainer=gpu", f"trainer.precision={precision}"])).trainer):
        torch.use_deterministic_algorithms(True, warn_only=True)  # As Lightning does,
        torch.get_float32_matmul_precision()  # and this raises if two kinds of switch are mixed.
        assert switches() == (precision == "tf32", False, True)
    assert switches() == before
