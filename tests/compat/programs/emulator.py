"""Frozen: the Python package as it was released. Add to this file, but change nothing.

python/test.sh runs it. The layouts are those of AMD's CDNA 3 manual and of PTX; the other values
are plain arithmetic.
"""

import pickle

import dask.array as da
import ml_dtypes
import numpy as np
import pytest

import lanespec
import lanespec.dask

A = np.array([[1, 2], [3, 4]], np.float16)
SQUARE = [[7, 10], [15, 22]]


def test_products() -> None:
    assert lanespec.matmul(A, A, target="sm_90").tolist() == SQUARE
    reports: list[tuple[int, int]] = []
    d = lanespec.matmul(
        a=A,
        b=A,
        c=np.float32(0.5),
        target="gfx942",
        op="mfma_f32_16x16x16f16",
        out_dtype=np.float32,
        format=("f16", "f16"),
        immediates={"blgp": 0},
        threads=1,
        progress=lambda done, total: reports.append((done, total)),
    )
    assert (d.dtype, (d - 0.5).tolist(), reports[-1]) == (np.float32, SQUARE, (8, 8))
    op = lanespec.matmul_op(
        np.float32, np.float32, None, target="sm_80", out_dtype=None, format="tf32", immediates={}
    )
    singles = A.astype(np.float32)
    assert lanespec.matmul(singles, singles, op=op).tolist() == SQUARE
    assert "22" in lanespec.explain(A, A, None, index=(1, 1), target="sm_90")
    lazy = lanespec.dask.matmul(da.from_array(A, chunks=1), A, None, target="sm_90", threads=1)
    assert lazy.compute().tolist() == SQUARE


def test_formats() -> None:
    assert "e4m3" in lanespec.formats() and lanespec.dtype("e4m3") == ml_dtypes.float8_e4m3fn
    narrow = lanespec.convert(np.array([1, 1000], np.float32), "e4m3", saturate=True)
    assert narrow.view(np.uint8).tolist() == [0x38, 0x7E]
    assert lanespec.convert(values=narrow, to=np.float32, source="e4m3").tolist() == [1, 448]


def test_calls_on_lanes() -> None:
    assert lanespec.op("v_dot4_u32_u8", "gfx942")(0x01020304, 0x01010101, c=100, clamp=0) == 110
    op = lanespec.op(name="__builtin_amdgcn_mfma_f32_16x16x4f32", target="gfx942", wave=64)
    a, b = (op.pack(own, np.full(op.shape(own), 3, op.dtype(own)), blgp=0) for own in "ab")
    assert op.unpack("d", op(a, b, np.ones((64, 4), np.float32))).tolist() == [[37] * 16] * 16
    # A[i][k] is in lane 16k + i.
    places = op.layout("a")
    assert places.dtype.names == ("block", "row", "col", "lane", "register", "bit")
    assert (0, 3, 2, 35, 0, 0) in places.tolist()

    rows, offsets = np.arange(64, dtype=np.uint16), np.arange(32) % 8 * 16
    assert lanespec.op("ldmatrix_m8n8_x1_b16", "sm_80")((rows, offsets))[5] == 11 << 16 | 10
    memory = np.zeros(256, np.float32)
    lanespec.op("hmma_m16n16k16_st_c_f32", "sm_80")(memory, np.ones((32, 8), np.float32), 16)
    assert memory.tolist() == [1] * 256


def test_descriptions() -> None:
    op = lanespec.op("mfma_f32_16x16x4f32", "GFX942")
    assert isinstance(op, lanespec.Op) and pickle.loads(pickle.dumps(op)) == op
    assert op.target in lanespec.targets() and op in lanespec.ops("gfx942")
    assert (op.name, op.target, op.lanes) == ("mfma_f32_16x16x4f32", "gfx942", 64)
    assert "llvm.amdgcn.mfma.f32.16x16x4f32" in op.aliases and op.doc
    assert op.evidence in dict(op.sources) and op.layout_evidence in dict(op.layout_sources)
    cbsz, result = op.params[3], op.result
    assert (cbsz.name, cbsz.kind, cbsz.values) == ("cbsz", "immediate", range(8))
    assert isinstance(result, lanespec.Param)
    assert (result.kind, str(result.dtype), result.shape) == ("register", "float32", (64, 4))
    by_column = lanespec.op("llvm.nvvm.wmma.m16n16k16.load.a.col.stride.f16", "sm_80")
    assert by_column.immediates == {"major": 1}
    assert issubclass(lanespec.AssumedWarning, UserWarning) and lanespec.__version__


def test_errors() -> None:
    with pytest.raises(TypeError):
        lanespec.matmul(A.astype(np.complex64), A, target="sm_90")
    with pytest.raises(ValueError):
        lanespec.op("nothing", "sm_90")
    with pytest.raises(IndexError):
        lanespec.op("hmma_m16n16k16_ld_c_f32", "sm_80")(np.zeros(255, np.float32), 16)
