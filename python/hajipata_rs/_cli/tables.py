"""The commands on tables."""

from __future__ import annotations

import contextlib
import copy
import itertools
import os
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import NO_DATA, REJECTED, Classification, Report, evaluate
from .._arguments import Array
from .._classifier import Classifier
from .._errors import require
from .._rows import rows_from
from .labels import NotIntegers, as_class, as_integer, read_labels, refuse_lookalikes, refuse_measurements
from .reading import Batch, TableFile
from .scenes import is_raster
from .writing import write

_ANSWER_COLUMNS = ("label", "probability", "distance", "status")
_STATUSES = {0: "ok", -NO_DATA: "no_data", -REJECTED: "rejected"}


def _features(file: TableFile, wanted: list[str] | None, others: list[int]) -> dict[str, int]:
    """The `wanted` columns or, without any, the named ones that are not among `others`."""
    if wanted is None:
        # What has no name is a row number that pandas or R has added, or an empty margin.
        is_named = [bool(name.strip()) and not name.startswith("__index_level_") for name in file.names]
        positions = [position for position, named in enumerate(is_named) if named and position not in others]
    else:
        positions = [file.find(name) for name in wanted]
    names = [file.names[position].strip() for position in positions]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"{file.path}: the column {twice!r} is ambiguous: it would be used twice")
    if not names:
        raise ValueError(f"{file.path} has no columns to use as features")
    return dict(zip(names, positions, strict=True))


def _model_features(
    file: TableFile, model: Classifier, options: Namespace, others: list[int]
) -> dict[str, int]:
    names, width = model._columns().names, model.n_features_in_
    features = _features(file, options.features or (names and list(names)) or None, others)
    if len(features) != width:
        raise ValueError(
            f"{file.path} has {len(features)} features, but the model has {width}: name them with --features"
        )
    return dict(zip(names or features, features.values(), strict=True))


def _training_rows(options: Namespace, convert: Callable[[Any], Any]) -> Iterator[tuple[Any, Array]]:
    file = TableFile(options)
    label = file.find(options.label)
    features = _features(file, options.features, [label])
    if label in features.values():
        raise ValueError(f"the label column {options.label!r} cannot be a feature too")
    for batch in file.batches(features, [label]):
        has_label, labels = read_labels(batch.others[0], convert)
        if batch.first_row == 0 and labels.dtype.kind == "U":
            refuse_measurements(np.unique(labels[:1000]), options.label)
        is_used = has_label & _complete_rows(file, batch, features, has_label, label, options.skip_missing)
        yield (
            (batch.features, labels)
            if is_used.all()
            else (batch.features.filter(is_used), labels[is_used[has_label]])
        )


def _complete_rows(
    file: TableFile, batch: Batch, features: dict[str, int], has_label: Array, label: int, skips: bool
) -> Array:
    """Refuses infinity and, unless it `skips` them, gaps. A row with nothing at all is a blank line."""
    columns = [column.to_numpy() for column in batch.features.columns]
    is_complete = np.logical_and.reduce([np.isfinite(column) for column in columns])
    if len(suspects := np.flatnonzero(~(is_complete & has_label))):
        cells = np.column_stack(
            [*(column[suspects] for column in columns), np.where(has_label[suspects], 0, np.nan)]
        )
        is_bad = (
            np.isinf(cells) if skips else ~np.isfinite(cells) & ~np.isnan(cells).all(axis=1, keepdims=True)
        )
        for row, column in np.argwhere(is_bad)[:1]:
            what, hint = (
                ("infinity", "Mend the cell")
                if np.isinf(cells[row, column])
                else ("a missing value (empty, NA or NaN)", "Pass --skip-missing to leave such rows out")
            )
            raise file.problem(
                what, batch.first_row + suspects[row], [*features.values(), label][column], hint
            )
    return np.asarray(is_complete)


def _fit(model: Any, batches: Iterator[tuple[Any, Array]]) -> Any:
    batches = (batch for batch in batches if len(batch[1]))
    if hasattr(model, "partial_fit"):
        for features, labels in batches:
            model.partial_fit(features, labels)
        return model
    # Cross-validation passes over the rows many times, so they wait on disk in a form that can be mapped.
    arrow, name = require("pyarrow", "cli"), "\0label"
    tables = (features.append_column(name, arrow.array(labels)) for features, labels in batches)
    if (first := next(tables, None)) is None:
        return model
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = os.path.join(folder, "rows.arrow")
        with arrow.ipc.new_file(path, first.schema) as writer:
            for table in itertools.chain([first], tables):
                writer.write_table(table)
        with arrow.memory_map(path) as mapped:
            rows = arrow.ipc.open_file(mapped).read_all()
            return model.fit(rows.drop_columns(name), rows[name])


def fit(model: Classifier, options: Namespace) -> Any:
    """Labels are integers if they all read back as written, and otherwise text."""
    with contextlib.suppress(NotIntegers):
        fitted = _fit(copy.copy(model), _training_rows(options, as_integer))
        if hasattr(fitted, "classes_"):
            return fitted
    fitted = _fit(model, _training_rows(options, str))
    if hasattr(fitted, "classes_") and not options.exact_labels:
        refuse_lookalikes(fitted.classes_.tolist())
    return fitted


def _classified(model: Classifier, batch: Batch, thresholds: dict[str, Any]) -> Classification:
    with rows_from(batch.first_row):
        return model.classify(batch.features, **thresholds)


def _kept_names(names: list[str]) -> list[str]:
    """A kept column gives way to an answer column of its name."""
    taken = set(_ANSWER_COLUMNS)
    for index, name in enumerate(names):
        while names[index].lower() in _ANSWER_COLUMNS or names[index] in taken:
            names[index] = name = f"input_{name}"
        taken.add(names[index])
    return names


def predict(model: Classifier, thresholds: dict[str, Any], options: Namespace) -> None:
    if options.output and is_raster(options.output):
        raise ValueError(f"the answers for a table are CSV or Parquet, so they cannot go to {options.output}")
    arrow, file = require("pyarrow", "cli"), TableFile(options)
    kept = [file.find(name) for name in options.keep]
    names = [*_kept_names([file.names[position].strip() for position in kept]), *_ANSWER_COLUMNS]
    classes, statuses = (
        arrow.array(model.classes_.tolist()),
        arrow.array([_STATUSES[code] for code in range(3)]),
    )

    def answers(batch: Batch) -> Any:
        result = _classified(model, batch, thresholds)
        labels = arrow.DictionaryArray.from_arrays(arrow.array(result.index, mask=result.index < 0), classes)
        measures = [
            arrow.array(values, mask=result.index == NO_DATA)
            for values in (result.probability, result.distance)
        ]
        status = arrow.DictionaryArray.from_arrays(np.maximum(-result.index, 0), statuses)
        labels = labels if arrow.types.is_string(classes.type) else labels.dictionary_decode()
        return arrow.record_batch([*batch.others, labels, *measures, status], names=names)

    write(map(answers, file.batches(_model_features(file, model, options, kept), kept)), options.output)


def reports(model: Classifier, options: Namespace) -> Iterator[Report]:
    """A report for each batch that has labels."""
    file = TableFile(options)
    label = file.find(options.label)
    for batch in file.batches(_model_features(file, model, options, [label]), [label]):
        has_label, truth = read_labels(batch.others[0], as_class(model.classes_, options.label))
        if len(truth):
            result = _classified(model, batch, {})
            result.index = result.index[has_label]
            report = evaluate(truth, result)
            if not options.exact_labels:
                refuse_lookalikes(report.classes.tolist(), model.classes_.tolist())
            yield report
