"""The result of `evaluate`: a confusion matrix, and the rates that follow from it."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from .. import _core
from .._base.arguments import Array, Floats
from .._data.classes import union
from .areas import estimate_areas
from .confusion import Cells, ClassTotals, cells_of, class_totals, merge_cells, rate
from .report_tables import commonest_confusions_text, matrix_table, worst_classes
from .summary import MOST_ROWS, Summary, Table, counted, figure

#: A report of more classes than this prints a summary in place of the whole matrix.
_MOST_CLASSES_PRINTED = 20
#: The number of classes, and of confusions, in that summary.
_WORST_PRINTED = 10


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

    def __init__(self, classes: Array, confusion: Array | Cells, rejected: int, no_data: int) -> None:
        self.classes = classes
        self.rejected = rejected
        self.no_data = no_data
        if isinstance(confusion, Cells):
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

    def _cells(self) -> Cells:
        # Once the matrix exists it is what counts, because the caller may have changed it.
        return cells_of(self.confusion) if "confusion" in vars(self) else self._counted

    def _totals(self) -> ClassTotals:
        return class_totals(self._cells(), len(self.classes))

    @property
    def accuracy(self) -> float:
        """The share of answers that are right."""
        right, truth, _ = self._totals()
        return float(rate(right.sum(), truth.sum()))

    @property
    def kappa(self) -> float:
        """Cohen's κ: the accuracy beyond what chance would give."""
        right, truth, answers = (totals.astype(float) for totals in self._totals())
        chance = rate((truth * answers).sum(), truth.sum() ** 2)
        return float(rate(rate(right.sum(), truth.sum()) - chance, 1 - chance))

    @property
    def recall(self) -> Floats:
        """For each class, the share of its rows that were found (producer's accuracy)."""
        right, truth, _ = self._totals()
        return np.asarray(rate(right, truth))

    @property
    def precision(self) -> Floats:
        """For each class, the share of its answers that were right (user's accuracy)."""
        right, _, answers = self._totals()
        return np.asarray(rate(right, answers))

    def areas(self, mapped: Any) -> dict[str, Any]:
        """Each class's true `area` with its `std_error`, and the map's `accuracy` and `accuracy_std_error`.

        Each class also has a `recall` and a `precision` that are weighted by area, with `recall_std_error`
        and `precision_std_error`.

        `mapped` has the area that the map gives each class: by label, or in the order of `classes`. The
        results are in its unit, and in that order. The report's rows must be reference points that were
        sampled at random, over the whole map or within each mapped class, and not the training data.

        A class that the map never gives needs no entry. A mapped class without a reference point makes every
        estimate NaN, and one with a single point every standard error, with a warning that names it.

        >>> report = hp.evaluate(["crop", "crop", "wood", "wood"], ["crop", "crop", "crop", "wood"])
        >>> report += hp.evaluate(["wood"], ["wood"])
        >>> estimates = report.areas({"crop": 300, "wood": 700})
        >>> estimates["area"].round(), estimates["std_error"].round()
        (array([200., 800.]), array([100., 100.]))
        """
        return estimate_areas(self.classes, self._cells(), mapped)

    def __add__(self, other: Report) -> Report:
        classes, ours, theirs = union(self.classes, other.classes)
        cells = merge_cells([self._cells().renumbered(ours), other._cells().renumbered(theirs)], len(classes))
        return Report(classes, cells, self.rejected + other.rejected, self.no_data + other.no_data)

    def _table(self, most_classes: int) -> Table:
        if len(self.classes) <= _MOST_CLASSES_PRINTED:
            return matrix_table(self.classes, self.confusion, self.recall, self.precision)
        return worst_classes(self.classes, self._totals(), most_classes)

    def _repr_html_(self) -> str:
        right, truth, _ = self._totals()
        facts = [
            f"accuracy {self.accuracy:.4f}, kappa {self.kappa:.4f}",
            f"{counted(truth.sum() - right.sum(), 'error')} in {counted(truth.sum(), 'row')}",
            f"{figure(self.rejected)} rejected, {figure(self.no_data)} no data",
        ]
        table = self._table(MOST_ROWS)
        is_matrix = len(self.classes) <= _MOST_CLASSES_PRINTED
        return Summary(facts, table).as_html("Report", table.height if is_matrix else MOST_ROWS)

    def __repr__(self) -> str:
        details = self._table(_WORST_PRINTED).as_text()
        if len(self.classes) > _MOST_CLASSES_PRINTED:
            confusions = commonest_confusions_text(self.classes, self._cells(), _WORST_PRINTED)
            details = f"The worst of {len(self.classes)} classes:\n{details}\n\n{confusions}"
        right, truth, _ = self._totals()
        return (
            f"{details}\n\naccuracy {self.accuracy:.4f}, kappa {self.kappa:.4f}, "
            f"{truth.sum() - right.sum()} errors in {truth.sum()} rows; {self.rejected} rejected, "
            f"{self.no_data} no data"
        )
