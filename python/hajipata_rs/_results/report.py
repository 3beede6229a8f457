"""Comparing answers with the truth."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._base.arguments import UNSET, Array, Data, Floats
from .._data.data_arrays import Grid, without_lone_band
from .._data.kinds import is_data_array
from .._data.labels import Labels, matches, union
from .._data.rows import aligned
from .classification import NO_DATA, REJECTED, Classification
from .model_text import table

#: A report of more classes than this prints a summary in place of the whole matrix.
_MOST_CLASSES_PRINTED = 20
#: The number of classes, and of confusions, in that summary.
_SUMMARY_LENGTH = 10
#: Up to this many classes, rows are counted straight into a table of all pairs.
_MOST_CLASSES_IN_TABLE = 1000
#: Beyond that they are sorted, this many at a time.
_ROWS_SORTED = 1 << 20


class _Cells(NamedTuple):
    """The entries of a confusion matrix that are not 0. With thousands of classes, nearly all are."""

    truth: Array
    answer: Array
    rows: Array

    def where(self, kept: Array) -> _Cells:
        return _Cells(self.truth[kept], self.answer[kept], self.rows[kept])

    def renumbered(self, positions: Array) -> _Cells:
        return _Cells(positions[self.truth], positions[self.answer], self.rows)


def _cells_of(matrix: Array) -> _Cells:
    truth, answer = np.nonzero(matrix)
    return _Cells(truth, answer, matrix[truth, answer])


def _totals(positions: Array, rows: Array, length: int) -> Array:
    """The sum of `rows` at each position. `np.bincount` would make floats of them."""
    totals = np.zeros(length, np.result_type(rows, np.int64))
    np.add.at(totals, positions, rows)
    return totals


def _merge(parts: list[_Cells], columns: int) -> _Cells:
    truth, answer, rows = map(np.concatenate, zip(*parts, strict=True))
    places, positions = np.unique(truth * columns + answer, return_inverse=True)
    return _Cells(places // columns, places % columns, _totals(positions, rows, len(places)))


def _count_pairs(truths: _core.Labels, answers: _core.Labels, shape: tuple[int, int]) -> _Cells:
    if shape[0] <= _MOST_CLASSES_IN_TABLE:
        return _cells_of(truths.count_pairs(answers, shape).view(np.int64).reshape(shape))
    truth, answer, columns = truths.numbers(), answers.numbers(), shape[1]
    parts = []
    for start in range(0, max(1, len(truth)), _ROWS_SORTED):
        block = slice(start, start + _ROWS_SORTED)
        places = truth[block].astype(np.int64) * columns + answer[block]
        places, rows = np.unique(places[truth[block] != _core.NO_CLASS], return_counts=True)
        parts.append(_Cells(places // columns, places % columns, rows))
    return _merge(parts, columns)


def _rate(part: Any, whole: Any) -> Any:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.true_divide(part, whole)


class Report:
    """How well labels were predicted. It prints as a table, and the reports of two batches add.

    `confusion` has the truth in rows and the answers in columns, in the order of `classes`. `rejected`
    and `no_data` count labelled rows without an answer, which are left out of everything else. Past 20
    classes it prints the worst of them and the commonest confusions.

    >>> print(hp.evaluate(["a", "a", "b", "b"], ["a", "b", "b", "b"]))
    truth \\ predicted       a       b  recall
    a                       1       1  0.5000
    b                       0       2  1.0000
    precision          1.0000  0.6667
    <BLANKLINE>
    accuracy 0.7500, kappa 0.5000, 1 errors in 4 rows; 0 rejected, 0 no data
    """

    __module__ = "hajipata_rs"

    def __init__(self, classes: Array, confusion: Array | _Cells, rejected: int, no_data: int) -> None:
        self.classes, self.rejected, self.no_data = classes, rejected, no_data
        if isinstance(confusion, _Cells):
            self._counted = confusion
        else:
            self.confusion = confusion

    @functools.cached_property
    def confusion(self) -> Array:
        """The number of rows of each true class that got each answer, (K, K). It is made on first use.

        >>> hp.evaluate([0, 0, 1], [0, 1, 1]).confusion
        array([[1, 1],
               [0, 1]])
        """
        count = len(self.classes)
        _core.require_memory(count**2, f"a confusion matrix of {count} classes")
        matrix = np.zeros((count, count), self._counted.rows.dtype)
        matrix[self._counted.truth, self._counted.answer] = self._counted.rows
        return matrix

    def _cells(self) -> _Cells:
        # Once the matrix exists it is what counts, because the caller may have changed it.
        return _cells_of(self.confusion) if "confusion" in vars(self) else self._counted

    def _class_totals(self) -> tuple[Array, Array, Array]:
        """For each class: its right answers, the rows that belong to it, and the rows answered with it."""
        cells, count = self._cells(), len(self.classes)
        right = cells.where(cells.truth == cells.answer)
        return (
            _totals(right.truth, right.rows, count),
            _totals(cells.truth, cells.rows, count),
            _totals(cells.answer, cells.rows, count),
        )

    @property
    def accuracy(self) -> float:
        """The share of answers that are right."""
        right, truth, _ = self._class_totals()
        return float(_rate(right.sum(), truth.sum()))

    @property
    def kappa(self) -> float:
        """Cohen's κ: the accuracy beyond what chance would give."""
        right, truth, answers = (totals.astype(float) for totals in self._class_totals())
        chance = _rate((truth * answers).sum(), truth.sum() ** 2)
        return float(_rate(_rate(right.sum(), truth.sum()) - chance, 1 - chance))

    @property
    def recall(self) -> Floats:
        """For each class, the share of its rows that were found (producer's accuracy)."""
        right, truth, _ = self._class_totals()
        return np.asarray(_rate(right, truth))

    @property
    def precision(self) -> Floats:
        """For each class, the share of its answers that were right (user's accuracy)."""
        right, _, answers = self._class_totals()
        return np.asarray(_rate(right, answers))

    def __add__(self, other: Report) -> Report:
        classes, ours, theirs = union(self.classes, other.classes)
        cells = _merge([self._cells().renumbered(ours), other._cells().renumbered(theirs)], len(classes))
        return Report(classes, cells, self.rejected + other.rejected, self.no_data + other.no_data)

    def _matrix_text(self) -> str:
        names = list(map(str, self.classes))
        rows = [["truth \\ predicted", *names, "recall"]]
        for name, counts, recall in zip(names, self.confusion, self.recall, strict=True):
            rows.append([name, *map(str, counts), f"{recall:.4f}"])
        rows.append(["precision", *(f"{precision:.4f}" for precision in self.precision), ""])
        return table(rows)

    def _worst_classes_text(self) -> str:
        right, truth, answers = self._class_totals()
        recall, precision = _rate(right, truth), _rate(right, answers)
        rows = [["class", "rows", "recall", "precision"]]
        # Among equal recalls the larger class comes first. A class without rows has NaN, which sorts last.
        for k in np.lexsort((-truth, recall))[:_SUMMARY_LENGTH]:
            rows.append([str(self.classes[k]), str(truth[k]), f"{recall[k]:.4f}", f"{precision[k]:.4f}"])
        return f"The worst of {len(self.classes)} classes:\n{table(rows)}"

    def _commonest_confusions_text(self) -> str:
        cells = self._cells()
        errors = cells.where(cells.truth != cells.answer)
        if not len(errors.rows):
            return "No confusions."
        commonest = errors.where(np.argsort(-errors.rows, kind="stable")[:_SUMMARY_LENGTH])
        rows = [["truth", "predicted", "rows"]]
        for truth, answer, count in zip(*commonest, strict=True):
            rows.append([str(self.classes[truth]), str(self.classes[answer]), str(count)])
        return f"The commonest confusions:\n{table(rows)}"

    def __repr__(self) -> str:
        if len(self.classes) <= _MOST_CLASSES_PRINTED:
            details = self._matrix_text()
        else:
            details = f"{self._worst_classes_text()}\n\n{self._commonest_confusions_text()}"
        right, truth, _ = self._class_totals()
        return (
            f"{details}\n\naccuracy {self.accuracy:.4f}, kappa {self.kappa:.4f}, "
            f"{truth.sum() - right.sum()} errors in {truth.sum()} rows; {self.rejected} rejected, "
            f"{self.no_data} no data"
        )


