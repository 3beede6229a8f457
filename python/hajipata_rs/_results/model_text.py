"""A fitted classifier as text: its summary, and the rows that its fit used and left out."""

from __future__ import annotations

from .. import _core
from .._base.arguments import Array
from .._data.columns import Columns
from .._data.left_out import LeftOut, describe_gaps
from .text_table import table

_MEANS_SHOWN = 8


def _count(value: float) -> str:
    return f"{value:.12g}"


def _losses(left_out: LeftOut, columns: Columns) -> str:
    gaps = describe_gaps(left_out.gaps.sum(axis=0), columns.names)
    return f"Rows left out for a missing value: {left_out.rows.sum()} ({gaps})"


def rows_used(classes: Array, counts: Array, columns: Columns, left_out: LeftOut | None) -> str:
    """How many rows of each class a fit used, and how many it left out."""
    lost = left_out.rows_of(classes) if left_out else [0] * len(classes)
    rows = [["class", "used", "left out"]]
    for label, used, unused in zip(classes, counts, lost, strict=True):
        rows.append([str(label), _count(used), str(unused)])
    lines = [table(rows)]
    if left_out:
        lines.append(_losses(left_out, columns))
    return "\n".join(lines)


def _class_table(model: _core.Classifier, columns: Columns, classes: Array) -> str:
    shown = min(columns.width, _MEANS_SHOWN)
    more = ["…"] if shown < columns.width else []
    headers = list(columns.names[:shown]) if columns.names else ["mean"] + [""] * (shown - 1)
    rows = [["class", "count", "prior", *headers, *more]]
    for label, count, prior, mean in zip(
        classes, model.counts(), model.weights(), model.means(), strict=True
    ):
        means = [f"{value:.5g}" for value in mean[:shown]]
        rows.append([str(label), _count(count), f"{prior:.4g}", *means, *more])
    return table(rows)


def _regularisation(model: _core.Classifier) -> str:
    amounts = []
    pooling = model.pooling()
    if pooling.any():
        least, most = f"{pooling.min():.3g}", f"{pooling.max():.3g}"
        amounts.append(f"pooling {least}" if least == most else f"pooling {least} to {most}")
    if model.shrinkage:
        amounts.append(f"shrinkage {model.shrinkage:.3g}")
    if model.has_ridge:
        amounts.append("a small variance for what is constant inside every class")
    return ", ".join(amounts) or "none"


def summarise(model: _core.Classifier, columns: Columns, classes: Array, left_out: LeftOut | None) -> str:
    row_count = _count(model.counts().sum())
    ignored = [f"{j} ({columns.names[j]})" if columns.names else str(j) for j in model.ignored_features()]
    lines = [
        f"{columns.owner}: {len(classes)} classes, {columns.width} features, {row_count} rows",
        _class_table(model, columns, classes),
        f"Ignored features: {', '.join(ignored) or 'none'}",
        f"Regularisation: {_regularisation(model)}",
    ]
    if left_out:
        lines.append(_losses(left_out, columns))
    return "\n".join(lines)
