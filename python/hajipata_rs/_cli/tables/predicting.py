"""`predict` on a table."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import NO_DATA, REJECTED, Classification
from ..._base.arguments import Array
from ..._base.errors import require
from ..models import Model, classes_of
from ..places import rows_from
from .features import model_features
from .table import Batch, Table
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


def _probability_names(classes: Array) -> list[str]:
    labels = (
        label.decode(errors="backslashreplace") if isinstance(label, bytes) else label for label in classes
    )
    return [f"probability_{label}" for label in labels]


def _probability_columns(result: Classification) -> list[Any]:
    if result.posteriors is None:
        return []
    arrow = require("pyarrow", "cli")
    has_no_data = result.index == NO_DATA
    return [arrow.array(column, mask=has_no_data) for column in np.ascontiguousarray(result.posteriors.T)]


def _shortened(batches: Iterator[Batch], rows: int) -> Iterator[Batch]:
    for first_row, features, others in batches:
        for start in range(0, max(len(features), 1), rows):
            part = slice(start, start + rows)
            yield Batch(first_row + start, features[part], [cells[part] for cells in others])


def predict(model: Model, thresholds: dict[str, Any], options: Namespace) -> None:
    arrow = require("pyarrow", "cli")
    table = Table(options)
    kept = [table.find(name) for name in options.keep]
    features = model_features(table, model, options.features, kept)
    classes = classes_of(model)
    answer_names = [*_ANSWER_COLUMNS, *(_probability_names(classes) if options.probabilities else [])]
    names = [*_kept_names([table.names[position].strip() for position in kept], answer_names), *answer_names]
    labels = _arrow_classes(classes)

    def answers(batch: Batch) -> Any:
        with rows_from(batch.first_row):
            result = model.classify(
                batch.features, missing=options.missing, posteriors=bool(options.probabilities), **thresholds
            )
        columns = [*batch.others, *_answer_columns(result, labels), *_probability_columns(result)]
        return arrow.record_batch(columns, names=names)

    batches = table.batches(features, kept)
    if options.probabilities:
        batches = _shortened(batches, max(256, _MOST_PROBABILITIES // len(classes)))
    write(map(answers, batches), options.output)
