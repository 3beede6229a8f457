"""The labelled rows of a table, as `fit` takes them."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from ..._base.arguments import Array
from ..feeds import Batch, StartAgain, Training
from .features import choose_features, training_features
from .groups import number_groups
from .label_checks import LabelChecks, refuse_mixed_kinds
from .labels import NotWholeNumbers, Reader, whole_number_reader
from .table import FeatureColumns, File, Table, TableRows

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
    place = (rows.file, rows.first_row + row, features.position_of(column))
    if np.isnan(value):
        raise table.problem(
            _MISSING_VALUE, *place, f"{_SKIP_ROWS}, or --missing use to fit on what they have"
        )
    cure = "Mend the cell, or empty it if it stands for a missing value"
    raise table.problem(f"{value:g}, which is beyond ±{_LARGEST_VALUE:g}", *place, cure)


class TrainingRows:
    """The rows of a table. A pass starts again if its labels or groups turn out to be no whole numbers."""

    def __init__(self, table: Table, options: Namespace) -> None:
        self._table = table
        self._options = options
        self._label = table.find(options.label)
        self._groups = [] if options.groups is None else [table.find(options.groups)]
        self._features = choose_features(table, options.features, [self._label, *self._groups])
        if self._label in self._features.positions:
            raise ValueError(f"the label column {options.label!r} cannot be a feature too")
        if {self._label, *self._features.positions}.intersection(self._groups):
            raise ValueError(f"the column of groups {options.groups!r} cannot be the label or a feature too")
        for position in (self._label, *self._groups):
            refuse_mixed_kinds(table, position)
        self._features = training_features(table, self._features, options)
        self._label_reader = whole_number_reader(options.label, table.has_decimal_commas)
        self._group_reader: Reader | None = whole_number_reader(options.groups, table.has_decimal_commas)
        self._remarks: list[str] = []

    def training(self) -> Training:
        return Training(self._features.feed(self._batches()), self._remarks)

    def _labelled(self) -> Iterator[tuple[TableRows, Array, Array]]:
        """Each batch, which of its rows have a label, and those labels."""
        checks = LabelChecks(self._table, self._label, self._label_reader, self._options.exact_labels)
        try:
            for rows in self._table.read(self._features, [self._label, *self._groups]):
                labels = checks.read(rows)
                yield rows, labels.has_label, labels.values
        except NotWholeNumbers:
            self._label_reader = str
            raise StartAgain(self.training()) from None

    def _groups_of(self, rows: TableRows, has_label: Array) -> Array | None:
        if not self._groups:
            return None
        try:
            return number_groups(rows.others[1], has_label, self._options.groups, self._group_reader)
        except NotWholeNumbers:
            self._group_reader = None
            raise StartAgain(self.training()) from None

    def _batches(self) -> Iterator[Batch]:
        labelled_count = unlabelled_count = grouped_count = 0
        first_unlabelled = None
        for rows, has_label, labels in self._labelled():
            refuse_unfit_cells(self._table, self._features, rows, has_label, self._options)
            if not has_label.all():
                unlabelled = np.flatnonzero(~has_label & ~rows.is_blank())
                if len(unlabelled) and not unlabelled_count:
                    first_unlabelled = rows.file, rows.first_row + int(unlabelled[0])
                unlabelled_count += len(unlabelled)
            if len(labels):
                labelled_count += len(labels)
                groups = self._groups_of(rows, has_label)
                grouped_count += 0 if groups is None else np.ma.count(groups)
                yield rows.batch(has_label, labels, groups)
        # This waits for the end of the pass: cells such as NA become a class if a later label is text.
        if first_unlabelled:
            self._refuse_unlabelled(*first_unlabelled, labelled_count)
            self._remarks.append(f"Passed over {unlabelled_count} row(s) without a label.")
        if self._groups and labelled_count and not grouped_count:
            raise ValueError(
                f"{self._table.path} has no groups: the column {self._options.groups!r} is empty in every "
                "labelled row"
            )

    def _refuse_unlabelled(self, file: File, row: int, labelled_count: int) -> None:
        if not labelled_count:
            name = self._table.names[self._label].strip()
            raise ValueError(f"{self._table.path} has no rows with a label in the column {name!r}")
        if not self._options.skip_missing:
            raise self._table.problem(_MISSING_VALUE, file, row, self._label, _SKIP_ROWS)
