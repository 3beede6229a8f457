"""The labelled rows that were skipped because a value is missing, counted by class and by feature."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._base.arguments import Array
from .._base.errors import Column, DataError
from .classes import union
from .features import Features

#: Messages name at most so many classes, and so many features.
_MOST_NAMED = 5


class LeftOut(NamedTuple):
    #: The labels of the classes that lost any rows, sorted.
    classes: Array
    #: How many each lost.
    rows: Array
    #: For each of those classes and each feature, how many of the lost rows lack it.
    gaps: Array

    @classmethod
    def restore(cls, stored: Any, width: int) -> LeftOut | None:
        if stored is None:
            return None
        classes = np.asarray(stored["classes"])
        rows = np.asarray(stored["rows"], np.int64)
        gaps = np.asarray(stored["gaps"], np.int64)
        return cls(classes, rows.reshape(len(classes)), gaps.reshape(len(classes), width))

    def have_values(self) -> Array:
        """For each class, whether any of its lost rows has a value."""
        return np.asarray((self.gaps < self.rows[:, None]).any(axis=1))

    def rows_of(self, classes: Array) -> Array:
        """How many rows each of the sorted `classes` lost."""
        both, ours, theirs = union(self.classes, classes)
        rows = np.zeros(len(both), np.int64)
        rows[ours] = self.rows
        return rows[theirs]

    def after_filling(self, classes: Array, gained: Array) -> LeftOut | None:
        """The rows that have no value at all, once `classes` have `gained` those that have some."""
        empty = self.rows - LeftOut(classes, gained, self.gaps).rows_of(self.classes)
        gaps = empty[empty > 0, None].repeat(self.gaps.shape[1], axis=1)
        return LeftOut(self.classes[empty > 0], empty[empty > 0], gaps) if empty.any() else None

    def describe(self, features: Features) -> str:
        gaps = "".join(map(str, _gap_phrases(self.gaps.sum(axis=0), features)))
        return f"Rows left out for a missing value: {self.rows.sum()} ({gaps})"


def add_left_out(first: LeftOut | None, second: LeftOut | None) -> LeftOut | None:
    if first is None or second is None:
        return first or second
    classes, *places = union(first.classes, second.classes)
    rows = np.zeros(len(classes), np.int64)
    gaps = np.zeros((len(classes), first.gaps.shape[1]), np.int64)
    for part, positions in zip((first, second), places, strict=True):
        rows[positions] += part.rows
        gaps[positions] += part.gaps
    return LeftOut(classes, rows, gaps)


def _gap_phrases(gaps: Array, features: Features) -> list[str | Column]:
    """Phrases that list the features that are missing most often, with their counts."""
    worst = np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)].tolist()
    titles = features.titles
    phrases: list[str | Column] = []
    for j in worst[:_MOST_NAMED]:
        phrases += [", ", Column(j, titles[j]), f" in {gaps[j]}"]
    if len(worst) > _MOST_NAMED:
        phrases.append(f", and {len(worst) - _MOST_NAMED} more")
    return phrases[1:]


def refuse_vanished_classes(left_out: LeftOut, classes: Array, features: Features, is_labelled: bool) -> None:
    """A class whose every row was left out would be absent from the model without a word."""
    _, with_rows, with_losses = union(classes, left_out.classes)
    vanished = np.flatnonzero(~np.isin(with_losses, with_rows))
    if not len(vanished):
        return
    causes: list[str | Column] = []
    for k in vanished[:_MOST_NAMED]:
        subject = f"class {left_out.classes.item(k)!r}" if is_labelled else "X"
        cause = f"{subject} has no rows to fit: all {left_out.rows[k]} were left out for a missing value"
        causes += ["; ", f"{cause} (", *_gap_phrases(left_out.gaps[k], features), ")"]
    if len(vanished) > _MOST_NAMED:
        causes.append(f"; the same goes for {len(vanished) - _MOST_NAMED} more classes")
    advice = "Drop or fill those columns" + (", or remove the class from the labels" if is_labelled else "")
    if left_out.have_values()[vanished].any():
        advice += '. With missing="use", a classifier, mixture or Gaussian keeps such rows'
    label = left_out.classes.item(vanished[0]) if is_labelled else None
    raise DataError(*causes[1:], label=label, advice=advice)


def refuse_incomplete_rows(left_out: LeftOut, features: Features) -> None:
    """For moments that grow by batches, under `missing="use"`. A row without any value may be left out."""
    if left_out.have_values().any():
        raise DataError(
            "X has missing values (",
            *_gap_phrases(left_out.gaps.sum(axis=0), features),
            "), which this call cannot use: filling a gap takes many passes over all the rows, and only the "
            "fit of a classifier, mixture or Gaussian makes those",
            advice='Give that all the rows, or pass missing="skip"',
        )
