"""A model in a notebook. It is known here only by its public attributes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._base.errors import NotFittedError
from .html import MOST_ROWS, counted, figure, summary, table

_MEANS_SHOWN = 6
#: A Gaussian's σ comes from its whole matrix, which is not worth making beyond so many features.
_MOST_FEATURES_WITH_SIGMA = 2000


def _feature_names(model: Any, width: int) -> Sequence[object]:
    return getattr(model, "feature_names_in_", range(width))


def _table_of(noun: str, names: Sequence[object], columns: list[tuple[str, Any]]) -> str:
    """A row for each of the first `names`. A column that is None is left out."""
    columns = [(heading, values) for heading, values in columns if values is not None]
    rows = [[name, *(figure(values[k]) for _, values in columns)] for k, name in enumerate(names[:MOST_ROWS])]
    return table([noun, *(heading for heading, _ in columns)], rows, len(names))


def _means(model: Any) -> list[tuple[str, Any]]:
    names = _feature_names(model, model.n_features_in_)[:_MEANS_SHOWN]
    return [(f"mean {name}", model.means_[:, j]) for j, name in enumerate(names)]


def _features(model: Any) -> str:
    ignored = len(getattr(model, "ignored_features_", ()))
    return counted(model.n_features_in_, "feature") + (f" ({figure(ignored)} ignored)" if ignored else "")


def _classifier(model: Any) -> tuple[list[str], str]:
    facts = [counted(len(model.classes_), "class"), _features(model)]
    counts = model.counts_ if model.counts_.any() else None
    if counts is not None:
        facts.append(counted(counts.sum(), "row"))
    if (temperature := getattr(model, "temperature_", 1)) != 1:
        facts.append(f"temperature {figure(temperature)}")
    columns = [
        ("rows", counts),
        ("prior", getattr(model, "priors_", None)),
        ("components", getattr(model, "n_components_", None)),
    ]
    return facts, _table_of("class", model.classes_, columns + _means(model))


def _mixture(model: Any) -> tuple[list[str], str]:
    facts = [counted(model.n_components_, "component"), _features(model)]
    if model.n_iter_:
        facts.append(f"{'' if model.converged_ else 'not '}converged after {counted(model.n_iter_, 'round')}")
    return facts, _table_of(
        "component", range(model.n_components_), [("weight", model.weights_), *_means(model)]
    )


def _polynomial(model: Any) -> tuple[list[str], str]:
    columns = [("coefficient", model.coef_), ("standard error", getattr(model, "coef_std_errors_", None))]
    facts = [f"degree {model.degree_}", f"σ {figure(model.sigma_)}"]
    return facts, _table_of("power", range(model.degree_ + 1), columns)


def _transform(model: Any) -> tuple[list[str], str]:
    outputs = model.get_feature_names_out()
    facts = [_features(model), counted(len(outputs), "output")]
    if (variances := getattr(model, "explained_variance_", None)) is not None and len(variances) == len(
        outputs
    ):
        return facts, _table_of("output", outputs, [("explained variance", variances)])
    columns = [("mean", getattr(model, "mean_", None)), ("scale", getattr(model, "scale_", None))]
    return facts, _table_of("feature", _feature_names(model, model.n_features_in_), columns)


#: Each kind of estimator, after an attribute that tells it from the later ones.
_KINDS = {"classes_": _classifier, "weights_": _mixture, "sigma_": _polynomial, "n_features_in_": _transform}


def estimator_html(model: Any) -> str:
    describe = next(each for name, each in _KINDS.items() if hasattr(type(model), name))
    try:
        return summary(repr(model), *describe(model))
    except NotFittedError:
        return summary(repr(model), ["not fitted"])


def gaussian_html(gaussian: Any) -> str:
    width = len(gaussian.mean)
    sigmas = gaussian.covariance.diagonal() ** 0.5 if width <= _MOST_FEATURES_WITH_SIGMA else None
    details = _table_of("feature", _feature_names(gaussian, width), [("mean", gaussian.mean), ("σ", sigmas)])
    return summary("Gaussian", [counted(width, "feature")], details)
