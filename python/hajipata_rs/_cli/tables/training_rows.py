"""The labelled rows of a table, as `fit` takes them."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from ..._base.arguments import Array
from ..._base.errors import require
from ..feeds import Batch, Feed, StartAgain, Training
from ..spool import empty_spool
from .features import choose_features
from .groups import group_cells, number_groups
from .label_checks import LabelChecks
from .labels import BatchLabels, NotWholeNumbers, Reader
from .table import FeatureColumns, Table, TableRows

#: The model refuses larger values too, but its message would not say how to mend the file.
_LARGEST_VALUE = 1e150
_MISSING_VALUE = "a missing value (empty, NA or NaN)"
_SKIP_ROWS = "Pass --skip-missing to leave such rows out"


def refuse_unfit_cells(
    table: Table, features: FeatureColumns, rows: TableRows, is_used: Array, options: Namespace
) -> None:
    """Only the rows that are used matter."""
    is_unfit = (rows.features > _LARGEST_VALUE) | (rows.features < -_LARGEST_VALUE)
    if not (options.skip_missing or options.missing):
        is_unfit |= np.isnan(rows.features)
    is_unfit &= is_used[:, None]
    if not is_unfit.any():
        return
    row, column = np.argwhere(is_unfit)[0]
    value = rows.features[row, column]
    place = (rows.first_row + row, features.position_of(column))
    if np.isnan(value):
        raise table.problem(
            _MISSING_VALUE, *place, f"{_SKIP_ROWS}, or --missing use to fit on what they have"
        )
    cure = "Mend the cell, or empty it if it stands for a missing value"
    raise table.problem(f"{value:g}, which is beyond ±{_LARGEST_VALUE:g}", *place, cure)


class TrainingRows:
    """One pass over a table. If `reader` meets a label that is no whole number, it starts again with text."""

    def __init__(self, table: Table, reader: Reader, options: Namespace) -> None:
        self._table = table
        self._reader = reader
        self._options = options
        self._label = table.find(options.label)
        self._groups = [] if options.groups is None else [table.find(options.groups)]
        self._features = choose_features(table, options.features, [self._label, *self._groups])
        if self._label in self._features.positions:
            raise ValueError(f"the label column {options.label!r} cannot be a feature too")
        if {self._label, *self._features.positions}.intersection(self._groups):
            raise ValueError(f"the column of groups {options.groups!r} cannot be the label or a feature too")
        self._remarks: list[str] = []

    def training(self) -> Training:
        return Training(Feed(self._features.record, self._batches()), self._joined, self._remarks)

    def _labelled(self) -> Iterator[tuple[TableRows, BatchLabels]]:
        checks = LabelChecks(self._table, self._label, self._reader, self._options.exact_labels)
        try:
            for rows in self._table.read(self._features, [self._label, *self._groups]):
                labels = BatchLabels(rows.others[0], self._reader)
                checks.check(labels)
                yield rows, labels
        except NotWholeNumbers:
            raise StartAgain(TrainingRows(self._table, str, self._options).training()) from None

    def _batches(self) -> Iterator[Batch]:
        labelled_count = unlabelled_count = first_unlabelled = 0
        for rows, labels in self._labelled():
            refuse_unfit_cells(self._table, self._features, rows, labels.has_label, self._options)
            if not labels.has_label.all():
                unlabelled = np.flatnonzero(~labels.has_label & ~rows.is_blank())
                if len(unlabelled) and not unlabelled_count:
                    first_unlabelled = rows.first_row + int(unlabelled[0])
                unlabelled_count += len(unlabelled)
            if len(labels.values):
                labelled_count += len(labels.values)
                groups = None
                if self._groups:
                    groups = group_cells(rows.others[1], self._options.groups).filter(labels.has_label)
                yield rows.batch(labels.has_label, labels.values, groups)
        # This waits for the end of the pass, because `None` is a class if a later label is text.
        if unlabelled_count:
            self._refuse_unlabelled(first_unlabelled, labelled_count)
            self._remarks.append(f"Passed over {unlabelled_count} row(s) without a label.")

    def _refuse_unlabelled(self, first: int, labelled_count: int) -> None:
        if not labelled_count:
            name = self._table.names[self._label].strip()
            raise ValueError(f"{self._table.path} has no rows with a label in the column {name!r}")
        if not self._options.skip_missing:
            raise self._table.problem(_MISSING_VALUE, first, self._label, _SKIP_ROWS)

    def _joined(self) -> Batch | None:
        arrow = require("pyarrow", "cli")
        labels, groups = [], []
        with empty_spool() as spool:
            for batch in self._batches():
                spool.add(batch.rows)
                labels.append(arrow.array(batch.labels))
                groups.append(batch.groups)
            if not labels:
                return None
            rows = spool.as_one_array()
        numbers = (
            number_groups(arrow.chunked_array(groups), self._table, self._options) if self._groups else None
        )
        return Batch(rows, lambda row: f"labelled row {row}", arrow.chunked_array(labels), numbers)
