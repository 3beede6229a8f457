"""The summary of each kind of model."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

from .. import _core
from .._base.errors import NotFittedError
from .._data.ledger import State
from .summary import Summary, Table, counted, figure

_MEANS_SHOWN = 8
#: A Gaussian's σ comes from its whole matrix, which is not worth making beyond so many features.
_MOST_FEATURES_WITH_SIGMA = 2000


def _feature_names(model: Any, width: int) -> Sequence[object]:
    return getattr(model, "feature_names_in_", range(width))


def _table_of(noun: str, names: Sequence[object], columns: dict[str, Any]) -> Table:
    """A row for each of the `names`. A column that is None is left out."""
    columns = {heading: values for heading, values in columns.items() if values is not None}

    def cell(heading: str, k: int) -> str:
        return format(columns[heading][k], ".12g" if heading == "count" else ".4g")

    rows = ([str(name), *(cell(heading, k) for heading in columns)] for k, name in enumerate(names))
    return Table([noun, *columns], rows, len(names))


def _with_means(table: Table, model: Any) -> Table:
    """Each row of `table` goes on with the first means of its class or component."""
    features = model.features_
    shown = min(features.width, _MEANS_SHOWN)
    more = ["…"] if shown < features.width else []
    names = [band.name or f"band {band.number}" for band in features.used_bands] or features.names
    headings = names[:shown] if names else ["mean"] + [""] * (shown - 1)
    long_headings = [f"mean {name}" for name in (names or range(shown))[:shown]]
    rows = (
        [*cells, *(f"{value:.5g}" for value in mean[:shown]), *more]
        for cells, mean in zip(table.rows, model.means_, strict=True)
    )
    long_header = [*(table.long_header or table.header), *long_headings, *more]
    return Table([*table.header, *headings, *more], rows, table.height, long_header)


def _feature_count(model: Any) -> str:
    ignored = len(getattr(model, "ignored_features_", ()))
    return counted(model.n_features_in_, "feature") + (f" ({figure(ignored)} ignored)" if ignored else "")


def _notes(model: Any, on_the_fit: list[str]) -> list[str]:
    features, notes = model.features_, []
    if features.bands:
        titles = features.titles
        notes.append(f"Features: {', '.join(titles)}")
        ignored = [titles[j] for j in model.ignored_features_]
    else:
        ignored = [
            f"{j} ({features.names[j]})" if features.names else str(j) for j in model.ignored_features_
        ]
    notes += [f"Ignored features: {', '.join(ignored) or 'none'}", *on_the_fit]
    return [*notes, model.left_out_.describe(features)] if model.left_out_ else notes


def _regularisation(core: _core.Classifier, state: State) -> str:
    if strength := state.findings.get("choice", {}).get("prior_strength"):
        return f"a prior of {strength:g} rows for each feature"
    amounts = []
    pooling = core.pooling()
    if pooling.any():
        least, most = f"{pooling.min():.3g}", f"{pooling.max():.3g}"
        amounts.append(f"pooling {least}" if least == most else f"pooling {least} to {most}")
    if core.shrinkage:
        amounts.append(f"shrinkage {core.shrinkage:.3g}")
    if core.has_ridge:
        amounts.append("a small variance for what is constant inside every class")
    return ", ".join(amounts) or "none"


def _classifier(model: Any) -> Summary:
    """A stream that cannot make a model yet has classes, counts and means, but nothing more."""
    facts = [counted(len(model.classes_), "class"), _feature_count(model)]
    counts, priors = model.counts_, getattr(model, "priors_", None)
    if counts.any():
        facts.append(counted(counts.sum(), "row"))
    if (temperature := getattr(model, "temperature_", 1)) != 1:
        facts.append(f"temperature {figure(temperature)}")
    sizes = getattr(model, "n_components_", [1])
    columns = {"count": counts, "prior": priors, "components": sizes if max(sizes) > 1 else None}
    table = _table_of("class", model.classes_, columns)
    table = table._replace(long_header=["class", "rows", *table.header[2:]])
    notes = [] if priors is None else _notes(model, [f"Regularisation: {_regularisation(*model._fitted())}"])
    return Summary(facts, _with_means(table, model), notes)


def _mixture(model: Any) -> Summary:
    _, state = model._fitted()
    components = f"{counted(model.n_components_, 'component')} ({state.settings['covariance_type']})"
    facts = [components, _feature_count(model)]
    if count := state.findings["count"]:
        facts.append(counted(count, "row"))
    ending = "Converged" if model.converged_ else "Stopped without converging"
    outcome = f"{ending} after {model.n_iter_} rounds, at a mean log-likelihood of {model.lower_bound_:.6g}"
    table = _table_of("component", range(model.n_components_), {"weight": model.weights_})
    return Summary(facts, _with_means(table, model), _notes(model, [outcome] if model.n_iter_ else []))


def _polynomial(model: Any) -> Summary:
    columns = {"coefficient": model.coef_, "standard error": getattr(model, "coef_std_errors_", None)}
    facts = [f"degree {model.degree_}", f"σ {figure(model.sigma_)}"]
    return Summary(facts, _table_of("power", range(model.degree_ + 1), columns))


def _transform(model: Any) -> Summary:
    outputs, variances = model.get_feature_names_out(), getattr(model, "explained_variance_", ())
    facts = [_feature_count(model), counted(len(outputs), "output")]
    if len(variances) == len(outputs):
        return Summary(facts, _table_of("output", outputs, {"explained variance": variances}))
    columns = {"mean": getattr(model, "mean_", None), "scale": getattr(model, "scale_", None)}
    return Summary(facts, _table_of("feature", _feature_names(model, model.n_features_in_), columns))


#: Each kind of estimator, after an attribute that tells it from the later ones.
_KINDS = {"classes_": _classifier, "weights_": _mixture, "sigma_": _polynomial, "n_features_in_": _transform}


def _summary_of(estimator: Any) -> Summary:
    describe = next(each for name, each in _KINDS.items() if hasattr(type(estimator), name))
    # Another thread may add a batch between two attributes, but not to a copy.
    return describe(copy.copy(estimator))


def estimator_text(estimator: Any) -> str:
    _, state = estimator._fitted()
    return _summary_of(estimator).as_text(state.features.owner)


def estimator_html(estimator: Any) -> str:
    try:
        return _summary_of(estimator).as_html(repr(estimator))
    except NotFittedError:
        return Summary(["not fitted"]).as_html(repr(estimator))


def gaussian_html(gaussian: Any) -> str:
    width = len(gaussian.mean)
    sigmas = gaussian.covariance.diagonal() ** 0.5 if width <= _MOST_FEATURES_WITH_SIGMA else None
    table = _table_of("feature", _feature_names(gaussian, width), {"mean": gaussian.mean, "σ": sigmas})
    return Summary([counted(width, "feature")], table).as_html("Gaussian")