def evaluate(truth: Data, predicted: Data, unlabeled: Any = UNSET) -> Report:
    """Compare labels of any one shape, or the result of `classify`, with the truth.

    Rows whose truth is masked or `unlabeled` are left out, and such a prediction counts as no data.

    >>> hp.evaluate(y, hp.QDA().fit(X, y).classify(X)).accuracy
    1.0
    """
    is_result = isinstance(predicted, Classification)
    if is_result:
        truth = aligned("truth", truth, predicted._row_shape, "the classified image")
    elif is_data_array(truth) and is_data_array(predicted):
        truth = without_lone_band(truth, predicted.dims)
        predicted = aligned("predicted", predicted, Grid.of(truth, truth.dims), "truth")
    known = Labels("truth", truth, unlabeled)
    skipped = None if is_result or unlabeled is UNSET else unlabeled
    answers = Labels("predicted", predicted.index if is_result else predicted, skipped)
    if known.shape != answers.shape:
        raise ValueError(f"truth has shape {known.shape}, but predicted has shape {answers.shape}")

    classes, truths, given = union(known.classes, predicted.classes if is_result else answers.classes)
    count = len(classes)
    no_data, rejected = count, count + 1
    if is_result:
        columns = np.append(np.where(matches(predicted.classes, unlabeled), no_data, given), [0, 0])
        columns[NO_DATA], columns[REJECTED] = no_data, rejected
        given = columns[answers.classes]
    cells = _count_pairs(known.number(truths), answers.number(given, no_data), (count, count + 2))
    answered = cells.where(cells.answer < count)
    occurs = np.zeros(count, bool)
    occurs[cells.truth] = occurs[answered.answer] = True
    return Report(
        classes[occurs],
        answered.renumbered(np.cumsum(occurs) - 1),
        int(cells.rows[cells.answer == rejected].sum()),
        int(cells.rows[cells.answer == no_data].sum()),
    )
