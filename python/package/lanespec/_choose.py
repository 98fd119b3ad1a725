"""Picks the op for a product, from what the emulator says of each op."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from . import _native
from ._arrays import DType, bits
from ._formats import Element, mismatch_hint
from ._op import Op, ops

_LEVELS = ["none", "assumed", "manual", "model", "hardware"]
_MOST_TYPES = 16
"""An immediate with more values than this is not a choice of types."""

Setting = tuple[tuple[str, int], ...]


@cache
def _shared_pool(process: int) -> _native.Pool:
    # A forked child has none of its parent's threads, so each process starts its own.
    return _native.Pool(0)


def pool(threads: int | None = None) -> _native.Pool:
    """The process's threads, or so many new ones."""
    return _shared_pool(os.getpid()) if threads is None else _native.Pool(threads)


@dataclass(frozen=True)
class Product:
    """An op, under a setting of its immediates."""

    op: Op
    a: Element
    b: Element
    c: Element
    d: Element
    depth: int
    is_matrix: bool

    @property
    def is_exact(self) -> bool:
        """Whether the dtypes of A and B say their formats."""
        return self.a.is_exact and self.b.is_exact

    def rank(self) -> tuple[int, ...]:
        """Higher is better. Of equals, the first in the catalogue is taken."""
        operands = sum(own.kind != "immediate" for own in self.op.params)
        level = _LEVELS.index(self.op.evidence)
        return self.c == self.d, self.d.bits, self.is_matrix, -operands, level, self.depth


def _refusal(product: Product) -> Exception | None:
    """Why the emulator cannot chain this op, found by trying."""
    a, b, d = (bits(np.zeros((1, 1), own.dtype)) for own in (product.a, product.b, product.d))
    try:
        product.op._native.matmul(pool(1), product.op._setting({}), (a, b, None), d)
    except (ValueError, NotImplementedError) as error:
        cause = str(error).replace(f"{product.op.name} is", "it is")
        return type(error)(f"{product.op.name} on {product.op.target}: {cause}")
    return None


def _types(op: Op, setting: dict[str, int]) -> tuple[Element, Element, Element, Element] | None:
    try:
        a, b, c, d = (op._element(name, op._setting(setting)) for name in "abcd")
    except ValueError:
        return None
    return a, b, c, d


def _variants(op: Op, given: dict[str, int]) -> Iterator[Product]:
    """The op under each setting of those immediates that choose its types."""
    if not {"a", "b", "c"} <= {own.name for own in op.params if own.kind == "register"}:
        return
    free = {
        own.name: own.values
        for own in op.params
        if own.values and len(own.values) <= _MOST_TYPES and own.name not in given | op.immediates
    }
    choices = {
        name: values
        for name, values in free.items()
        if len({_types(op, given | {name: value}) for value in values} - {None}) > 1
    }
    for values in itertools.product(*choices.values()):
        setting = op.immediates | given | dict(zip(choices, values, strict=True))
        if types := _types(op, setting):
            shape = op.shape("a", **setting)
            yield Product(Op(op.target, op.name, setting), *types, shape[-1], len(shape) > 1)


@cache
def _products(source: str | Op, immediates: Setting) -> list[Product]:
    """What an op offers, or all ops of a target that have these immediates, the best first."""
    given = dict(immediates)
    if isinstance(source, Op):
        source._setting(given)
        found = list(_variants(source, given))
        if not found:
            if {"a", "b", "c"} <= {own.name for own in source.params}:
                source.shape("a", **given)
            raise ValueError(f"{source.name} is not a product of `a` and `b` that adds `c`")
    else:
        found = [product for own in ops(source) for product in _variants(own, given)]
    return sorted(found, key=Product.rank, reverse=True)


@cache
def choose(
    source: str | Op,
    dtypes: tuple[DType, DType, DType | None, DType | None],
    formats: tuple[str, str] | None,
    immediates: Setting,
) -> Product:
    """The best product of an op or a target for these dtypes of A, B, C and D."""

    def fits(product: Product) -> bool:
        own = (product.a, product.b, product.c, product.d)
        if any(x is not None and x != y.dtype for x, y in zip(dtypes, own, strict=True)):
            return False
        if formats:
            return formats == (product.a.name, product.b.name)
        return isinstance(source, Op) or product.is_exact

    products = _products(source, immediates)
    refusals = []
    for product in filter(fits, products):
        refusal = _refusal(product)
        if refusal is None:
            return product
        refusals.append(refusal)
    if refusals and (isinstance(source, Op) or isinstance(refusals[0], NotImplementedError)):
        raise refusals[0]
    usable = [own for own in products if isinstance(source, Op) or _refusal(own) is None]
    raise TypeError(_mismatch(source, usable, dtypes, formats, immediates))


def _mismatch(
    source: str | Op,
    products: list[Product],
    dtypes: tuple[DType, DType, DType | None, DType | None],
    formats: tuple[str, str] | None,
    immediates: Setting,
) -> str:
    asked = [f"{n} = {own}" for n, own in zip("abcd", dtypes, strict=True) if own is not None]
    asked += [f"format = {formats}"] if formats else []
    asked += [f"{name} = {value}" for name, value in immediates]
    who = f"{source.name} on {source.target}" if isinstance(source, Op) else source
    text = f"{who} has no product with {', '.join(asked)}, and nothing is converted for you."
    inputs = [own for product in products for own in (product.a, product.b)]
    hints = (mismatch_hint(own, [element.dtype for element in inputs]) for own in dtypes[:2])
    text += next(filter(None, hints), "")
    alike = [own for own in products if (own.a.dtype, own.b.dtype) == dtypes[:2]]
    if alike and not formats:
        if isinstance(source, str) and not any(own.is_exact for own in alike):
            names = sorted({own.a.name for own in alike if own.a == own.b})
            options = " or ".join(f'format="{name}"' for name in names) or "format="
            return f"{text} To have the chip read these bits in its own way, pass {options}."
        results = dict.fromkeys(f"c = {own.c} and d = {own.d}" for own in alike)
        return f"{text} With these inputs it has {'; '.join(results)}."
    if not products:
        return text
    pairs = list(dict.fromkeys(f"{own.a} by {own.b}" for own in products))
    offer = pairs if isinstance(source, Op) else sorted({str(own) for own in inputs})
    return f"{text} It multiplies {', '.join(offer)}."
