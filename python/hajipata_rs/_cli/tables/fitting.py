"""`fit` on a table."""

from __future__ import annotations

import copy
import itertools
import os
import tempfile
from argparse import Namespace
from typing import Any

import numpy as np

from ..._base.arguments import Floats
from ..._base.errors import require
from ..._models.classifier import Classifier
from ..fit_report import build_and_report
from .labels import NotWholeNumbers, whole_number_reader
from .table import Table
from .training_rows import TrainingRows

#: No column of a file has this name.
_LABEL_COLUMN = "\0label"


def _named(features: Floats, names: list[str]) -> Any:
    return require("pyarrow", "cli").table(list(np.ascontiguousarray(features.T)), names=names)


def _fit_streaming(model: Any, rows: TrainingRows) -> None:
    for features, labels in rows:
        # Once the model has the names, an array will do. That saves much time on a wide table.
        has_names = hasattr(model, "feature_names_in_")
        model.partial_fit(features if has_names else _named(features, rows.names), labels, missing="skip")
    rows.refuse_unlabelled()


def _fit_from_disk(model: Any, rows: TrainingRows) -> None:
    """Cross-validation passes over the rows many times, so they wait in a file that can be mapped."""
    arrow = require("pyarrow", "cli")
    tables = (
        _named(features, rows.names).append_column(_LABEL_COLUMN, arrow.array(labels))
        for features, labels in rows
    )
    if (first := next(tables, None)) is None:
        rows.refuse_unlabelled()
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = os.path.join(folder, "rows.arrow")
        with arrow.ipc.new_file(path, first.schema) as writer:
            for table in itertools.chain([first], tables):
                writer.write_table(table)
        rows.refuse_unlabelled()
        with arrow.memory_map(path) as mapped:
            stored = arrow.ipc.open_file(mapped).read_all()
            model.fit(stored.drop_columns(_LABEL_COLUMN), stored[_LABEL_COLUMN], missing="skip")


def _fit(unfitted: Classifier, rows: TrainingRows) -> Classifier:
    model = copy.copy(unfitted)
    if hasattr(model, "partial_fit"):
        _fit_streaming(model, rows)
    else:
        _fit_from_disk(model, rows)
    return model


def fit(model: Classifier, options: Namespace) -> tuple[Classifier, str]:
    """Labels are integers if they are all whole numbers. At the first that is not, it starts again.

    Also returns the report of the rows used.
    """
    table = Table(options)
    try:
        rows = TrainingRows(table, whole_number_reader(options.label, table.has_decimal_commas), options)
        fitted = _fit(model, rows)
    except NotWholeNumbers:
        rows = TrainingRows(table, str, options)
        fitted = _fit(model, rows)
    report = build_and_report(fitted, options.data)
    if rows.unlabelled_rows:
        report += f"\nPassed over {rows.unlabelled_rows} row(s) without a label."
    return fitted, report
