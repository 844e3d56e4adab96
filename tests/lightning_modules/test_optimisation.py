"""Whole steps, against PyTorch's own optimiser, schedulers and clipping."""

import copy

import pytest
import torch
from support import fit, toy_data, toy_model
from torch.optim.lr_scheduler import LambdaLR

from metacomp.lightning_modules.learner import Learner
from metacomp.lightning_modules.losses import SequenceLoss
from metacomp.lightning_modules.objectives import Supervised
from metacomp.lightning_modules.optimisation import Adam

STEPS = 5


@pytest.mark.parametrize(
    ("settings", "factor"),
    [
        ({"schedule": "constant"}, lambda step: 1),
        ({"min_lr": 0, "power": 2}, lambda step: (1 - step / STEPS) ** 2),
        ({"schedule": "inverse_sqrt", "warmup_steps": 2}, lambda step: min((step + 1) / 2, (2 / (step + 1)) ** 0.5)),
        ({"schedule": "constant", "clip_norm": 0.5}, lambda step: 1),
        ({"schedule": "constant", "clip_norm": 1e6}, lambda step: 1),
        ({"schedule": "constant", "weight_decay": 0.3}, lambda step: 1),
        ({"schedule": "constant", "betas": (0.5, 0.6)}, lambda step: 1),
    ],
)
@pytest.mark.parametrize("per", ["example", "token"])
def test_training_equals_a_plain_loop(settings, factor, per):
    data = toy_data(paired=False)
    model = toy_model("lstm", data.pool.vocabulary).double()
    plain = copy.deepcopy(model)
    fit(Learner(model, Supervised(), Adam(lr=0.05, **settings), SequenceLoss(per=per)), data, STEPS)

    betas, decay = settings.get("betas", (0.9, 0.999)), settings.get("weight_decay", 0)
    optimizer = torch.optim.AdamW(plain.parameters(), 0.05, betas, weight_decay=decay)
    scheduler = LambdaLR(optimizer, factor)
    for step in range(STEPS):
        [batch] = data.batch(step).train.pieces
        targets = batch.target.ids[batch.target.ids > 0]
        divisor = len(batch.target.ids) if per == "example" else len(targets)
        (torch.nn.functional.nll_loss(plain(batch), targets, reduction="sum") / divisor).backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), settings.get("clip_norm", torch.inf))
        optimizer.step()
        optimizer.zero_grad()
        scheduler.step()
    torch.testing.assert_close(model.state_dict(), plain.state_dict(), rtol=0, atol=1e-6)


def test_schedules():
    assert [Adam().rate(step, 100) for step in (0, 75, 100)] == pytest.approx([1e-3, 1e-5 + 0.99e-3 / 2, 1e-5])
    warm = Adam(schedule="inverse_sqrt", warmup_steps=100)
    assert [warm.rate(step, 999) for step in (49, 99, 399)] == pytest.approx([5e-4, 1e-3, 5e-4])

    scores, optimizer = (
        [0, 0.2, 0.2, 0.1, 0.2, 0.3, 0.1, 0.1, 0.1, 0.1, 0.1, 0.3],
        torch.optim.SGD([torch.zeros(1)], 1e-3),
    )
    theirs = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, "max", 0.5, patience=2, threshold=0)
    for count, value in enumerate(scores, 1):
        theirs.step(value)
        assert (
            Adam(schedule="plateau", plateau_patience=2).rate(0, 9, scores[:count]) == optimizer.param_groups[0]["lr"]
        )


def test_polynomial_decay_starts_from_the_full_rate_after_the_warm_up():
    linear = Adam(lr=1, min_lr=0, power=1, warmup_steps=2)
    assert [linear.rate(step, 6) for step in range(6)] == pytest.approx([0.5, 1, 1, 0.75, 0.5, 0.25])
