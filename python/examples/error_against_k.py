"""Plots the error of one f16 product on four chips against K. It needs matplotlib.

python python/examples/error_against_k.py docs/error-against-k.png
"""

import sys

import numpy as np

import lanespec

CHIPS = {"V100": "sm_70", "H100": "sm_90", "MI300X": "gfx942", "RDNA3": "gfx1100"}
DEPTHS = [1 << power for power in range(4, 15)]


def errors(size: int, depths: list[int]) -> dict[str, list[float]]:
    """For each chip and K, the mean relative error of a product of numbers from [0, 1)."""
    a, b = np.random.default_rng(0).random((2, size, max(depths))).astype(np.float16)
    found: dict[str, list[float]] = {name: [] for name in CHIPS}
    for k in depths:
        left, right = a[:, :k], b[:, :k].T
        # Its own error is some hundred million times smaller than those measured.
        exact = left.astype(np.float64) @ right.astype(np.float64)
        for name, target in CHIPS.items():
            d = lanespec.matmul(left, right, target=target)
            found[name].append(float(np.mean(np.abs(d - exact) / exact)))
    return found


def main(path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for (name, values), marker in zip(errors(32, DEPTHS).items(), "os^D", strict=True):
        axes.loglog(DEPTHS, values, marker=marker, markersize=4, label=f"{name} ({CHIPS[name]})")
    axes.set_xscale("log", base=2)
    axes.set(xlabel="K", ylabel="mean relative error")
    axes.set_title("The same f16 product, accumulated in f32")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "error-against-k.png")
