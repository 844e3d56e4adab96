"""Copies to a device that do not make the CPU wait for it."""

import torch
from torch import Tensor


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """`tensor.to(device)`. A plain copy waits for all the work that a GPU has queued; a pinned one joins the queue."""
    if tensor.is_cpu and device.type == "cuda":
        tensor = tensor.contiguous().pin_memory()  # An expanded tensor cannot be pinned.
    return tensor.to(device, non_blocking=device.type != "cpu")
