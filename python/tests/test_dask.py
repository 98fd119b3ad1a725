"""Dask, on a local cluster of worker processes."""

import os
from collections.abc import Iterator
from typing import Any

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from support import assert_same_bits, random

import lanespec
import lanespec.dask


@pytest.fixture(scope="module")
def client() -> Iterator[Any]:
    options: dict[str, Any] = {"host": "127.0.0.1", "dashboard_address": None}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options)
    with cluster, Client(cluster) as client:
        assert os.getpid() not in client.run(os.getpid).values()
        yield client


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_chunks_along_every_axis_keep_the_bits(client: Any, dtype: str) -> None:
    a, b, c = random((2, 20, 200), dtype), random((200, 18), dtype), random((18,), np.float32)
    wanted = lanespec.matmul(a, b, c, target="sm_90")
    lazy = lanespec.dask.matmul(
        da.from_array(a, (1, 12, 50)), da.from_array(b, (70, 10)), c, target="sm_90"
    )
    assert lazy.numblocks == (2, 2, 2)
    assert_same_bits(client.compute(lazy).result(), wanted)
    halves = [lanespec.matmul(a[..., k], b[k], target="sm_90") for k in np.s_[:96, 96:]]
    assert (halves[0] + halves[1] + c != wanted).any(), "these inputs would show a split along K"


def test_functions_and_ops_travel_to_workers(client: Any) -> None:
    op, a = lanespec.op("mfma_f32_16x16x16f16", "gfx942"), random((16, 16))
    registers = [client.submit(op.pack, name, a) for name in "ab"]
    d = client.submit(op, *registers, np.zeros((64, 4), np.float32))
    wanted = lanespec.matmul(a, a, op=op)
    assert_same_bits(op.unpack("d", d.result()), wanted)
    assert_same_bits(client.submit(lanespec.matmul, a, a, op=op).result(), wanted)


def test_mistakes_raise_before_anything_is_computed() -> None:
    a = da.zeros((4, 4), dtype="float8_e4m3fn")
    with pytest.raises(TypeError, match="FNUZ"):
        lanespec.dask.matmul(a, a, target="gfx942")
    with pytest.raises(ValueError, match="4 columns, but"):
        lanespec.dask.matmul(a, a[:3], target="sm_90")
