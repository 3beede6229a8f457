"""Passes of EM over rows that are in blocks. The core asks, each block answers, and the answers are added."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._base.arguments import UNSET, Array, Data, Floats
from .classes import union
from .features import Features
from .groups import read_groups
from .labels import Labels
from .ledger import ONE_CLASS
from .rows import Reading, read_table, read_weights

_Draw = tuple[float, int, int]


@dataclasses.dataclass
class _Answer:
    """What a pass learned from some blocks."""

    contents: bytes

    def __add__(self, other: _Answer) -> _Answer:
        return _Answer(_core.add_answers(self.contents, other.contents))


def _answer(question: bytes, batch: _core.Batch) -> _Answer:
    return _Answer(_core.answer_block(question, batch))


def _sample(draw: _Draw, batch: _core.Batch) -> list[list[Floats]]:
    return [_core.sample_block(draw, batch)]


def read_batch(
    features: Features,
    reading: Reading,
    classes: Array,
    X: Data,
    weights: Data,
    y: Data = UNSET,
    groups: Data = None,
) -> _core.Batch:
    """Rows whose labels are numbered by `classes`. A row of any other label does not count."""
    table = read_table(X, features, reading)
    numbers = None
    if y is not UNSET:
        labels = Labels("y", y, reading.unlabeled, table.shape)
        both, ours, theirs = union(classes, labels.classes)
        positions = np.full(len(both), _core.NO_CLASS)
        positions[ours] = np.arange(len(classes))
        numbers = labels.number(positions[theirs])
    return _core.Batch(
        table.rows, numbers, read_weights(weights, table.shape), read_groups(groups, table.shape)
    )


def _on_block(ask: Callable[[_core.Batch], Any], read: Callable[..., _core.Batch], *block: Data) -> Any:
    return ask(read(*block))


@dataclasses.dataclass
class Blocks:
    """The core calls `answer` and `sample`."""

    #: Runs a function of (X, sample_weight), and of any y, on each block, and adds the results.
    reduce: Callable[[Any], Any]
    features: Features
    reading: Reading
    classes: Array = dataclasses.field(default_factory=lambda: ONE_CLASS)

    @property
    def uses_gaps(self) -> bool:
        return self.reading.missing == "use"

    def _ask(self, ask: Callable[..., Any], question: Any) -> Any:
        read = functools.partial(read_batch, self.features, self.reading, self.classes)
        return self.reduce(functools.partial(_on_block, functools.partial(ask, question), read))

    def answer(self, question: bytes) -> bytes:
        total: _Answer = self._ask(_answer, question)
        return total.contents

    def sample(self, draw: _Draw) -> tuple[Floats, Floats]:
        values, weights = zip(*self._ask(_sample, draw), strict=True)
        return np.concatenate(values), np.concatenate(weights)
