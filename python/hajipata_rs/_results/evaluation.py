"""Comparing answers with the truth.

Both sides are numbered by the classes that either holds. The core counts the pairs, with two more columns for
the rows that have no data and those that were rejected.
"""

from __future__ import annotations

import functools
from typing import Any, cast

import numpy as np

from .._base.arguments import UNSET, Array, Data
from .._data.batches import Batches
from .._data.classes import matches, union
from .._data.data_arrays import Grid, lazy_values, without_lone_band
from .._data.dispatch import sum_over_pairs
from .._data.kinds import is_data_array
from .._data.labels import Labels
from .._data.rows import aligned
from .classification import NO_DATA, REJECTED, Classification
from .confusion import count_pairs
from .report import Report


def evaluate(truth: Data, predicted: Data, unlabeled: Any = UNSET) -> Report:
    """Compare labels of any one shape, or the result of `classify`, with the truth.

    Rows whose truth is masked or `unlabeled` are left out, and such a prediction counts as no data. Dask
    input and `Batches` are compared block by block.

    >>> hp.evaluate(y, hp.QDA().fit(X, y).classify(X)).accuracy
    1.0
    """
    if isinstance(predicted, Batches):
        each = functools.partial(evaluate, unlabeled=unlabeled)
        return cast(Report, sum_over_pairs(each, truth=truth, predicted=predicted))
    is_result = isinstance(predicted, Classification)
    if is_result:
        truth = aligned("truth", truth, predicted._row_shape, "the classified image")
    elif is_data_array(truth) and is_data_array(predicted):
        truth = without_lone_band(truth, predicted.dims)
        predicted = aligned("predicted", predicted, Grid.of(truth, truth.dims), "truth")
    compare = functools.partial(_compare, predicted.classes if is_result else None, unlabeled)
    answers = predicted.index if is_result else predicted
    report: Report = sum_over_pairs(
        compare, truth=lazy_values("truth", truth), predicted=lazy_values("predicted", answers)
    )
    return report


def _compare(indexed: Array | None, unlabeled: Any, truth: Data, predicted: Data) -> Report:
    """`predicted` holds labels, or else the `index` of a classification into the `indexed` classes."""
    known = Labels("truth", truth, unlabeled)
    answers = Labels(
        "predicted", predicted, unlabeled if indexed is None and unlabeled is not UNSET else None
    )
    if known.shape != answers.shape:
        raise ValueError(f"truth has shape {known.shape}, but predicted has shape {answers.shape}")

    classes, truths, given = union(known.classes, answers.classes if indexed is None else indexed)
    count = len(classes)
    no_data = count
    rejected = count + 1
    if indexed is not None:
        # The column of each value of `index`. Its two negative values pick the last two entries.
        columns = np.append(np.where(matches(indexed, unlabeled), no_data, given), [0, 0])
        columns[NO_DATA] = no_data
        columns[REJECTED] = rejected
        given = columns[answers.classes]
    cells = count_pairs(known.number(truths), answers.number(given, no_data), (count, count + 2))
    answered = cells.where(cells.answer < count)

    # The report lists only the classes that are the truth or the answer of some labelled row.
    occurs = np.zeros(count, bool)
    occurs[cells.truth] = True
    occurs[answered.answer] = True
    return Report(
        classes[occurs],
        answered.renumbered(np.cumsum(occurs) - 1),
        int(cells.rows[cells.answer == rejected].sum()),
        int(cells.rows[cells.answer == no_data].sum()),
    )
