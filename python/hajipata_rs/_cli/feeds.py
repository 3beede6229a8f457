"""What a table or a scene gives a verb: batches of rows and, for `predict`, a writer of the answers."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .. import Classification, DataError, Features
from .._base.arguments import Array
from .._base.errors import require
from .models import Model

Result = TypeVar("Result")


def is_frame(rows: Any) -> bool:
    """Rows with categories are an Arrow table, whose numbers are float64 with NaN for gaps."""
    return hasattr(rows, "schema")


def rows_at(rows: Any, chosen: Array) -> Any:
    return rows.take(chosen) if is_frame(rows) else rows[chosen]


class Batch(NamedTuple):
    #: The features lie along the last axis. Rows with gaps are among them, so that a model can count them.
    rows: Any
    #: What a message calls the row of each number, such as "pixel (4, 7)".
    place: Callable[[int], str]
    labels: Any = None
    #: Numbers that mean the same in every batch. That of a row without a group is masked.
    groups: Any = None
    #: Where each row comes in a scene, line by line. Folds follow that order, and not the file's tiling.
    order: Any = None
    #: What the writer needs beside the answers: a table's kept columns, or a scene's window.
    origin: Any = None
    #: Picks the rows that get an answer. The others are only their neighbours.
    inner: Any = ...

    def arrays(self) -> tuple[Any, Any, Any, Any]:
        """The fields that have an entry for each training row, or are None."""
        return self.rows, self.labels, self.groups, self.order

    def take(self, chosen: Array) -> Batch:
        """Some of the training rows, by their numbers."""
        others = (None if values is None else values[chosen] for values in self.arrays()[1:])
        place = self.place
        return Batch(rows_at(self.rows, chosen), lambda row: place(chosen[row]), *others)


def some_row(_: int) -> str:
    """The `place` of rows that have lost theirs."""
    return "some row"


def _concatenated(parts: Sequence[Any]) -> Any:
    if len(parts) == 1 or parts[0] is None:
        return parts[0]
    if is_frame(parts[0]):
        return require("pyarrow", "cli").concat_tables(parts)
    concatenate: Any = np.ma.concatenate if any(map(np.ma.isMaskedArray, parts)) else np.concatenate
    return concatenate(parts)


def joined(batches: Sequence[Batch]) -> Batch:
    """Training rows as one batch, in their `order` if they have one."""
    starts = np.cumsum([0, *(len(batch.rows) for batch in batches)])
    places = [batch.place for batch in batches]

    def place(row: int) -> str:
        index = int(starts.searchsorted(row, "right")) - 1
        return places[index](row - starts[index])

    rows, *others = map(_concatenated, zip(*(batch.arrays() for batch in batches), strict=True))
    whole = Batch(rows, place, *others)
    return whole if whole.order is None else whole.take(whole.order.argsort(kind="stable"))


class Feed(NamedTuple):
    """One pass over the data."""

    features: Features
    batches: Iterator[Batch]
    #: A value is a gap if it is this, NaN or masked.
    nodata: int | None = None
    #: The rows are then frames. They name their own columns, and a fit finds the features that these become.
    has_categories: bool = False

    def name_features(self, fitted: Model) -> None:
        if not self.has_categories:
            fitted.features_ = self.features

    @contextlib.contextmanager
    def locating_errors(self, place: Callable[[int], str] | None = None) -> Iterator[None]:
        """Words the library's errors about some rows in the terms of the user's files and options."""
        try:
            yield
        except DataError as error:
            advice = (
                f"Pass --missing use, or choose other {'--bands' if self.features.bands else '--features'}"
            )
            if error.label is not None:
                advice += ", or remove the class from the labels"
            where = place(error.row) if place and error.row is not None else None
            titles = None if self.has_categories else self.features.titles
            raise error.located(error.row, where, titles, advice) from None


class Training(NamedTuple):
    feed: Feed
    #: Further lines for the report. They are known at the end of the pass.
    remarks: Sequence[str] = ()

    def run(self, work: Callable[[Training], Result]) -> Result:
        """Does `work` afresh whenever the batches start again."""
        training = self
        while True:
            try:
                return work(training)
            except StartAgain as again:
                training = again.training


class StartAgain(Exception):
    """The batches so far were misread, as when labels turn out to be text. Those of `training` are right."""

    def __init__(self, training: Training) -> None:
        self.training = training


class Writer(NamedTuple):
    #: Whether the output has each answer's probability and distance.
    needs_measures: bool
    #: Makes a part of the output. It runs on another thread.
    format: Callable[[Batch, Classification], Any]
    write: Callable[[Iterator[Any]], None]
    #: What the output calls each class, and what it has answers for.
    classes: Sequence[str]
    noun: str = "rows"
    #: For a scene that is placed on the ground: the area of each of a batch's pixels, or one for them all.
    areas: Callable[[Batch], Array | float] | None = None
    area_unit: str = ""


def find_gaps(values: Any, nodata: int | None) -> Array:
    if is_frame(values):
        # A null category is no gap.
        none = np.zeros(len(values), bool)
        return np.column_stack(
            [np.isnan(cells) if cells.type == "double" else none for cells in values.columns]
        )
    gaps: Array = np.ma.getmaskarray(values)
    if nodata is not None:
        gaps = gaps | (np.asarray(values) == nodata)
    if values.dtype.kind == "f":
        gaps = gaps | np.isnan(np.asarray(values))
    return gaps
