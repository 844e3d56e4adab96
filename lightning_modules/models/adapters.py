"""LoRA (Hu et al. 2022): the pretrained weights stay as they are, and are not stored with the run."""

import hashlib
from typing import Any

import torch
from torch import Tensor, nn

from metacomp.core.errors import MetacompError
from metacomp.core.importing import import_extra


def checksum(network: nn.Module) -> Tensor:
    """Of its weights, as 32 bytes."""
    found = hashlib.sha256()
    for _, weight in sorted(network.named_parameters(), key=lambda pair: pair[0]):
        found.update(weight.detach().contiguous().numpy().data)
    return torch.tensor(list(found.digest()), dtype=torch.uint8)


def add_adapters(network: nn.Module, rank: int) -> None:
    """To each linear layer but the output's. All else is frozen."""
    peft = import_extra("peft", "pretrained", "model.lora_rank")
    is_transposed = any(type(module).__name__ == "Conv1D" for module in network.modules())  # As GPT-2's layers are.
    config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", fan_in_fan_out=is_transposed)
    peft.inject_adapter_in_model(config, network)


def store_only_what_trains(model: nn.Module, base: Tensor, base_name: str) -> None:
    """Its state holds the base's checksum in place of the base's weights, and fits no other base."""
    model.register_buffer("base_checksum", base)
    parameters = model.named_parameters(remove_duplicate=False)
    frozen = [name for name, parameter in parameters if not parameter.requires_grad]

    def leave_out(_: nn.Module, state: dict[str, Tensor], prefix: str, *__: Any) -> None:
        for name in frozen:
            del state[prefix + name]

    def put_back(module: nn.Module, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
        if state[f"{prefix}base_checksum"].tolist() != base.tolist():
            raise MetacompError(
                f"The weights of {base_name} are not those that these adapters were trained on. "
                "Restore that model, or train again in a new folder."
            )
        state.update({prefix + name: module.get_parameter(name) for name in frozen})

    model.register_state_dict_post_hook(leave_out)
    model.register_load_state_dict_pre_hook(put_back)


class NewTokens(nn.Module):
    """Trainable changes to the rows of the tokens that were added to frozen tables."""

    def __init__(self, first: int, count: int, width: int) -> None:
        super().__init__()
        self.first = first
        self.inputs, self.outputs = nn.Parameter(torch.zeros(count, width)), nn.Parameter(torch.zeros(count, width))

    def change_of_embedding(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding((ids - self.first).clamp(min=0), self.inputs) * (ids >= self.first)[..., None]

    def after_output_layer(self, _: nn.Module, states: tuple[Tensor], logits: Tensor) -> Tensor:
        rest = logits.shape[-1] - self.first - len(self.outputs)
        return logits + nn.functional.pad(states[0] @ self.outputs.T, (self.first, rest))
