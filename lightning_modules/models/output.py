"""What a model's forward pass gives."""

from collections.abc import Mapping
from typing import NamedTuple

from torch import Tensor

from metacomp.core.errors import MetacompError


class ModelOutput(NamedTuple):
    """For a model with loss terms of its own. Any other model returns the log-probabilities alone."""

    log_probs: Tensor
    loss_terms: Mapping[str, Tensor]
    """Each is weighted already, and summed (not averaged) over the batch's examples, as the sequence loss is."""


def as_output(returned: Tensor | ModelOutput) -> ModelOutput:
    if not isinstance(returned, ModelOutput):
        return ModelOutput(returned, {})
    terms = returned.loss_terms
    if not isinstance(terms, Mapping) or not all(isinstance(term, Tensor) for term in terms.values()):
        raise MetacompError(f"The model's loss terms are {terms!r:.80}. Return a dict of tensors, by name.")
    return returned
