"""A fitted model as text: its summary, and the rows that its fit used and left out."""

from __future__ import annotations

from .. import _core
from .._base.arguments import Array
from .._base.printing import printable
from .._data.columns import Columns
from .._data.ledger import State
from .._data.left_out import LeftOut, describe_gaps
from .text_table import table

_MEANS_SHOWN = 8


def _count(value: float) -> str:
    return f"{value:.12g}"


def _losses(left_out: LeftOut, columns: Columns) -> str:
    gaps = "".join(map(str, describe_gaps(left_out.gaps.sum(axis=0), columns.names)))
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


def _table_with_means(model: _core.Classifier, columns: Columns, leading: dict[str, list[str]]) -> str:
    """The `leading` columns, and then the first means of each class or component."""
    shown = min(columns.width, _MEANS_SHOWN)
    more = ["…"] if shown < columns.width else []
    headers = list(columns.names[:shown]) if columns.names else ["mean"] + [""] * (shown - 1)
    rows = [[*leading, *headers, *more]]
    for *cells, mean in zip(*leading.values(), model.means(), strict=True):
        rows.append([*cells, *(f"{value:.5g}" for value in mean[:shown]), *more])
    return table(rows)


def _class_table(model: _core.Classifier, columns: Columns, classes: Array) -> str:
    leading = {
        "class": [str(label) for label in classes],
        "count": [_count(count) for count in model.counts()],
        "prior": [f"{prior:.4g}" for prior in model.weights()],
    }
    if max(sizes := model.class_sizes()) > 1:
        leading["components"] = [str(size) for size in sizes]
    return _table_with_means(model, columns, leading)


def _ignored(model: _core.Classifier, columns: Columns) -> str:
    ignored = [f"{j} ({columns.names[j]})" if columns.names else str(j) for j in model.ignored_features()]
    return f"Ignored features: {printable(', '.join(ignored)) or 'none'}"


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


def summarise(model: _core.Classifier, state: State) -> str:
    columns = state.columns
    row_count = _count(model.counts().sum())
    strength = state.findings.get("choice", {}).get("prior_strength")
    regularisation = f"a prior of {strength:g} rows for each feature" if strength else _regularisation(model)
    lines = [
        f"{columns.owner}: {len(state.classes)} classes, {columns.width} features, {row_count} rows",
        _class_table(model, columns, state.classes),
        _ignored(model, columns),
        f"Regularisation: {regularisation}",
    ]
    if state.left_out:
        lines.append(_losses(state.left_out, columns))
    return "\n".join(lines)


def summarise_mixture(model: _core.Classifier, state: State) -> str:
    columns, findings = state.columns, state.findings
    rows = f", {_count(findings['count'])} rows" if findings["count"] else ""
    leading = {
        "component": [str(k) for k in state.classes],
        "weight": [f"{weight:.4g}" for weight in model.weights()],
    }
    lines = [
        f"{columns.owner}: {len(state.classes)} components ({state.settings['covariance_type']}), "
        f"{columns.width} features{rows}",
        _table_with_means(model, columns, leading),
        _ignored(model, columns),
    ]
    if len(history := findings["lower_bounds"]):
        ending = "Converged" if findings["converged"] else "Stopped without converging"
        lines.append(f"{ending} after {len(history)} rounds, at a mean log-likelihood of {history[-1]:.6g}")
    if state.left_out:
        lines.append(_losses(state.left_out, columns))
    return "\n".join(lines)
