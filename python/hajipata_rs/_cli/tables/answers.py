"""A table's rows for `predict`, and their answers as the columns of its output."""

from __future__ import annotations

import contextlib
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import NO_DATA, REJECTED, Classification
from ..._base.arguments import Array
from ..._base.errors import require
from ..feeds import Batch, Feed, Writer
from ..models import Model, classes_of
from .features import model_features
from .kept import kept_cells, kept_field
from .table import Table, TableRows
from .unseen import UnseenCategories
from .writing import write

_ANSWER_COLUMNS = ("label", "probability", "distance", "status")
_STATUSES = {0: "ok", -NO_DATA: "no_data", -REJECTED: "rejected"}
#: With a column for each class, a batch of answers has at most about so many probabilities.
_MOST_PROBABILITIES = 1 << 19


def _kept_names(names: list[str], answer_names: list[str]) -> list[str]:
    """A kept column gives way to an answer column of its name."""
    taken = {name.lower() for name in answer_names}
    kept: list[str] = []
    for name in names:
        while name.lower() in taken or name in kept:
            name = f"input_{name}"
        kept.append(name)
    return kept


def _arrow_classes(classes: Array) -> Any:
    arrow = require("pyarrow", "cli")
    if classes.dtype.kind not in "mM":
        return arrow.array(classes.tolist())
    # Arrow has dates in days, and times in seconds or finer.
    unit = np.datetime_data(classes.dtype)[0]
    if classes.dtype.kind == "M" and unit in ("Y", "M", "W", "D"):
        unit = "D"
    elif unit not in ("ms", "us", "ns"):
        unit = "s"
    return arrow.array(classes.astype(f"{classes.dtype.kind}8[{unit}]"))


def _answer_columns(result: Classification, classes: Any) -> list[Any]:
    """The label and the status are dictionaries, so that each distinct value is formatted once."""
    arrow = require("pyarrow", "cli")
    has_no_data = result.index == NO_DATA
    statuses = arrow.array([_STATUSES[code] for code in range(len(_STATUSES))])
    return [
        arrow.DictionaryArray.from_arrays(arrow.array(result.index, mask=result.index < 0), classes),
        arrow.array(result.probability, mask=has_no_data),
        arrow.array(result.distance, mask=has_no_data),
        arrow.DictionaryArray.from_arrays(np.maximum(-result.index, 0), statuses),
    ]


def _class_names(classes: Array) -> list[str]:
    return [
        label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)
        for label in classes
    ]


def _probability_columns(result: Classification) -> list[Any]:
    if result.posteriors is None:
        return []
    arrow = require("pyarrow", "cli")
    has_no_data = result.index == NO_DATA
    return [arrow.array(column, mask=has_no_data) for column in np.ascontiguousarray(result.posteriors.T)]


def _shortened(parts: Iterator[TableRows], height: int) -> Iterator[TableRows]:
    for file, first_row, features, others, frame in parts:
        for start in range(0, max(len(features), 1), height):
            part = slice(start, start + height)
            kept = [cells[part] for cells in others]
            yield TableRows(
                file, first_row + start, features[part], kept, None if frame is None else frame[part]
            )


@contextlib.contextmanager
def for_predict(model: Model, options: Namespace) -> Iterator[tuple[Feed, Writer]]:
    arrow = require("pyarrow", "cli")
    table = Table(options)
    kept = [table.find(name) for name in options.keep]
    features = model_features(table, model, options.features, kept)
    classes = classes_of(model)
    class_names = _class_names(classes)
    answer_names = [
        *_ANSWER_COLUMNS,
        *(f"probability_{name}" for name in class_names if options.probabilities),
    ]
    names = [*_kept_names([table.names[position].strip() for position in kept], answer_names), *answer_names]
    kept_fields = [kept_field(table, position) for position in kept]
    metadata = [*(field.metadata for field in kept_fields), *[None] * len(answer_names)]
    labels = _arrow_classes(classes)

    def record_batch(batch: Batch, answers: Classification) -> Any:
        columns = [*batch.origin, *_answer_columns(answers, labels), *_probability_columns(answers)]
        fields = [
            arrow.field(name, column.type, metadata=about)
            for name, column, about in zip(names, columns, metadata, strict=True)
        ]
        return arrow.record_batch(columns, arrow.schema(fields))

    unseen = UnseenCategories(model.features_)
    parts = unseen.counting(table.read(features, kept))
    if options.probabilities:
        parts = _shortened(parts, max(256, _MOST_PROBABILITIES // len(classes)))
    answered = (Batch(rows.values, rows.place, origin=kept_cells(rows, kept_fields)) for rows in parts)
    feed = features.feed(answered)
    yield feed, Writer(True, record_batch, lambda batches: write(batches, options.output), class_names)
    unseen.note()
