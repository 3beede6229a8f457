"""A seeded random sample of training rows that memory may not hold."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base.arguments import Array
from .feeds import Batch, joined, some_row

#: More rows would take long, and hardly change an accuracy.
_MOST_ROWS = 500_000
#: Each row counts with its features, and with a posterior for each class.
_MOST_VALUES = 1 << 25
#: The rows may exceed their limit by this factor, so that they are not thinned after every batch.
_SLACK = 1.25


class Sample(NamedTuple):
    batch: Batch
    #: The number of rows that it was drawn from, and their classes.
    total: int
    classes: set[Any]


def _keep_lowest(parts: list[tuple[Array, Batch]], count: int) -> float:
    """Thins the batches to the `count` rows of the lowest keys, and gives the bound on those keys."""
    bound = float(np.partition(np.concatenate([keys for keys, _ in parts]), count)[count])
    # Each part is replaced in turn, so that the rows are not in memory twice.
    for index, part in enumerate(parts):
        parts[index] = _below(bound, *part)
    parts[:] = [part for part in parts if len(part[0])]
    return bound


def _below(bound: float, keys: Array, batch: Batch) -> tuple[Array, Batch]:
    chosen = np.flatnonzero(keys < bound)
    return keys[chosen], batch.take(chosen)._replace(place=some_row)


def sample_of(batches: Iterator[Batch]) -> Sample | None:
    """All the rows if they are few. Otherwise each has the same chance, and keeps its group."""
    random, bound = np.random.default_rng(0), 1.0
    parts: list[tuple[Array, Batch]] = []
    classes: set[Any] = set()
    total = held = limit = 0
    for batch in batches:
        total += len(batch.rows)
        classes.update(np.unique(batch.labels))
        limit = min(_MOST_ROWS, _MOST_VALUES // (batch.rows.shape[1] + len(classes)))
        keys = random.random(len(batch.rows))
        parts.append((keys, batch) if bound == 1 else _below(bound, keys, batch))
        held += len(parts[-1][0])
        if held > _SLACK * limit:
            bound, held = _keep_lowest(parts, limit), limit
    if held > limit:
        _keep_lowest(parts, limit)
    return Sample(joined([batch for _, batch in parts]), total, classes) if parts else None
