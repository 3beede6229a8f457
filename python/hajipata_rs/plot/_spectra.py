"""Each class across all the features."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from .._base.arguments import Floats
from .._data.features import Names
from .._models.diagonal import NaiveBayes, NearestMean
from ._components import Components, Model, components_by_class, labels_of, noun_for
from ._drawing import (
    MARKERS,
    MOST_CLASSES_LISTED,
    add_legend,
    axes_or_new,
    class_colours,
    finished,
    legend_title,
    plain,
)

#: Up to so many features, each has a marker and a name on the axis.
_MOST_FEATURES_MARKED = 20


def _mean_and_variance(components: Components) -> tuple[Floats, Floats]:
    """Those of a whole mixture, whose variance includes the spread of its means."""
    weights = np.array([weight for weight, _ in components])
    means = np.array([gaussian.mean for _, gaussian in components])
    variances = np.array([gaussian.covariance.diagonal().copy() for _, gaussian in components])
    mean = weights @ means
    return mean, weights @ (variances + (means - mean) ** 2)


def _means_and_variances(model: Model) -> list[tuple[Floats, Any]]:
    # These two may be too wide for a matrix of features by features.
    if isinstance(model, NaiveBayes):
        return list(zip(model.means_, model.variances_, strict=True))
    if isinstance(model, NearestMean):
        return [(mean, model.variance_) for mean in model.means_]
    return [_mean_and_variance(components) for components in components_by_class(model)]


def _wavelengths(names: Names) -> Floats | None:
    """Names that are rising or falling numbers are places on the axis."""
    with contextlib.suppress(ValueError):
        places = np.array(names or [], float)
        steps = np.diff(places)
        if len(steps) and np.isfinite(places).all() and ((steps > 0).all() or (steps < 0).all()):
            return places
    return None


def spectra(model: Model, ax: Any = None) -> Any:
    """Each class's mean across the features, in a band of ±σ. A mixture has a line for each component.

    Features whose names are numbers, such as wavelengths, are placed at those numbers.

    >>> figure = hp.plot.spectra(hp.QDA().fit(X, y))
    """
    classes = labels_of("spectra", model)
    width, names, *_ = model._features()
    wavelengths = _wavelengths(names)
    across = np.arange(width) if wavelengths is None else wavelengths
    is_marked = width <= _MOST_FEATURES_MARKED
    ax = axes_or_new(ax)
    # Many bands on top of each other would hide the lines.
    alpha = min(0.18, 1.2 / len(classes))
    lines = []
    colours = class_colours(len(classes))
    for k, (mean, variance) in enumerate(_means_and_variances(model)):
        sigma = np.sqrt(variance)
        marker = MARKERS[k % len(MARKERS)] if is_marked else None
        lines += ax.plot(across, mean, color=colours[k], lw=1.5 if is_marked else 1, marker=marker, ms=4)
        # A band over a single feature has no width, so its edge has to show it.
        ax.fill_between(
            across, mean - sigma, mean + sigma, color=colours[k], alpha=alpha, lw=8 * (width == 1)
        )
    if is_marked and wavelengths is None:
        ticks = [plain(name) for name in names or across]
        is_crowded = sum(map(len, ticks)) > 40
        ax.set_xticks(across, ticks, **({"rotation": 45, "ha": "right"} if is_crowded else {}))
    noun = noun_for(model)
    ax.set(xlabel="feature", ylabel="mean ± σ", title=f"{type(model).__name__}: the spectrum of each {noun}")
    entries = list(zip(lines, classes, strict=True))[:MOST_CLASSES_LISTED]
    add_legend(ax, entries, legend_title(noun, len(entries), len(classes)), is_beside=True)
    return finished(ax.figure)
