"""A fitted model as text."""

from __future__ import annotations

from .. import _core
from .._base.arguments import Array
from .._base.printing import printable
from .._base.text_table import table
from .._data.features import Features
from .._data.ledger import State

_MEANS_SHOWN = 8


def _count(value: float) -> str:
    return f"{value:.12g}"


def _table_with_means(model: _core.Classifier, features: Features, leading: dict[str, list[str]]) -> str:
    """The `leading` columns, and then the first means of each class or component."""
    shown = min(features.width, _MEANS_SHOWN)
    more = ["…"] if shown < features.width else []
    names = [band.name or f"band {band.number}" for band in features.used_bands] or features.names
    headers = names[:shown] if names else ["mean"] + [""] * (shown - 1)
    rows = [[*leading, *headers, *more]]
    for *cells, mean in zip(*leading.values(), model.means(), strict=True):
        rows.append([*cells, *(f"{value:.5g}" for value in mean[:shown]), *more])
    return table(rows)


def _class_table(model: _core.Classifier, features: Features, classes: Array) -> str:
    leading = {
        "class": [str(label) for label in classes],
        "count": [_count(count) for count in model.counts()],
        "prior": [f"{prior:.4g}" for prior in model.weights()],
    }
    if max(sizes := model.class_sizes()) > 1:
        leading["components"] = [str(size) for size in sizes]
    return _table_with_means(model, features, leading)


def _ignored(model: _core.Classifier, features: Features) -> str:
    if titles := features.bands and features.titles:
        unused = ", ".join(titles[j] for j in model.ignored_features())
        return f"Features: {', '.join(titles)}\nIgnored features: {unused or 'none'}"
    ignored = [f"{j} ({features.names[j]})" if features.names else str(j) for j in model.ignored_features()]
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
    features = state.features
    row_count = _count(model.counts().sum())
    strength = state.findings.get("choice", {}).get("prior_strength")
    regularisation = f"a prior of {strength:g} rows for each feature" if strength else _regularisation(model)
    lines = [
        f"{features.owner}: {len(state.classes)} classes, {features.width} features, {row_count} rows",
        _class_table(model, features, state.classes),
        _ignored(model, features),
        f"Regularisation: {regularisation}",
    ]
    if state.left_out:
        lines.append(state.left_out.describe(features))
    return "\n".join(lines)


def summarise_mixture(model: _core.Classifier, state: State) -> str:
    features, findings = state.features, state.findings
    rows = f", {_count(findings['count'])} rows" if findings["count"] else ""
    leading = {
        "component": [str(k) for k in state.classes],
        "weight": [f"{weight:.4g}" for weight in model.weights()],
    }
    lines = [
        f"{features.owner}: {len(state.classes)} components ({state.settings['covariance_type']}), "
        f"{features.width} features{rows}",
        _table_with_means(model, features, leading),
        _ignored(model, features),
    ]
    if len(history := findings["lower_bounds"]):
        ending = "Converged" if findings["converged"] else "Stopped without converging"
        lines.append(f"{ending} after {len(history)} rounds, at a mean log-likelihood of {history[-1]:.6g}")
    if state.left_out:
        lines.append(state.left_out.describe(features))
    return "\n".join(lines)
