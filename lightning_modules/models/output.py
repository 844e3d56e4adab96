"""What a model's forward pass gives."""

from collections.abc import Mapping
from typing import NamedTuple

from torch import Tensor


class ModelOutput(NamedTuple):
    """For a model with loss terms of its own. Any other model returns the log-probabilities alone."""

    log_probs: Tensor
    loss_terms: Mapping[str, Tensor]
    """Each is weighted already, and summed (not averaged) over the batch's examples, as the sequence loss is."""


def as_output(returned: Tensor | ModelOutput) -> ModelOutput:
    return returned if isinstance(returned, ModelOutput) else ModelOutput(returned, {})
