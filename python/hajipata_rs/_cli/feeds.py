"""What a table or a scene gives a verb: batches of rows and, for `predict`, a writer of the answers."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import Classification, DataError, Features
from .._base.arguments import Array


class Batch(NamedTuple):
    #: The features lie along the last axis. Rows with gaps are among them, so that a model can count them.
    rows: Array
    #: What a message calls the row of each number, such as "pixel (4, 7)".
    place: Callable[[int], str]
    labels: Any = None
    groups: Any = None
    #: What the writer needs beside the answers: a table's kept columns, or a scene's window.
    origin: Any = None
    #: Picks the rows that get an answer. The others are only their neighbours.
    inner: Any = ...


class Feed(NamedTuple):
    """One pass over the data."""

    features: Features
    batches: Iterator[Batch]
    #: A value is a gap if it is this, NaN or masked.
    nodata: int | None = None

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
            raise error.located(error.row, where, self.features.titles, advice) from None


class Training(NamedTuple):
    feed: Feed
    #: Makes the feed's pass, and gives all its rows as one batch, if there are any.
    joined: Callable[[], Batch | None]
    #: Further lines for the report. They are known at the end of the pass.
    remarks: Sequence[str] = ()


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


def find_gaps(values: Array, nodata: int | None) -> Array:
    gaps: Array = np.ma.getmaskarray(values)
    if nodata is not None:
        gaps = gaps | (np.asarray(values) == nodata)
    if values.dtype.kind == "f":
        gaps = gaps | np.isnan(np.asarray(values))
    return gaps
