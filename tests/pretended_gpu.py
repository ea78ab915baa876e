"""A GPU for machines without one. It computes on the CPU, and refuses what CUDA does.

That is: mixing its tensors or its generators with the CPU's, and reading its tensors as NumPy arrays.
"""

import contextlib
import os

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

GPU, CPU, Generator = torch.device("cuda", 0), torch.device("cpu"), torch.Generator
# These take tensors of both devices. So does indexing, if the tensor that is indexed is on the GPU.
_MAY_MIX = {"copy_", "expand_as", "view_as", "reshape_as", "__set__", "__deepcopy__"}
_MAY_MIX |= {"_has_compatible_shallow_copy_type"}
_FACTS = {"device": GPU, "is_cpu": False, "is_cuda": True}
_INDEXING = {"__getitem__", "__setitem__"}


class GpuGenerator(Generator):
    device = GPU


class AnyGenerator(Generator):
    def __new__(cls, device=CPU):
        return GpuGenerator() if names_gpu(device) else Generator()


def is_on_gpu(tensor):
    return hasattr(tensor.untyped_storage(), "is_on_gpu")


def names_gpu(device):
    return str(device).startswith("cuda")


def placed(result, on_gpu):
    for tensor in tree_leaves(result) if on_gpu else ():
        if isinstance(tensor, Tensor):
            tensor.untyped_storage().is_on_gpu = True
    return result


def moved(tensor, to_gpu):
    return tensor if is_on_gpu(tensor) == to_gpu else placed(tensor.clone(), to_gpu)


class Devices(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords, name = keywords or {}, function.__name__
        if name == "__get__" and function.__self__.__name__ in _FACTS and is_on_gpu(arguments[0]):
            return _FACTS[function.__self__.__name__]
        if name in ("to", "cpu"):
            return self.move(name, *arguments, **keywords)
        if name == "_parse_to":
            return function(*arguments, **keywords)
        tensors = [each for each in tree_leaves((arguments, keywords)) if isinstance(each, Tensor)]
        on_gpu = any(map(is_on_gpu, tensors))
        if keywords.get("device") is not None:
            to_gpu = names_gpu(keywords["device"])
            self.check_generator(keywords, to_gpu)
            result = function(*arguments, **keywords | ({"device": CPU} if to_gpu else {}))
            return moved(result, to_gpu)  # a copy, since it may share an array's memory
        if on_gpu:
            self.check(name, arguments, keywords, tensors)
        self.check_generator(keywords, on_gpu)
        result = function(*arguments, **keywords)
        if name == "numpy" and on_gpu:
            return result.copy()
        return placed(result, is_on_gpu(arguments[0]) if name in _MAY_MIX else on_gpu)

    @staticmethod
    def move(name, tensor, *arguments, **keywords):
        device, dtype, *_ = (CPU, None) if name == "cpu" else torch._C._nn._parse_to(*arguments, **keywords)
        like = arguments[0] if arguments and isinstance(arguments[0], Tensor) else None
        to_gpu = is_on_gpu(like) if like is not None else names_gpu(device) if device else is_on_gpu(tensor)
        return moved(placed(tensor.to(dtype or tensor.dtype), is_on_gpu(tensor)), to_gpu)

    @staticmethod
    def check(name, arguments, keywords, tensors):
        if name in ("numpy", "__array__") and not keywords.get("force"):
            raise TypeError("A tensor on the GPU cannot be read as an array.")
        if name in _INDEXING and is_on_gpu(arguments[0]):
            return
        if name not in _MAY_MIX and any(each.ndim and not is_on_gpu(each) for each in tensors):
            raise RuntimeError(f"{name} got tensors on both the GPU and the CPU.")

    @staticmethod
    def check_generator(keywords, on_gpu):
        if (generator := keywords.get("generator")) and isinstance(generator, GpuGenerator) != on_gpu:
            raise RuntimeError("A generator draws only on its own device.")


@contextlib.contextmanager
def pretended_gpu():
    """Within this block, `cuda` is a device. What names no generator there draws from the CPU's."""
    with pytest.MonkeyPatch.context() as patch, Devices():
        patch.setattr("experiment.core.machine._devices", lambda: ["cpu", "cuda"])
        patch.setattr(os, "environ", dict(os.environ))
        patch.setattr(torch, "Generator", AnyGenerator)
        patch.setattr(torch.cuda, "default_generators", (GpuGenerator(),))
        patch.setattr(torch.cuda, "_lazy_init", lambda: None)
        yield
