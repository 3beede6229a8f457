"""The labelled rows of a table, as `fit` takes them."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._base.arguments import Array, Floats
from .features import choose_features
from .groups import group_cells
from .label_checks import LabelChecks
from .labels import BatchLabels, Reader
from .table import Batch, Table
from .unfit_cells import MISSING_VALUE, SKIP_ROWS, refuse_unfit_cells


class LabelledBatch(NamedTuple):
    features: Floats
    labels: Array
    #: Arrow cells, or None without a column of groups.
    groups: Any


class TrainingRows:
    """One pass over a table. Rows with gaps are among those it gives, so that the model can count them."""

    def __init__(self, table: Table, reader: Reader, options: Namespace) -> None:
        self._table = table
        self._reader = reader
        self._skips_missing: bool = options.skip_missing
        self._takes_gaps: bool = options.skip_missing or options.missing == "use"
        self._label = table.find(options.label)
        self._group_column: str | None = options.groups
        self._groups = [] if options.groups is None else [table.find(options.groups)]
        self._features = choose_features(table, options.features, [self._label, *self._groups])
        if self._label in self._features.positions:
            raise ValueError(f"the label column {options.label!r} cannot be a feature too")
        if {self._label, *self._features.positions}.intersection(self._groups):
            raise ValueError(f"the column of groups {options.groups!r} cannot be the label or a feature too")
        self._checks = LabelChecks(table, self._label, reader, options.exact_labels)
        self.names = list(self._features.names)
        #: The rows that have some feature but no label, and the first of them.
        self.unlabelled_rows = 0
        self._first_unlabelled: int | None = None
        self._has_seen_a_label = False

    def __iter__(self) -> Iterator[LabelledBatch]:
        for batch in self._table.batches(self._features, [self._label, *self._groups]):
            labels = BatchLabels(batch.others[0], self._reader)
            self._checks.check(labels)
            refuse_unfit_cells(self._table, self._features, batch, labels.has_label, self._takes_gaps)
            if not labels.has_label.all():
                self._count_unlabelled(batch, labels.has_label)
                batch = batch._replace(features=batch.features[labels.has_label])
            if len(labels.values):
                self._has_seen_a_label = True
                yield LabelledBatch(batch.features, labels.values, self._groups_of(batch, labels.has_label))

    def _groups_of(self, batch: Batch, has_label: Array) -> Any:
        if self._group_column is None:
            return None
        return group_cells(batch.others[1], self._group_column).filter(has_label)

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
            raise self._table.problem(MISSING_VALUE, self._first_unlabelled, self._label, SKIP_ROWS)
