"""Times the peers that are written in Python, and prints `name=rate` for bench/src/main.rs."""

import time
from collections.abc import Callable
from functools import partial

import ml_dtypes
import numpy as np
import torch
from mmasim.amd import MFMA
from mmasim.nv_ptx import MMA, WGMMA

# MMA-Sim takes any number of dot products at once. Its rate levels off before this size.
SIDE, DEPTH = 128, 256


def best_seconds(work: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def mma_sim_rates() -> dict[str, float]:
    torch.set_num_threads(1)
    torch.manual_seed(1)
    models = {
        "sm_80_f16": MMA("Ampere", "m16n8k16.f32.f16.f16.f32"),
        "sm_80_bf16": MMA("Ampere", "m16n8k16.f32.bf16.bf16.f32"),
        "sm_90_f16": MMA("Hopper", "m16n8k16.f32.f16.f16.f32"),
        "sm_90_bf16": MMA("Hopper", "m16n8k16.f32.bf16.bf16.f32"),
        "sm_90_fp8_wgmma": WGMMA("Hopper", "m64n8k32.f32.e4m3.e4m3"),
        "gfx942_f16": MFMA("CDNA3", "f32_16x16x16_f16"),
        "gfx942_fp8": MFMA("CDNA3", "f32_16x16x32_fp8_fp8"),
    }
    rates = {}
    for name, model in models.items():
        a = torch.randn(SIDE, DEPTH).to(model.a_type)
        b = torch.randn(DEPTH, SIDE).to(model.b_type)
        product = partial(model, a, b, torch.zeros(SIDE, SIDE))
        rates[name] = SIDE * SIDE * DEPTH / best_seconds(product, 3)
    return rates


def ml_dtypes_rates() -> dict[str, float]:
    values = (np.random.default_rng(1).standard_normal(1 << 16) * 16).astype(np.float32)
    formats = {
        "e4m3": ml_dtypes.float8_e4m3fn,
        "e5m2": ml_dtypes.float8_e5m2,
        "e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
        "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    }
    rates = {}
    for name, dtype in formats.items():
        codes, widened = values.astype(dtype), np.empty_like(values)
        for way, to, source in [("from", codes, values), ("to", widened, codes)]:
            cast = partial(np.copyto, to, source, casting="unsafe")
            rates[f"{name}_{way}"] = values.size / best_seconds(cast, 200)
    return rates


if __name__ == "__main__":
    for peer, rate in (mma_sim_rates() | ml_dtypes_rates()).items():
        print(f"{peer}={rate:.0f}")
