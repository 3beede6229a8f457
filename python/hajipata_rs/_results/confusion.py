"""Counting pairs of a true class and an answer.

A confusion matrix is kept as a list of its cells that are not 0, so that thousands of classes need little
memory.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._base.arguments import Array

#: Up to this many classes, rows are counted straight into a table of all pairs.
_MOST_CLASSES_IN_TABLE = 1000

#: Beyond that they are sorted, this many at a time.
_ROWS_SORTED = 1 << 20


class Cells(NamedTuple):
    """The entries of a confusion matrix that are not 0. With thousands of classes, nearly all are."""

    truth: Array
    answer: Array
    rows: Array

    def where(self, kept: Array) -> Cells:
        return Cells(self.truth[kept], self.answer[kept], self.rows[kept])

    def renumbered(self, positions: Array) -> Cells:
        return Cells(positions[self.truth], positions[self.answer], self.rows)


def cells_of(matrix: Array) -> Cells:
    truth, answer = np.nonzero(matrix)
    return Cells(truth, answer, matrix[truth, answer])


def _totals(positions: Array, rows: Array, length: int) -> Array:
    """The sum of `rows` at each position. `np.bincount` would make floats of them."""
    totals = np.zeros(length, np.result_type(rows, np.int64))
    np.add.at(totals, positions, rows)
    return totals


def merge_cells(parts: list[Cells], columns: int) -> Cells:
    truth, answer, rows = map(np.concatenate, zip(*parts, strict=True))
    places, positions = np.unique(truth * columns + answer, return_inverse=True)
    return Cells(places // columns, places % columns, _totals(positions, rows, len(places)))


def count_pairs(truths: _core.Labels, answers: _core.Labels, shape: tuple[int, int]) -> Cells:
    """The cells of a matrix of this `shape`. Rows without a true class are left out."""
    class_count, columns = shape
    if class_count <= _MOST_CLASSES_IN_TABLE:
        return cells_of(truths.count_pairs(answers, shape).view(np.int64).reshape(shape))
    truth = truths.numbers()
    answer = answers.numbers()
    parts = []
    for start in range(0, max(1, len(truth)), _ROWS_SORTED):
        part = slice(start, start + _ROWS_SORTED)
        places = truth[part].astype(np.int64) * columns + answer[part]
        places, rows = np.unique(places[truth[part] != _core.NO_CLASS], return_counts=True)
        parts.append(Cells(places // columns, places % columns, rows))
    return merge_cells(parts, columns)


def rate(part: Any, whole: Any) -> Any:
    """`part / whole`, which is NaN without a warning if there is no whole."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.true_divide(part, whole)


class ClassTotals(NamedTuple):
    """For each class: its right answers, the rows that belong to it, and the rows answered with it."""

    right: Array
    truth: Array
    answers: Array

    def worst_first(self) -> Array:
        """The classes by rising recall, and then by falling size. One without rows has NaN, which is last."""
        return np.lexsort((-self.truth, rate(self.right, self.truth)))


def class_totals(cells: Cells, count: int) -> ClassTotals:
    right = cells.where(cells.truth == cells.answer)
    return ClassTotals(
        _totals(right.truth, right.rows, count),
        _totals(cells.truth, cells.rows, count),
        _totals(cells.answer, cells.rows, count),
    )
