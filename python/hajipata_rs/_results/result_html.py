"""A `Report` and a `Classification` in a notebook."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import _core
from .._base.arguments import Array
from .._data.kinds import is_data_array
from .confusion import ClassTotals
from .html import MOST_ROWS, counted, figure, summary, table

#: Answers are counted so many at a time, because `np.bincount` copies them.
_ANSWERS_COUNTED = 1 << 20


def _matrix(report: Any) -> str:
    rows = [
        [label, *map(figure, counts), f"{recall:.4f}"]
        for label, counts, recall in zip(report.classes, report.confusion, report.recall, strict=True)
    ]
    rows.append(["precision", *(f"{precision:.4f}" for precision in report.precision), ""])
    return table(["truth \\ predicted", *report.classes, "recall"], rows)


def _worst_classes(report: Any, totals: ClassTotals) -> str:
    recall, precision = report.recall, report.precision
    rows = [
        [report.classes[k], figure(totals.truth[k]), f"{recall[k]:.4f}", f"{precision[k]:.4f}"]
        for k in totals.worst_first()[:MOST_ROWS]
    ]
    return table(["class, the worst first", "rows", "recall", "precision"], rows, len(report.classes))


def report_html(report: Any, totals: ClassTotals, shows_matrix: bool) -> str:
    rows = totals.truth.sum()
    facts = [
        f"accuracy {report.accuracy:.4f}",
        f"kappa {report.kappa:.4f}",
        f"{counted(rows - totals.right.sum(), 'error')} in {counted(rows, 'row')}",
        f"{figure(report.rejected)} rejected",
        f"{figure(report.no_data)} no data",
    ]
    return summary("Report", facts, _matrix(report) if shows_matrix else _worst_classes(report, totals))


def _answer_counts(index: Array, count: int) -> Array:
    """The rows of each class. The two codes without an answer are negative, and pick the last two entries."""
    counts = np.zeros(count + 2, np.int64)
    for start in range(0, index.size, _ANSWERS_COUNTED):
        counts += np.bincount(index.flat[start : start + _ANSWERS_COUNTED] + np.int64(2), minlength=count + 2)
    return np.roll(counts, -2)


def classification_html(classes: Array, index: Any) -> str:
    values = index.data if is_data_array(index) else index
    sizes = ["?" if math.isnan(size) else figure(size) for size in values.shape]
    noun = "pixels" if len(sizes) > 1 else "rows"
    facts = [f"{' × '.join(sizes)} {noun}", counted(len(classes), "class")]
    if not isinstance(values, np.ndarray):
        return summary("Classification", [*facts, "not computed yet"])
    counts = _answer_counts(values, len(classes))
    facts += [f"{figure(counts[_core.REJECTED])} rejected", f"{figure(counts[_core.NO_DATA])} no data"]
    # A short table is in the order of the classes. One that must be cut keeps the commonest.
    shown = np.arange(len(classes)) if len(classes) <= MOST_ROWS else np.argsort(-counts[:-2], kind="stable")
    rows = [
        [classes[k], figure(counts[k]), f"{counts[k] / max(values.size, 1):.1%}"] for k in shown[:MOST_ROWS]
    ]
    return summary("Classification", facts, table(["class", noun, "share"], rows, len(classes)))
