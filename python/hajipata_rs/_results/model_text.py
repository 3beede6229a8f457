"""Models and reports as text."""

from __future__ import annotations

from collections.abc import Sequence

from .. import _core
from .._base.arguments import Array
from .._data.columns import Columns
from .._data.left_out import LeftOut, describe_gaps

_MEANS_SHOWN = 8


def table(rows: Sequence[Sequence[str]]) -> str:
    """Columns side by side: the first to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligned = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return "\n".join("  ".join(row).rstrip() for row in aligned)


def _count(value: float) -> str:
    return f"{value:.12g}"


def _losses(left_out: LeftOut, columns: Columns) -> str:
    gaps = describe_gaps(left_out.gaps.sum(axis=0), columns.names)
    return f"Rows left out for a missing value: {left_out.rows.sum()} ({gaps})"


def rows_used(classes: Array, counts: Array, columns: Columns, left_out: LeftOut | None) -> str:
    """How many rows of each class a fit used, and how many it left out."""
    lost = left_out.rows_of(classes) if left_out else [0] * len(classes)
    rows = [
        [str(label), _count(used), str(unused)]
        for label, used, unused in zip(classes, counts, lost, strict=True)
    ]
    return "\n".join(
        [table([["class", "used", "left out"], *rows]), *([_losses(left_out, columns)] if left_out else [])]
    )


def summarise(model: _core.Classifier, columns: Columns, classes: Array, left_out: LeftOut | None) -> str:
    counts, shown = model.counts(), min(columns.width, _MEANS_SHOWN)
    more = ["…"] * (shown < columns.width)
    headers = list(columns.names[:shown]) if columns.names else ["mean", *[""] * (shown - 1)]
    rows = [["class", "count", "prior", *headers, *more]]
    for label, count, prior, mean in zip(classes, counts, model.weights(), model.means(), strict=True):
        rows.append(
            [str(label), _count(count), f"{prior:.4g}", *(f"{value:.5g}" for value in mean[:shown]), *more]
        )
    ignored = [f"{j} ({columns.names[j]})" if columns.names else str(j) for j in model.ignored_features()]
    pooling, amounts = model.pooling(), []
    if pooling.any():
        amounts.append(
            "pooling " + " to ".join(dict.fromkeys([f"{pooling.min():.3g}", f"{pooling.max():.3g}"]))
        )
    if model.shrinkage:
        amounts.append(f"shrinkage {model.shrinkage:.3g}")
    if model.has_ridge:
        amounts.append("a small variance for what is constant inside every class")
    return "\n".join(
        [
            f"{columns.owner}: {len(classes)} classes, {columns.width} features, {_count(counts.sum())} rows",
            table(rows),
            f"Ignored features: {', '.join(ignored) or 'none'}",
            f"Regularisation: {', '.join(amounts) or 'none'}",
            *([_losses(left_out, columns)] if left_out else []),
        ]
    )
