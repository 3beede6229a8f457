"""What the pictures share: colours, axes, the rows to draw, and ellipses."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.arguments import Array, Data
from .._base.errors import require
from .._data.columns import Columns
from .._data.rows import read_table
from .._models.gaussian import Gaussian
from .._models.statistics import symmetric_eigen

pyplot = require("matplotlib.pyplot", "plot")

#: Okabe and Ito's colours, which the colour-blind can tell apart. Markers carry the same information.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000")
MARKERS = "os^Dv<>PX*h"
_MOST_POINTS = 5000
GRID = 400


def axes_or_new(ax: Any) -> Any:
    return ax or pyplot.subplots(figsize=(6.4, 4.6), layout="constrained")[1]


def rows_to_draw(count: int) -> Array:
    """The rows to draw: all, or a fixed sample of them."""
    return (
        np.arange(count)
        if count <= _MOST_POINTS
        else np.random.default_rng(0).choice(count, _MOST_POINTS, replace=False)
    )


def plain(text: object) -> str:
    """Matplotlib reads dollar signs as mathematics."""
    return str(text).replace("$", r"\$")


def points_of(X: Data, expected: Columns | None = None) -> tuple[Array, Array, list[str]]:
    """Some rows as float64, their positions, and the names of the features."""
    rows, _, names = read_table(X, expected)
    shown = rows_to_draw(rows.height)
    return (
        rows.take(shown.tolist()),
        shown,
        [plain(name) for name in names or (f"feature {j}" for j in range(rows.width))],
    )


def draw_ellipse(ax: Any, gaussian: Gaussian, lw: float = 2, **style: Any) -> Any:
    """The points at Mahalanobis distance 2."""
    variances, axes = symmetric_eigen(gaussian.covariance)
    width, height = 4 * np.sqrt(np.maximum(variances, 0))
    angle = np.degrees(np.arctan2(axes[1, 0], axes[0, 0]))
    ellipse = require("matplotlib.patches", "plot").Ellipse(
        gaussian.mean, width, height, angle=angle, fill=False, lw=lw, **style
    )
    return ax.add_patch(ellipse)


def class_colours(count: int) -> list[Any]:
    if count <= len(COLOURS):
        return list(COLOURS[:count])
    # Ten strong hues come first, and then darker ones, which still show on a tinted region.
    palette = [*pyplot.get_cmap("tab10").colors, *pyplot.get_cmap("tab20b").colors[::4], "k"]
    palette += pyplot.get_cmap("tab20b").colors[2::4]
    return [palette[k % len(palette)] for k in range(count)]
