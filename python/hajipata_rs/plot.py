"""Pictures of the models. Each function returns a Matplotlib figure. Needs the `plot` extra."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._base.arguments import Array, Data
from ._base.errors import require
from ._data.classes import locate
from ._data.columns import Columns
from ._data.labels import Labels
from ._data.rows import in_row_order, read_column, read_table
from ._models.classifier import Classifier
from ._models.gaussian import Gaussian
from ._models.gaussian_classifier import GaussianClassifier
from ._models.mda import MDA
from ._models.mixture import GaussianMixture
from ._models.polynomial import PolynomialRegression
from ._models.statistics import symmetric_eigen
from ._models.transforms import Decorrelator, Standardizer, Whitener

__all__ = ["decision_regions", "degrees", "density", "polynomial", "transforms"]

_pyplot = require("matplotlib.pyplot", "plot")

#: Okabe and Ito's colours, which the colour-blind can tell apart. Markers carry the same information.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000")
_MARKERS = "os^Dv<>PX*h"
_MOST_POINTS = 5000
_MOST_LARGE_POINTS = 1000
_GRID = 400


def _axes(ax: Any) -> Any:
    return ax or _pyplot.subplots(figsize=(6.4, 4.6), layout="constrained")[1]


def _shown(count: int) -> Array:
    """The rows to draw: all, or a fixed sample of them."""
    return (
        np.arange(count)
        if count <= _MOST_POINTS
        else np.random.default_rng(0).choice(count, _MOST_POINTS, replace=False)
    )


def _plain(text: object) -> str:
    """Matplotlib reads dollar signs as mathematics."""
    return str(text).replace("$", r"\$")


def _points(X: Data, expected: Columns | None = None) -> tuple[Array, Array, list[str]]:
    """Some rows as float64, their positions, and the names of the features."""
    rows, _, names = read_table(X, expected)
    shown = _shown(rows.height)
    return (
        rows.take(shown.tolist()),
        shown,
        [_plain(name) for name in names or (f"feature {j}" for j in range(rows.width))],
    )


def _ellipse(ax: Any, gaussian: Gaussian, lw: float = 2, **style: Any) -> Any:
    """The points at Mahalanobis distance 2."""
    variances, axes = symmetric_eigen(gaussian.covariance)
    width, height = 4 * np.sqrt(np.maximum(variances, 0))
    angle = np.degrees(np.arctan2(axes[1, 0], axes[0, 0]))
    ellipse = require("matplotlib.patches", "plot").Ellipse(
        gaussian.mean, width, height, angle=angle, fill=False, lw=lw, **style
    )
    return ax.add_patch(ellipse)


def _colours(count: int) -> list[Any]:
    if count <= len(_COLOURS):
        return list(_COLOURS[:count])
    # Ten strong hues come first, and then darker ones, which still show on a tinted region.
    palette = [*_pyplot.get_cmap("tab10").colors, *_pyplot.get_cmap("tab20b").colors[::4], "k"]
    palette += _pyplot.get_cmap("tab20b").colors[2::4]
    return [palette[k % len(palette)] for k in range(count)]


def _require_two_features(name: str, model: Classifier | GaussianMixture) -> None:
    if model.n_features_in_ != 2:
        raise ValueError(f"{name} draws a model of 2 features, but this one has {model.n_features_in_}")


def _component_ellipses(ax: Any, mixture: GaussianMixture, **style: Any) -> None:
    """A light component gets a thin line, so that many stay readable."""
    thickest = 2 if mixture.n_components_ == 1 else 1.4
    for k, weight in enumerate(mixture.weights_ / mixture.weights_.max()):
        _ellipse(ax, mixture.gaussian(k), lw=thickest * (0.3 + 0.7 * weight), **style)


def _grid(ax: Any) -> tuple[Array, Array]:
    """Points across and up all that has been drawn."""
    ax.autoscale_view()
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    return np.linspace(left, right, _GRID), np.linspace(bottom, top, _GRID)


def decision_regions(model: GaussianClassifier | MDA, X: Data, y: Data, ax: Any = None) -> Any:
    """The regions of a classifier of two features, with the rows and each Gaussian's 2σ ellipse.

    >>> figure = hp.plot.decision_regions(hp.QDA().fit(X[:, :2], y), X[:, :2], y)
    """
    _require_two_features("decision_regions", model)
    points, shown, names = _points(X, model._columns())
    labels = Labels("y", in_row_order("y", y, X), None, (len(X),))
    numbers = labels.number(locate("y", labels.classes, model.classes_)).numbers()[shown]
    ax = _axes(ax)
    colours = _colours(len(model.classes_))
    is_crowded = len(points) > _MOST_LARGE_POINTS
    handles = []
    for k, (label, colour) in enumerate(zip(model.classes_, colours, strict=True)):
        style = {"s": 5, "linewidths": 0, "alpha": 0.6} if is_crowded else {"s": 18, "linewidths": 0.3}
        marker = _MARKERS[k % len(_MARKERS)]
        handles.append(
            ax.scatter(*points[numbers == k].T, color=colour, marker=marker, edgecolors="white", **style)
        )
        if isinstance(model, MDA):
            _component_ellipses(ax, model.mixture(label), color=colour)
        else:
            _ellipse(ax, model.gaussian(label), color=colour)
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
        text.set_text(_plain(label))
    return ax.figure


def density(model: GaussianMixture, X: Data = None, ax: Any = None) -> Any:
    """The density of a mixture of two features, with each component's 2σ ellipse, and the rows `X` if given.

    >>> figure = hp.plot.density(hp.GaussianMixture(3).fit(X[:, :2]), X[:, :2])
    """
    _require_two_features("density", model)
    points, _, names = _points(np.empty((0, 2)) if X is None else X, model._columns())
    names = [_plain(name) for name in model._columns().names or ()] or names
    ax = _axes(ax)
    ax.scatter(*points.T, s=4, color="0.15", alpha=0.5, linewidths=0, zorder=2)
    _component_ellipses(ax, model, color=_COLOURS[5], zorder=3)
    across, up = _grid(ax)
    grid = np.stack(np.meshgrid(across, up), axis=-1)
    logs = model.score_samples(grid.reshape(-1, 2)).reshape(_GRID, _GRID)
    levels = np.ceil(logs.max()) + np.arange(-8, 1)
    filled = ax.contourf(across, up, logs, levels=levels, cmap="Blues", alpha=0.75, zorder=0)
    ax.figure.colorbar(filled, ax=ax, label="ln p(x)")
    ax.set(xlabel=names[0], ylabel=names[1], title="GaussianMixture: density and 2σ ellipses")
    return ax.figure


def transforms(X: Data) -> Any:
    """The same rows raw, standardised, decorrelated and whitened: the first two features of each.

    >>> len(hp.plot.transforms(X).axes)
    4
    """
    points, _, names = _points(X)
    if len(names) < 2:
        raise ValueError(f"transforms draws at least 2 features, but X has {len(names)}")
    panels = {
        "Raw: x": (points, names),
        "Standardised: (x − μ)/σ": (Standardizer().fit(X).transform(points), ["$z_1$", "$z_2$"]),
        "Decorrelated: $S^T x$": (Decorrelator().fit(X).transform(points), ["$y_1$", "$y_2$"]),
        r"Whitened: $\Lambda^{-1/2} S^T (x - \mu)$": (
            Whitener().fit(X).transform(points),
            ["$u_1$", "$u_2$"],
        ),
    }
    figure, axes = _pyplot.subplots(2, 2, figsize=(7.2, 7), layout="constrained")
    for ax, (title, (values, labels)) in zip(axes.flat, panels.items(), strict=True):
        # Data of rank 1 whitens to a single column.
        pair = np.pad(values[:, :2], [(0, 0), (0, max(0, 2 - values.shape[1]))])
        ax.scatter(*pair.T, s=8, color=_COLOURS[0], alpha=0.6, linewidths=0, label="rows")
        _ellipse(ax, Gaussian.fit(pair, shrinkage=1e-9), color=_COLOURS[5], label="2σ ellipse")
        ax.set(title=title, xlabel=labels[0], ylabel=labels[1])
        ax.set_aspect("equal", adjustable="datalim")
    axes[0, 0].legend()
    return figure


def polynomial(model: PolynomialRegression, x: Data, t: Data, ax: Any = None) -> Any:
    """The points, the fitted curve and its ±σ band.

    >>> figure = hp.plot.polynomial(hp.PolynomialRegression(2).fit(X[:, 0], X[:, 1]), X[:, 0], X[:, 1])
    """
    inputs, targets = read_column("x", x), read_column("t", in_row_order("t", t, x))
    if inputs.height != targets.height or not inputs.height:
        raise ValueError(
            f"x has {inputs.height} values and t has {targets.height}, but both need the same, at least 1"
        )
    across, up = (rows.take(_shown(inputs.height).tolist()).ravel() for rows in (inputs, targets))
    grid = np.linspace(across.min(), across.max(), _GRID)
    curve, sigma = model.predict(grid, return_std=True)
    ax = _axes(ax)
    ax.scatter(across, up, s=18, color=_COLOURS[0], label="data", zorder=2)
    ax.plot(grid, curve, color=_COLOURS[5], lw=2, label=f"degree {model.degree_}")
    ax.fill_between(
        grid,
        curve - sigma,
        curve + sigma,
        color=_COLOURS[1],
        alpha=0.3,
        lw=0,
        label=f"±σ ({model.sigma_:.3g})",
    )
    ax.set(xlabel="x", ylabel="t", title="Maximum-likelihood polynomial")
    ax.legend()
    return ax.figure


def degrees(table: Mapping[str, Array], ax: Any = None) -> Any:
    """Error against degree, from the result of `compare_degrees`.

    >>> figure = hp.plot.degrees(hp.compare_degrees(X[:, 0], X[:, 1], range(5)))
    """
    ax = _axes(ax)
    order = np.argsort(table["degree"])
    degree = table["degree"][order]
    ax.plot(degree, table["rms_error"][order], "o-", color=_COLOURS[0], label="training")
    if "validation_rms_error" in table:
        ax.plot(degree, table["validation_rms_error"][order], "s--", color=_COLOURS[5], label="validation")
    ax.axvline(degree[table["bic"][order].argmin()], color="0.4", ls=":", label="lowest BIC")
    ax.set(xlabel="degree M", ylabel="RMS error", title="Error against degree", xticks=degree, ylim=(0, None))
    ax.legend()
    return ax.figure
