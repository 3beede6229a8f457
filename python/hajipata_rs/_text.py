"""Models and reports as text."""

from __future__ import annotations

from collections.abc import Sequence

from . import _core
from ._arguments import Array
from ._rows import Columns

_MEANS_SHOWN = 8


def table(rows: Sequence[Sequence[str]]) -> str:
    """Columns side by side: the first to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligned = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return "\n".join("  ".join(row).rstrip() for row in aligned)


def _count(value: float) -> str:
    return f"{value:.12g}"


def summarise(model: _core.Classifier, columns: Columns, classes: Array) -> str:
    counts, shown = model.counts(), min(columns.width, _MEANS_SHOWN)
    more = ["…"] * (shown < columns.width)
    headers = list(columns.names[:shown]) if columns.names else ["mean", *[""] * (shown - 1)]
    rows = [["class", "count", "prior", *headers, *more]]
    for label, count, prior, mean in zip(classes, counts, model.priors(), model.means(), strict=True):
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
        ]
    )
