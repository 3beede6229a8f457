"""Passes of EM over rows that are in blocks. The core asks, each block answers, and the answers are added."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._base.arguments import Data, Floats
from .columns import Columns
from .rows import Reading, read_table, read_weights

_Draw = tuple[float, int, int]


@dataclasses.dataclass
class _Expectation:
    """What a round learned from some blocks."""

    contents: bytes

    def __add__(self, other: _Expectation) -> _Expectation:
        return _Expectation(_core.add_expectations(self.contents, other.contents))


def _expect(round: bytes, batch: _core.Batch) -> _Expectation:
    return _Expectation(_core.expect_block(round, batch))


def _sample(draw: _Draw, batch: _core.Batch) -> list[list[Floats]]:
    return [_core.sample_block(draw, batch)]


def _on_block(
    ask: Callable[[_core.Batch], Any], columns: Columns, reading: Reading, X: Data, weights: Data
) -> Any:
    table = read_table(X, columns, reading)
    return ask(_core.Batch(table.rows, None, read_weights(weights, table.shape)))


@dataclasses.dataclass
class Blocks:
    """The core calls `expect` and `sample`."""

    #: Runs a function of (X, sample_weight) on each block, and adds the results.
    reduce: Callable[[Any], Any]
    columns: Columns
    reading: Reading

    def _ask(self, ask: Callable[..., Any], question: Any) -> Any:
        return self.reduce(
            functools.partial(_on_block, functools.partial(ask, question), self.columns, self.reading)
        )

    def expect(self, round: bytes) -> bytes:
        total: _Expectation = self._ask(_expect, round)
        return total.contents

    def sample(self, draw: _Draw) -> tuple[Floats, Floats]:
        values, weights = zip(*self._ask(_sample, draw), strict=True)
        return np.concatenate(values), np.concatenate(weights)
