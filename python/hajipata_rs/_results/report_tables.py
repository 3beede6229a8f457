"""The tables that a `Report` shows: its whole matrix or, if it has many classes, the worst of them."""

from __future__ import annotations

import numpy as np

from .._base.arguments import Array
from .._base.text_table import table
from .confusion import Cells, ClassTotals, rate
from .summary import Table


def matrix_table(classes: Array, confusion: Array, recalls: Array, precisions: Array) -> Table:
    names = list(map(str, classes))
    rows = []
    for name, counts, recall in zip(names, confusion, recalls, strict=True):
        rows.append([name, *map(str, counts), f"{recall:.4f}"])
    rows.append(["precision", *(f"{precision:.4f}" for precision in precisions), ""])
    return Table(["truth \\ predicted", *names, "recall"], rows, len(rows))


def worst_classes(classes: Array, totals: ClassTotals, most: int) -> Table:
    recall = rate(totals.right, totals.truth)
    precision = rate(totals.right, totals.answers)
    rows = [
        [str(classes[k]), str(totals.truth[k]), f"{recall[k]:.4f}", f"{precision[k]:.4f}"]
        for k in totals.worst_first()[:most]
    ]
    headings = ["rows", "recall", "precision"]
    return Table(["class", *headings], rows, len(classes), ["class, the worst first", *headings])


def commonest_confusions_text(classes: Array, cells: Cells, most: int) -> str:
    errors = cells.where(cells.truth != cells.answer)
    if not len(errors.rows):
        return "No confusions."
    commonest = errors.where(np.argsort(-errors.rows, kind="stable")[:most])
    rows = [["truth", "predicted", "rows"]]
    for truth, answer, count in zip(*commonest, strict=True):
        rows.append([str(classes[truth]), str(classes[answer]), str(count)])
    return f"The commonest confusions:\n{table(rows)}"
