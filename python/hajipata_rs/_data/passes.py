"""Further passes over rows that are in Dask's blocks or in `Batches`.

For a round of EM or a search, the core asks, each block answers, and the answers are added. For work that
needs its rows in memory, the core draws a sample from the blocks instead.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._base.arguments import UNSET, Array, Data
from .classes import locate, union
from .features import Features
from .groups import group_values, number_groups, read_groups
from .labels import Labels
from .rows import Reading, read_table, read_weights

_Draw = tuple[list[float], int, int]
#: The values of some rows, one row after the other, and their weights, classes and groups.
_Sample = tuple[Array, ...]


@dataclasses.dataclass
class _Answer:
    """What a pass learned from some blocks."""

    contents: bytes

    def __add__(self, other: _Answer) -> _Answer:
        return _Answer(_core.add_answers(self.contents, other.contents))


def read_batch(
    features: Features,
    reading: Reading,
    classes: Array,
    is_strict: bool,
    X: Data,
    weights: Data,
    y: Data = UNSET,
    groups: Data = None,
    numbers_of_groups: Callable[[Data, tuple[int, ...]], Array | None] = read_groups,
) -> _core.Batch:
    """Rows whose labels are numbered by `classes`.

    A row of any other label does not count. With `is_strict` it is an error, unless its weight is 0.
    """
    table = read_table(X, features, reading)
    numbers = None
    if y is not UNSET:
        labels = Labels("y", y, reading.unlabeled, table.shape)
        if is_strict:
            locate("y", labels.classes[labels.have_weight(weights)], classes)
        both, ours, theirs = union(classes, labels.classes)
        positions = np.full(len(both), _core.NO_CLASS)
        positions[ours] = np.arange(len(classes))
        numbers = labels.number(positions[theirs])
    return _core.Batch(
        table.rows, numbers, read_weights(weights, table.shape), numbers_of_groups(groups, table.shape)
    )


def _answer(question: bytes, read: Callable[..., _core.Batch], *block: Data) -> _Answer:
    X, weights, y, _ = block
    return _Answer(_core.answer_block(question, read(X, weights, y)))


def _sample(draw: _Draw, read: Callable[..., _core.Batch], *block: Data) -> list[_Sample]:
    """A block's own numbers for its groups would mean nothing elsewhere, so the sample has their values."""
    values: Array = np.empty(0, np.uint32)

    def row_numbers(groups: Data, shape: tuple[int, ...]) -> Array | None:
        nonlocal values
        if groups is None:
            return None
        values = group_values(groups, shape)
        return np.arange(len(values), dtype=np.uint32)

    *sample, rows = _core.sample_block(draw, read(*block, row_numbers))
    return [(*sample, values[rows])]


@dataclasses.dataclass
class Blocks:
    """The core calls `answer` and `sample`."""

    #: Runs a function of (X, sample_weight, y, groups) on each block, and adds the results.
    reduce: Callable[[Any], Any]
    #: Makes a batch of those four.
    read: Callable[..., _core.Batch]
    uses_gaps: bool

    def _ask(self, ask: Callable[..., Any], question: Any) -> Any:
        return self.reduce(functools.partial(ask, question, self.read))

    def answer(self, question: bytes) -> bytes:
        total: _Answer = self._ask(_answer, question)
        return total.contents

    def sample(self, draw: _Draw) -> _Sample:
        *parts, groups = zip(*self._ask(_sample, draw), strict=True)
        # Only this keeps the masks.
        values = np.ma.concatenate(groups)  # type: ignore[no-untyped-call]
        return *map(np.concatenate, parts), number_groups(values)
