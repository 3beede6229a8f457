"""`fit` on a table."""

from __future__ import annotations

import copy
import itertools
import mmap
import tempfile
from argparse import Namespace
from typing import Any

import numpy as np

from ..._base.arguments import Floats
from ..._base.errors import require
from ..._models.classifier import Classifier
from ..._models.searching import SearchingClassifier
from ..fit_report import build_and_report
from .groups import number_groups
from .labels import NotWholeNumbers, Reader, whole_number_reader
from .table import Table
from .training_rows import LabelledBatch, TrainingRows

#: No column of a file has these names.
_LABEL_COLUMN = "\0label"
_GROUP_COLUMN = "\0group"


def _named(features: Floats, names: list[str]) -> Any:
    return require("pyarrow", "cli").table(list(np.ascontiguousarray(features.T)), names=names)


def _fit_streaming(model: Any, rows: TrainingRows) -> None:
    for features, labels, _ in rows:
        # Once the model has the names, an array will do. That saves much time on a wide table.
        has_names = hasattr(model, "feature_names_in_")
        model.partial_fit(features if has_names else _named(features, rows.names), labels, missing="skip")
    rows.refuse_unlabelled()


def _stored(batch: LabelledBatch, names: list[str]) -> Any:
    table = _named(batch.features, names).append_column(
        _LABEL_COLUMN, require("pyarrow", "cli").array(batch.labels)
    )
    return table if batch.groups is None else table.append_column(_GROUP_COLUMN, batch.groups)


def _fit_at_once(model: Any, stored: Any, table: Table, options: Namespace) -> None:
    features = stored.select(
        [name for name in stored.column_names if name not in (_LABEL_COLUMN, _GROUP_COLUMN)]
    )
    labels = stored[_LABEL_COLUMN]
    groups = None if options.groups is None else number_groups(stored[_GROUP_COLUMN], table, options)
    missing = options.missing or "skip"
    for_search = {"groups": groups} if isinstance(model, SearchingClassifier) else {}
    model.fit(features, labels, missing=missing, **for_search)
    if options.calibrate:
        model.calibrate(features, labels, groups=groups, missing=missing)


def _fit_from_disk(model: Any, rows: TrainingRows, table: Table, options: Namespace) -> None:
    """Folds and gaps need many passes over the rows, so they wait in a file that can be mapped."""
    arrow = require("pyarrow", "cli")
    parts = (_stored(batch, rows.names) for batch in rows)
    if (first := next(parts, None)) is None:
        rows.refuse_unlabelled()
        return
    # The system removes a file without a name even if the process is killed.
    with tempfile.TemporaryFile() as file:
        with arrow.ipc.new_file(file, first.schema) as writer:
            for part in itertools.chain([first], parts):
                writer.write_table(part)
        rows.refuse_unlabelled()
        file.flush()
        mapped = arrow.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        _fit_at_once(model, arrow.ipc.open_file(mapped).read_all(), table, options)


def _fit(unfitted: Classifier, table: Table, reader: Reader, options: Namespace) -> tuple[Classifier, str]:
    model = copy.copy(unfitted)
    rows = TrainingRows(table, reader, options)
    if isinstance(model, SearchingClassifier) or options.calibrate or options.missing:
        _fit_from_disk(model, rows, table, options)
    else:
        _fit_streaming(model, rows)
    report = build_and_report(model, options.data)
    if rows.unlabelled_rows:
        report += f"\nPassed over {rows.unlabelled_rows} row(s) without a label."
    return model, report


def fit(model: Classifier, options: Namespace) -> tuple[Classifier, str]:
    """Labels are integers if they are all whole numbers. At the first that is not, it starts again.

    Also returns the report of the rows used.
    """
    if options.groups is not None and not (options.calibrate or isinstance(model, SearchingClassifier)):
        raise ValueError(f"--groups is for rda, mda and --calibrate, but {options.model} alone has no folds")
    table = Table(options)
    try:
        return _fit(model, table, whole_number_reader(options.label, table.has_decimal_commas), options)
    except NotWholeNumbers:
        return _fit(model, table, str, options)
