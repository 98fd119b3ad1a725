"""Conversion of whole arrays between float formats."""

from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, as_array, as_rows
from ._formats import float_format
from ._pace import Pace


def convert(values: Any, to: Any, *, saturate: bool = False, source: str | None = None) -> Array:
    """Rounds each value once to the nearest in the format `to`, ties to even.

    Args:
        values: An array or CPU tensor of floats.
        to: A name from `formats()`, or a dtype.
        saturate: Whether what is too large becomes the largest value. Otherwise it becomes
            infinity; failing that NaN; failing that the largest value.
        source: The format of `values`, where its dtype does not say it.
    """
    array = as_array(values, "values")
    old, new = float_format(array.dtype if source is None else source), float_format(to)
    if array.dtype != old.dtype:
        raise TypeError(f"`values` is {array.dtype}, but {old.name} is held in {old.dtype}")
    old.check_width(array, "values")
    result = np.empty(array.shape, new.dtype)
    given, out = as_rows(array, 1), as_rows(result, 1)
    for part in Pace(1 << 16).slices(array.size):
        if old.is_exact and old.dtype == np.float64:
            _native.from_f64(new.name, saturate, given[part], out[part])
            continue
        singles = given[part]
        if not (old.is_exact and old.dtype == np.float32):
            singles = np.empty(singles.shape, np.uint32)
            _native.to_f32(old.name, given[part], singles)
        _native.from_f32(new.name, saturate, singles, out[part])
    return result
