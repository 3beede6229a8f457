"""Comparing answers with the truth."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _core
from ._arguments import UNSET, Array, Data, Floats
from ._classification import NO_DATA, REJECTED, Classification
from ._labels import Labels, matches, union
from ._rows import aligned, is_data_array
from ._xarray import Grid, without_lone_band


def _rate(part: Any, whole: Any) -> Any:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.true_divide(part, whole)


class Report:
    """How well labels were predicted. It prints as a table, and the reports of two batches add.

    `confusion` has the truth in rows and the answers in columns, in the order of `classes`. `rejected`
    and `no_data` count labelled rows without an answer, which are left out of everything else.

    >>> print(hp.evaluate(["a", "a", "b", "b"], ["a", "b", "b", "b"]))
    truth \\ predicted       a       b  recall
    a                       1       1  0.5000
    b                       0       2  1.0000
    precision          1.0000  0.6667
    <BLANKLINE>
    accuracy 0.7500, kappa 0.5000, 1 errors in 4 rows; 0 rejected, 0 no data
    """

    __module__ = "hajipata_rs"

    def __init__(self, classes: Array, confusion: Array, rejected: int, no_data: int) -> None:
        self.classes, self.confusion, self.rejected, self.no_data = classes, confusion, rejected, no_data

    @property
    def accuracy(self) -> float:
        """The share of answers that are right."""
        return float(_rate(self.confusion.trace(), self.confusion.sum()))

    @property
    def kappa(self) -> float:
        """Cohen's κ: the accuracy beyond what chance would give."""
        truth, answers = self.confusion.sum(axis=1, dtype=float), self.confusion.sum(axis=0, dtype=float)
        chance = _rate((truth * answers).sum(), truth.sum() ** 2)
        return float(_rate(self.accuracy - chance, 1 - chance))

    @property
    def recall(self) -> Floats:
        """For each class, the share of its rows that were found (producer's accuracy)."""
        return np.asarray(_rate(self.confusion.diagonal(), self.confusion.sum(axis=1)))

    @property
    def precision(self) -> Floats:
        """For each class, the share of its answers that were right (user's accuracy)."""
        return np.asarray(_rate(self.confusion.diagonal(), self.confusion.sum(axis=0)))

    def __add__(self, other: Report) -> Report:
        classes, ours, theirs = union(self.classes, other.classes)
        confusion = np.zeros((len(classes), len(classes)), np.int64)
        confusion[np.ix_(ours, ours)] += self.confusion
        confusion[np.ix_(theirs, theirs)] += other.confusion
        return Report(classes, confusion, self.rejected + other.rejected, self.no_data + other.no_data)

    def __repr__(self) -> str:
        from ._text import table

        names, total = list(map(str, self.classes)), self.confusion.sum()
        rows = [["truth \\ predicted", *names, "recall"]]
        for name, counts, recall in zip(names, self.confusion, self.recall, strict=True):
            rows.append([name, *map(str, counts), f"{recall:.4f}"])
        rows.append(["precision", *(f"{precision:.4f}" for precision in self.precision), ""])
        return (
            f"{table(rows)}\n\naccuracy {self.accuracy:.4f}, kappa {self.kappa:.4f}, "
            f"{total - self.confusion.trace()} errors in {total} rows; {self.rejected} rejected, "
            f"{self.no_data} no data"
        )


def evaluate(truth: Data, predicted: Data, unlabeled: Any = UNSET) -> Report:
    """Compare labels of any one shape, or the result of `classify`, with the truth.

    Rows whose truth is `unlabeled` are left out, and a prediction equal to it counts as no data.

    >>> hp.evaluate(y, hp.QDA().fit(X, y).classify(X)).accuracy
    1.0
    """
    is_result = isinstance(predicted, Classification)
    if is_result:
        truth = aligned("truth", truth, predicted._row_shape, "the classified image")
    elif is_data_array(truth) and is_data_array(predicted):
        truth = without_lone_band(truth, predicted.dims)
        predicted = aligned("predicted", predicted, Grid.of(truth, truth.dims), "truth")
    known = Labels("truth", truth, unlabeled)
    skipped = None if is_result or unlabeled is UNSET else unlabeled
    answers = Labels("predicted", predicted.index if is_result else predicted, skipped)
    if known.shape != answers.shape:
        raise ValueError(f"truth has shape {known.shape}, but predicted has shape {answers.shape}")

    classes, truths, given = union(known.classes, predicted.classes if is_result else answers.classes)
    count = len(classes)
    no_data, rejected = count, count + 1
    if is_result:
        columns = np.append(np.where(matches(predicted.classes, unlabeled), no_data, given), [0, 0])
        columns[NO_DATA], columns[REJECTED] = no_data, rejected
        given = columns[answers.classes]
    _core.require_memory(3 * count**2, f"a confusion matrix of {count} classes")
    counts = known.number(truths).count_pairs(answers.number(given, no_data), (count, count + 2))
    pairs = counts.view(np.int64).reshape(count, count + 2)
    occurs = pairs.any(axis=1) | pairs[:, :count].any(axis=0)
    confusion = pairs[:, :count][np.ix_(occurs, occurs)]
    return Report(classes[occurs], confusion, int(pairs[:, rejected].sum()), int(pairs[:, no_data].sum()))
