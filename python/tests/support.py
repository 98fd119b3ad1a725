"""What several tests need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def random(shape: tuple[int, ...], dtype: Any = np.float16, seed: int = 0) -> NDArray[Any]:
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def assert_same_bits(found: Any, wanted: Any) -> None:
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    np.testing.assert_array_equal(
        found.view(f"u{found.itemsize}"), wanted.view(f"u{found.itemsize}")
    )
