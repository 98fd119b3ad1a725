"""Tensors. PyTorch is a download of gigabytes, so where it is missing a stand-in takes its place."""

import importlib
import importlib.util
import sys
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
from support import assert_same_bits, random

import lanespec


class TorchDType(str):
    __module__ = "torch"


class Tensor:
    """Like PyTorch's, it gives NumPy no dtype that NumPy itself lacks."""

    def __init__(self, array: Any, device: str = "cpu") -> None:
        self.array, self.device = array, SimpleNamespace(type=device)
        self.dtype = TorchDType(f"torch.{array.dtype}")

    def detach(self) -> "Tensor":
        return self

    resolve_conj = resolve_neg = requires_grad_ = detach

    def to(self, device: str) -> "Tensor":
        return Tensor(self.array, device)

    def view(self, dtype: str) -> "Tensor":
        return Tensor(self.array.view(dtype.removeprefix("torch.")))

    def numpy(self) -> Any:
        assert self.array.dtype.type.__module__ == "numpy"
        return self.array


@pytest.fixture(params=["torch" if importlib.util.find_spec("torch") else "stand-in"])
def torch(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> Any:
    if request.param == "torch":
        return importlib.import_module("torch")
    names = ["int8", "int16", "int32", "float16", "float32", "bfloat16", "float8_e4m3fn"]
    dtypes = {name: TorchDType(f"torch.{name}") for name in names}
    module = SimpleNamespace(Tensor=Tensor, from_numpy=Tensor, **dtypes)
    monkeypatch.setitem(sys.modules, "torch", module)
    return module


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float8_e4m3fn"])
def test_tensors_give_a_tensor_with_the_same_bits(torch: Any, dtype: str) -> None:
    a, b = random((5, 40), dtype), random((6, 40), dtype).T
    x, y = (torch.from_numpy(m.view(f"i{m.itemsize}")).view(getattr(torch, dtype)) for m in (a, b))
    d = lanespec.matmul(x.requires_grad_(), y, target="sm_90", out_dtype=torch.float32)
    assert isinstance(d, torch.Tensor)
    assert_same_bits(d.numpy(), lanespec.matmul(a, b, target="sm_90"))


def test_a_tensor_on_another_device_is_refused(torch: Any) -> None:
    a = torch.from_numpy(random((4, 4)))
    with pytest.raises(ValueError, match=r"`b` is on .*meta.*\.cpu\(\)"):
        lanespec.matmul(a, a.to("meta"), target="sm_90")


def test_anything_with_dlpack_is_taken() -> None:
    a = random((4, 4))
    exporter = SimpleNamespace(__dlpack__=a.__dlpack__, __dlpack_device__=a.__dlpack_device__)
    wanted = lanespec.matmul(a, a, target="sm_90")
    assert_same_bits(lanespec.matmul(exporter, a, target="sm_90"), wanted)
    assert wanted.dtype == np.float32
