"""Working on several batches at once, so that reading, classifying and writing overlap."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from .. import get_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Each worker holds a batch, so this bounds the memory on a machine with many cores.
_MOST_WORKERS = 4


def map_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], most_workers: int = _MOST_WORKERS
) -> Iterator[Result]:
    """Like `map`, but other threads work on the next few items while the caller uses a result."""
    workers = min(get_threads(), most_workers)
    pending: collections.deque[Future[Result]] = collections.deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
