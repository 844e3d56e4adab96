"""A device that computes on the CPU, and counts each time that a GPU would make the CPU wait.

Like a GPU, it refuses an operation that mixes its tensors with the CPU's. It cannot see waits inside CUDA's kernels.
"""

from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = torch.device("meta")
aten = torch.ops.aten
# The CPU needs their result, or its size.
READS = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.equal, aten._unique2, aten.bincount}
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, real):
        layout = {"strides": real.stride(), "storage_offset": real.storage_offset()}
        tensor = torch.Tensor._make_wrapper_subclass(cls, real.shape, **layout, dtype=real.dtype, device=DEVICE)
        tensor.real_values = real
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        raise AssertionError("The pretend GPU is used outside `pretending`.")

    def tolist(self):
        return self.cpu().tolist()


class _Operations(TorchDispatchMode):
    def __init__(self, waits):
        super().__init__()
        self.waits = waits

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, kind = kwargs or {}, operation.overloadpacket
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        given_there = any(isinstance(tensor, OnDevice) for tensor in tensors)
        ends_there = kwargs["device"] == DEVICE if kwargs.get("device") else given_there
        if not given_there and not ends_there:
            return operation(*args, **kwargs)

        is_mixed = given_there and any(
            not isinstance(tensor, OnDevice) and (tensor.dim() or kind is aten.stack) for tensor in tensors
        )
        if kind is aten._to_copy:
            waits = given_there != ends_there and (given_there or not kwargs.get("non_blocking"))
        elif kind in INDEXING:
            assert isinstance(args[0], OnDevice), "A tensor on the CPU is indexed by one on the device."
            waits = is_mixed or any(index is not None and index.dtype == torch.bool for index in args[1])
        elif kind is aten.copy_:
            waits = is_mixed
        else:
            assert not is_mixed, f"{operation} has tensors on two devices."
            waits = kind in READS or operation is aten.repeat_interleave.Tensor
        if waits:
            self.waits.append(str(operation))

        real_args, real_kwargs = tree_map_only(OnDevice, lambda tensor: tensor.real_values, (args, kwargs))
        if kwargs.get("device"):
            real_kwargs["device"] = torch.device("cpu")
        returned = operation(*real_args, **real_kwargs)
        if not ends_there:
            return returned
        return return_and_correct_aliasing(operation, args, kwargs, tree_map_only(torch.Tensor, OnDevice, returned))


class _Constructors(TorchFunctionMode):
    """PyTorch makes tensors from Python's lists without an operation that the other mode would see."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.tensor and kwargs.get("device") == DEVICE:
            return function(*args, **kwargs | {"device": "cpu"}).to(DEVICE)
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__) and isinstance(args[0], OnDevice):
            parts = args[1] if isinstance(args[1], tuple) else (args[1],)
            args = args[0], tuple(torch.tensor(part) if isinstance(part, list) else part for part in parts), *args[2:]
        return function(*args, **kwargs)


@contextmanager
def pretending():
    """Gives a list, to which each operation that waits adds its name."""
    waits, autocast = [], torch.autocast
    on_the_cpu = patch("torch.autocast", lambda _, *args, **kwargs: autocast("cpu", *args, **kwargs))
    no_inference_mode = patch("torch.inference_mode", torch.no_grad)  # It does not work with wrapped tensors.
    with on_the_cpu, no_inference_mode, _Constructors(), _Operations(waits):
        yield waits
