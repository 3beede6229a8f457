"""The labelled rows of a table, as `fit` takes them."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from ..._base.arguments import Array, Floats
from .features import choose_features, feature_names
from .label_checks import LabelChecks
from .labels import BatchLabels, Reader
from .table import Batch, Table

#: The model refuses larger values too, but it would count their rows from the start of a batch.
_LARGEST_VALUE = 1e150


class TrainingRows:
    """One pass over a table. Rows with gaps are among those it gives, so that the model can count them."""

    def __init__(self, table: Table, reader: Reader, options: Namespace) -> None:
        self._table = table
        self._reader = reader
        self._skips_missing: bool = options.skip_missing
        self._label = table.find(options.label)
        self._features = choose_features(table, options.features, [self._label])
        if self._label in self._features:
            raise ValueError(f"the label column {options.label!r} cannot be a feature too")
        self._checks = LabelChecks(table, self._label, reader, options.exact_labels)
        self.names = feature_names(table, self._features)
        #: The rows that have some feature but no label, and the first of them.
        self.unlabelled_rows = 0
        self._first_unlabelled: int | None = None
        self._has_seen_a_label = False

    def __iter__(self) -> Iterator[tuple[Floats, Array]]:
        for batch in self._table.batches(self._features, [self._label]):
            labels = BatchLabels(batch.others[0], self._reader)
            self._checks.check(labels)
            self._refuse_unfit_cells(batch, labels.has_label)
            if not labels.has_label.all():
                self._count_unlabelled(batch, labels.has_label)
                batch = batch._replace(features=batch.features[labels.has_label])
            if len(labels.values):
                self._has_seen_a_label = True
                yield batch.features, labels.values

    def _refuse_unfit_cells(self, batch: Batch, has_label: Array) -> None:
        is_unfit = (batch.features > _LARGEST_VALUE) | (batch.features < -_LARGEST_VALUE)
        if not self._skips_missing:
            is_unfit |= np.isnan(batch.features)
        is_unfit &= has_label[:, None]
        if not is_unfit.any():
            return
        row, column = np.argwhere(is_unfit)[0]
        value = batch.features[row, column]
        place = (batch.first_row + row, self._features[column])
        if np.isnan(value):
            raise self._missing(*place)
        cure = "Mend the cell, or empty it if it stands for a missing value"
        raise self._table.problem(f"{value:g}, which is beyond ±{_LARGEST_VALUE:g}", *place, cure)

    def _count_unlabelled(self, batch: Batch, has_label: Array) -> None:
        # A row with nothing at all is a blank line.
        is_blank = np.isnan(batch.features).all(axis=1)
        rows = np.flatnonzero(~has_label & ~is_blank)
        self.unlabelled_rows += len(rows)
        if len(rows) and self._first_unlabelled is None:
            self._first_unlabelled = batch.first_row + int(rows[0])

    def refuse_unlabelled(self) -> None:
        """This waits for the end of the pass, because `None` is a class if a later label is text."""
        if self._first_unlabelled is None:
            return
        if not self._has_seen_a_label:
            name = self._table.names[self._label].strip()
            raise ValueError(f"{self._table.path} has no rows with a label in the column {name!r}")
        if not self._skips_missing:
            raise self._missing(self._first_unlabelled, self._label)

    def _missing(self, row: int, position: int) -> ValueError:
        what = "a missing value (empty, NA or NaN)"
        return self._table.problem(what, row, position, "Pass --skip-missing to leave such rows out")
