"""The summary of a `Classification`: how many rows each class got."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import _core
from .._base.arguments import Array
from .._data.kinds import is_data_array
from .summary import MOST_ROWS, Summary, Table, counted, figure

#: Answers are counted so many at a time, because `np.bincount` copies them.
_ANSWERS_COUNTED = 1 << 20


def _answer_counts(index: Array, count: int) -> Array:
    """The rows of each class. The two codes without an answer are negative, and pick the last two entries."""
    counts = np.zeros(count + 2, np.int64)
    for start in range(0, index.size, _ANSWERS_COUNTED):
        counts += np.bincount(index.flat[start : start + _ANSWERS_COUNTED] + np.int64(2), minlength=count + 2)
    return np.roll(counts, -2)


def summarise(classes: Array, index: Any) -> Summary:
    values = index.data if is_data_array(index) else index
    sizes = ["?" if math.isnan(size) else figure(size) for size in values.shape]
    noun = "pixels" if len(sizes) > 1 else "rows"
    facts = [f"{' × '.join(sizes)} {noun}", counted(len(classes), "class")]
    if not isinstance(values, np.ndarray):
        return Summary([*facts, "not computed yet"])
    counts = _answer_counts(values, len(classes))
    facts += [f"{figure(counts[_core.REJECTED])} rejected", f"{figure(counts[_core.NO_DATA])} no data"]
    # A short table is in the order of the classes. One that must be cut keeps the commonest.
    shown = np.arange(len(classes)) if len(classes) <= MOST_ROWS else np.argsort(-counts[:-2], kind="stable")
    rows = ([str(classes[k]), figure(counts[k]), f"{counts[k] / max(values.size, 1):.1%}"] for k in shown)
    return Summary(facts, Table(["class", noun, "share"], rows, len(classes)))
