"""What MAML's inner step does, as figures for the curves."""

import torch
from torch import Tensor

from metacomp.lightning_modules.batch_loss import BatchLoss, Parameters, add, norm
from metacomp.lightning_modules.objectives import Outcome


def inner_step_figures(theta: Parameters, train: BatchLoss, test: BatchLoss, outcome: Outcome) -> dict[str, Tensor]:
    """Compare the outcome with Joint's on the same batches and dropout masks. It costs one more gradient."""
    if outcome.test_loss is None:
        return {}
    test_loss, of_partners = test.value_and_gradient(theta)
    own = train.gradient(theta)
    joint = add(own, of_partners)
    return {
        "inner_gain": test_loss - outcome.test_loss,
        "inner_effect": _ratio(norm(add(outcome.gradient, joint, -1)), norm(joint)),
        "joint_cosine": _cosine(outcome.gradient, joint),
        "partner_cosine": _cosine(own, of_partners),
    }


def _cosine(a: Parameters, b: Parameters) -> Tensor:
    product = torch.stack([(a[name] * b[name]).sum() for name in a]).sum()
    return _ratio(product, norm(a) * norm(b)).clamp(-1, 1)  # Rounding can take it just past 1.


def _ratio(above: Tensor, below: Tensor) -> Tensor:
    """Zero where there is no gradient to compare with."""
    return torch.where(below > 0, above / below, 0)
