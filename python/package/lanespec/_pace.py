"""Cuts long work into native calls that are short, so that Ctrl-C is seen between them."""

import time
from collections.abc import Callable, Iterator

_SECONDS = 0.25
_MOST_GROWTH = 32


class Pace:
    """Learns how much work takes a quarter of a second. Ops differ by a factor of thousands."""

    def __init__(self, first: int) -> None:
        self._work = first

    def slices(self, count: int, work_each: int = 1, multiple: int = 1) -> Iterator[slice]:
        """Covers `range(count)`, and times what the caller does with each slice."""
        start, work_each = 0, max(work_each, 1)
        while start < count:
            size = max(self._work // work_each, 1)
            size = min(size - size % multiple or size, count - start)
            began = time.perf_counter()
            yield slice(start, start + size)
            growth = _SECONDS / max(time.perf_counter() - began, _SECONDS / _MOST_GROWTH)
            learnt = int(size * work_each * growth)
            # A short last slice that was quick says nothing against the size before it.
            self._work = max(learnt, self._work) if growth > 1 else learnt
            start += size


Progress = bool | Callable[[int, int], object]
