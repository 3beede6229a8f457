"""A model in the plane of two features."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.arguments import Array, Data, integer
from .._base.errors import require
from .._data.classes import locate
from .._data.features import Features
from .._data.labels import Labels
from .._data.rows import in_row_order
from .._models.gaussian import Gaussian
from .._models.mixture import GaussianMixture
from ._components import Components, Model, components_by_class, labels_of, noun_for
from ._drawing import (
    COLOURS,
    GRID,
    MARKERS,
    MOST_CLASSES_LISTED,
    add_legend,
    axes_or_new,
    class_colours,
    draw_ellipse,
    finished,
    legend_title,
    points_of,
)

_MOST_LARGE_POINTS = 1000
#: The grid of a wide model is classified about so many values at a time.
_GRID_VALUES = 1 << 22
#: The grid gets coarser where it would take more multiply-adds than this, down to so many points a side.
_GRID_WORK = 2e11
_COARSEST_GRID = 100


def _feature_position(feature: int | str, known: Features) -> int:
    if not isinstance(feature, str):
        return integer("each of features", feature, -known.width, known.width - 1) % known.width
    if feature not in (known.names or ()):
        raise ValueError(f"features names {feature!r}, but the model has no feature of that name")
    return (known.names or ()).index(feature)


def _pair(features: Sequence[int | str] | None, known: Features) -> list[int]:
    if features is None:
        if known.width != 2:
            cure = ": choose two with features=(i, j)" if known.width > 2 else ""
            raise ValueError(f"decision_regions draws 2 features, but this model has {known.width}{cure}")
        return [0, 1]
    pair = [_feature_position(feature, known) for feature in features] if np.ndim(features) == 1 else []
    if len(pair) != 2 or pair[0] == pair[1]:
        raise ValueError(f"features must be two different features, not {features!r}")
    return pair


def _draw_ellipses(ax: Any, components: Components, pair: list[int], **style: Any) -> None:
    """A light component gets a thin line, so that many stay readable."""
    thickest = 2 if len(components) == 1 else 1.4
    heaviest = max(weight for weight, _ in components)
    for weight, gaussian in components:
        lw = thickest * (0.3 + 0.7 * weight / heaviest)
        draw_ellipse(ax, gaussian.mean[pair], gaussian.covariance[np.ix_(pair, pair)], lw=lw, **style)


def _grid(ax: Any, side: int = GRID) -> tuple[Array, Array]:
    """Points across and up all that has been drawn."""
    ax.autoscale_view()
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    return np.linspace(left, right, side), np.linspace(bottom, top, side)


def _answers_in_plane(model: Model, pair: list[int], points: Array) -> Array:
    """The other features are gaps, which leaves the model's marginal on the pair."""
    width = model.n_features_in_
    answers = []
    for part in np.array_split(points, 1 + len(points) * width // _GRID_VALUES):
        rows = np.full((len(part), width), np.nan)
        rows[:, pair] = part
        answers.append(model.classify(rows, missing="use").index)
    return np.concatenate(answers)


def _draw_regions(ax: Any, model: Model, pair: list[int], colours: list[Any]) -> None:
    affordable = int((_GRID_WORK / len(colours)) ** 0.5 / model.n_features_in_)
    side = min(GRID, max(_COARSEST_GRID, affordable))
    across, up = _grid(ax, side)
    grid = np.stack(np.meshgrid(across, up), axis=-1)
    regions = _answers_in_plane(model, pair, grid.reshape(-1, 2)).reshape(side, side)
    tints = require("matplotlib.colors", "plot").to_rgba_array(colours, alpha=0.16)
    ax.imshow(
        tints[regions], extent=(*ax.get_xlim(), *ax.get_ylim()), origin="lower", aspect="auto", zorder=0
    )
    for k in np.unique(regions)[1:]:
        ax.contour(across, up, regions == k, levels=[0.5], colors="0.25", linewidths=0.7)


def _draw_rows(ax: Any, points: Array, numbers: Array, colours: Sequence[Any]) -> list[Any]:
    """The rows of each number get a marker and a colour. Returns the handles for a legend."""
    is_crowded = len(points) > _MOST_LARGE_POINTS
    style = {"s": 5, "linewidths": 0, "alpha": 0.6} if is_crowded else {"s": 18, "linewidths": 0.3}
    return [
        ax.scatter(
            *points[numbers == k].T,
            color=colour,
            marker=MARKERS[k % len(MARKERS)],
            edgecolors="white",
            **style,
        )
        for k, colour in enumerate(colours)
    ]


def _rows_with_legend(
    ax: Any, model: Model, points: Array, numbers: Array, known: Array | None, colours: list[Any]
) -> None:
    """`numbers` are positions among the model's classes, or among the `known` labels of a mixture's rows."""
    classes = model._fitted()[1].classes
    if known is None:
        entries = list(zip(_draw_rows(ax, points, numbers, colours), classes, strict=True))
    else:
        patch = require("matplotlib.patches", "plot").Patch
        greys = [str(0.25 * (k % 3)) for k in range(len(known))]
        entries = [(patch(color=colour), f"component {k}") for k, colour in enumerate(colours)]
        entries += zip(_draw_rows(ax, points, numbers, greys), known, strict=True)
    listed = entries[:MOST_CLASSES_LISTED]
    title = legend_title(
        noun_for(model) if known is None else "component or label", len(listed), len(entries)
    )
    scale = 2.5 if len(points) > _MOST_LARGE_POINTS else 1
    add_legend(ax, listed, title, is_beside=known is not None, markerscale=scale)


def decision_regions(
    model: Model, X: Data, y: Data = None, ax: Any = None, *, features: Sequence[int | str] | None = None
) -> Any:
    """The regions of a classifier or a mixture, with the rows and each Gaussian's 2σ ellipse.

    For a model of more than two features, `features` gives the positions or names of two. The regions are
    then the answers for rows that have only those. Without `y`, a row has the colour of the whole model's
    answer. A mixture knows no labels, so it shows `y` by grey markers.

    >>> figure = hp.plot.decision_regions(hp.QDA().fit(X, y), X, y, features=(0, 3))
    """
    classes = labels_of("decision_regions", model)
    pair = _pair(features, model._features())
    if set(pair) <= set(model._fitted()[0].ignored_features()):
        raise ValueError(f"the model ignores the features {pair[0]} and {pair[1]}, so they have no regions")
    points, shown, names = points_of(X, model._features())
    known = None
    if y is None:
        numbers = model.classify(points, missing="use").index
    else:
        labels = Labels("y", in_row_order("y", y, X), None, (len(X),))
        known = labels.classes if isinstance(model, GaussianMixture) else None
        numbers = labels.number(locate("y", labels.classes, classes if known is None else known)).numbers()[
            shown
        ]

    ax = axes_or_new(ax)
    colours = class_colours(len(classes))
    _rows_with_legend(ax, model, points[:, pair], numbers, known, colours)
    for components, colour in zip(components_by_class(model), colours, strict=True):
        _draw_ellipses(ax, components, pair, color=colour)
    _draw_regions(ax, model, pair, colours)
    title = f"{type(model).__name__}: decision regions and 2σ ellipses"
    if len(names) > 2:
        title += f"\non 2 of its {len(names)} features"
    ax.set(xlabel=names[pair[0]], ylabel=names[pair[1]], title=title)
    return finished(ax.figure)


def density(model: Model | Gaussian, X: Data = None, ax: Any = None) -> Any:
    """The density of a model of two features, with each Gaussian's 2σ ellipse, and the rows `X` if given.

    >>> figure = hp.plot.density(hp.GaussianMixture(3).fit(X[:, :2]), X[:, :2])
    """
    if isinstance(model, Gaussian):
        components, log_density = [(1.0, model)], model.logpdf
    else:
        labels_of("density", model)
        shares = model.weights_ if isinstance(model, GaussianMixture) else model.priors_
        by_class = zip(shares, components_by_class(model), strict=True)
        components = [(share * weight, gaussian) for share, own in by_class for weight, gaussian in own]
        log_density = model.score_samples
    if model.features_.width != 2:
        raise ValueError(f"density draws a model of 2 features, but this one has {model.features_.width}")
    points, _, names = points_of(np.empty((0, 2)) if X is None else X, model.features_)
    ax = axes_or_new(ax)
    ax.scatter(*points.T, s=4, color="0.15", alpha=0.5, linewidths=0, zorder=2)
    _draw_ellipses(ax, components, [0, 1], color=COLOURS[5], zorder=3)
    across, up = _grid(ax)
    grid = np.stack(np.meshgrid(across, up), axis=-1)
    logs = log_density(grid.reshape(-1, 2)).reshape(GRID, GRID)
    levels = np.ceil(logs.max()) + np.arange(-8, 1)
    filled = ax.contourf(across, up, logs, levels=levels, cmap="Blues", alpha=0.75, zorder=0)
    ax.figure.colorbar(filled, ax=ax, label="ln p(x)")
    ax.set(xlabel=names[0], ylabel=names[1], title=f"{type(model).__name__}: density and 2σ ellipses")
    return finished(ax.figure)
