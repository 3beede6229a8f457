"""The tables that a `Report` prints: its whole matrix, or a summary if it has many classes."""

from __future__ import annotations

import numpy as np

from .._base.arguments import Array
from .._base.text_table import table
from .confusion import Cells, ClassTotals, rate

#: The number of classes, and of confusions, in a summary.
_SUMMARY_LENGTH = 10


def matrix_text(classes: Array, confusion: Array, recalls: Array, precisions: Array) -> str:
    names = list(map(str, classes))
    rows = [["truth \\ predicted", *names, "recall"]]
    for name, counts, recall in zip(names, confusion, recalls, strict=True):
        rows.append([name, *map(str, counts), f"{recall:.4f}"])
    rows.append(["precision", *(f"{precision:.4f}" for precision in precisions), ""])
    return table(rows)


def worst_classes_text(classes: Array, totals: ClassTotals) -> str:
    recall = rate(totals.right, totals.truth)
    precision = rate(totals.right, totals.answers)
    rows = [["class", "rows", "recall", "precision"]]
    for k in totals.worst_first()[:_SUMMARY_LENGTH]:
        rows.append([str(classes[k]), str(totals.truth[k]), f"{recall[k]:.4f}", f"{precision[k]:.4f}"])
    return f"The worst of {len(classes)} classes:\n{table(rows)}"


def commonest_confusions_text(classes: Array, cells: Cells) -> str:
    errors = cells.where(cells.truth != cells.answer)
    if not len(errors.rows):
        return "No confusions."
    commonest = errors.where(np.argsort(-errors.rows, kind="stable")[:_SUMMARY_LENGTH])
    rows = [["truth", "predicted", "rows"]]
    for truth, answer, count in zip(*commonest, strict=True):
        rows.append([str(classes[truth]), str(classes[answer]), str(count)])
    return f"The commonest confusions:\n{table(rows)}"
