"""A model in the plane of two features."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.arguments import Array, Data
from .._base.errors import require
from .._data.classes import locate
from .._data.labels import Labels
from .._data.rows import in_row_order
from .._models.classifier import Classifier
from .._models.gaussian_classifier import GaussianClassifier
from .._models.mda import MDA
from .._models.mixture import GaussianMixture
from ._drawing import (
    COLOURS,
    GRID,
    MARKERS,
    axes_or_new,
    class_colours,
    draw_ellipse,
    plain,
    points_of,
)

_MOST_LARGE_POINTS = 1000


def _require_two_features(name: str, model: Classifier | GaussianMixture) -> None:
    if model.n_features_in_ != 2:
        raise ValueError(f"{name} draws a model of 2 features, but this one has {model.n_features_in_}")


def _component_ellipses(ax: Any, mixture: GaussianMixture, **style: Any) -> None:
    """A light component gets a thin line, so that many stay readable."""
    thickest = 2 if mixture.n_components_ == 1 else 1.4
    for k, weight in enumerate(mixture.weights_ / mixture.weights_.max()):
        draw_ellipse(ax, mixture.gaussian(k), lw=thickest * (0.3 + 0.7 * weight), **style)


def _grid(ax: Any) -> tuple[Array, Array]:
    """Points across and up all that has been drawn."""
    ax.autoscale_view()
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    return np.linspace(left, right, GRID), np.linspace(bottom, top, GRID)


def decision_regions(model: GaussianClassifier | MDA, X: Data, y: Data, ax: Any = None) -> Any:
    """The regions of a classifier of two features, with the rows and each Gaussian's 2σ ellipse.

    >>> figure = hp.plot.decision_regions(hp.QDA().fit(X[:, :2], y), X[:, :2], y)
    """
    _require_two_features("decision_regions", model)
    points, shown, names = points_of(X, model._columns())
    labels = Labels("y", in_row_order("y", y, X), None, (len(X),))
    numbers = labels.number(locate("y", labels.classes, model.classes_)).numbers()[shown]
    ax = axes_or_new(ax)
    colours = class_colours(len(model.classes_))
    is_crowded = len(points) > _MOST_LARGE_POINTS
    handles = []
    for k, (label, colour) in enumerate(zip(model.classes_, colours, strict=True)):
        style = {"s": 5, "linewidths": 0, "alpha": 0.6} if is_crowded else {"s": 18, "linewidths": 0.3}
        marker = MARKERS[k % len(MARKERS)]
        handles.append(
            ax.scatter(*points[numbers == k].T, color=colour, marker=marker, edgecolors="white", **style)
        )
        if isinstance(model, MDA):
            _component_ellipses(ax, model.mixture(label), color=colour)
        else:
            draw_ellipse(ax, model.gaussian(label), color=colour)
    across, up = _grid(ax)
    regions = model.classify(np.stack(np.meshgrid(across, up)), axis=0).index
    tints = require("matplotlib.colors", "plot").to_rgba_array(colours, alpha=0.16)
    ax.imshow(
        tints[regions], extent=(*ax.get_xlim(), *ax.get_ylim()), origin="lower", aspect="auto", zorder=0
    )
    for k in np.unique(regions)[1:]:
        ax.contour(across, up, regions == k, levels=[0.5], colors="0.25", linewidths=0.7)
    ax.set(
        xlabel=names[0], ylabel=names[1], title=f"{type(model).__name__}: decision regions and 2σ ellipses"
    )
    # A long legend would hide the rows, so it stands beside them.
    beside = (
        {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "fontsize": "small"} if len(handles) > 6 else {}
    )
    # The names are set afterwards, because older Matplotlib drops those that start with an underscore.
    legend = ax.legend(
        handles,
        ["class"] * len(handles),
        title="class",
        ncols=1 + len(handles) // 20,
        markerscale=2.5 if is_crowded else 1,
        **beside,
    )
    for text, label in zip(legend.get_texts(), model.classes_, strict=True):
        text.set_text(plain(label))
    return ax.figure


def density(model: GaussianMixture, X: Data = None, ax: Any = None) -> Any:
    """The density of a mixture of two features, with each component's 2σ ellipse, and the rows `X` if given.

    >>> figure = hp.plot.density(hp.GaussianMixture(3).fit(X[:, :2]), X[:, :2])
    """
    _require_two_features("density", model)
    points, _, names = points_of(np.empty((0, 2)) if X is None else X, model._columns())
    names = [plain(name) for name in model._columns().names or ()] or names
    ax = axes_or_new(ax)
    ax.scatter(*points.T, s=4, color="0.15", alpha=0.5, linewidths=0, zorder=2)
    _component_ellipses(ax, model, color=COLOURS[5], zorder=3)
    across, up = _grid(ax)
    grid = np.stack(np.meshgrid(across, up), axis=-1)
    logs = model.score_samples(grid.reshape(-1, 2)).reshape(GRID, GRID)
    levels = np.ceil(logs.max()) + np.arange(-8, 1)
    filled = ax.contourf(across, up, logs, levels=levels, cmap="Blues", alpha=0.75, zorder=0)
    ax.figure.colorbar(filled, ax=ax, label="ln p(x)")
    ax.set(xlabel=names[0], ylabel=names[1], title="GaussianMixture: density and 2σ ellipses")
    return ax.figure
