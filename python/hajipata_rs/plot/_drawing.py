"""What the pictures share: colours, axes, legends, the rows to draw, and ellipses."""

from __future__ import annotations

import colorsys
import functools
from typing import Any

import numpy as np

from .._base.arguments import Array, Data
from .._base.errors import require
from .._base.printing import printable
from .._data.features import Features
from .._data.rows import read_table
from .._models.statistics import symmetric_eigen

pyplot = require("matplotlib.pyplot", "plot")

#: Okabe and Ito's colours, which the colour-blind can tell apart. Markers carry the same information.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000")
MARKERS = "os^Dv<>PX*h"
_MOST_POINTS = 5000
GRID = 400
#: A longer legend would leave the picture no room.
MOST_CLASSES_LISTED = 40
_LONGEST_NAME = 30


def axes_or_new(ax: Any) -> Any:
    return ax or pyplot.subplots(figsize=(6.4, 4.6), layout="constrained")[1]


def _close_in_a_notebook(figure: Any, **_: Any) -> None:
    if "inline" in pyplot.get_backend():
        pyplot.close(figure)


def finished(figure: Any) -> Any:
    """A notebook shows a cell's result, and then every open figure. So one that it has shown is closed."""
    figure._repr_mimebundle_ = functools.partial(_close_in_a_notebook, figure)
    return figure


def rows_to_draw(count: int) -> Array:
    """The rows to draw: all, or a fixed sample of them."""
    return (
        np.arange(count)
        if count <= _MOST_POINTS
        else np.random.default_rng(0).choice(count, _MOST_POINTS, replace=False)
    )


def plain(text: object) -> str:
    """Matplotlib reads dollar signs as mathematics, and its warnings print the characters that it lacks."""
    return printable(str(text)).replace("$", r"\$")


def points_of(X: Data, expected: Features | None = None) -> tuple[Array, Array, list[str]]:
    """Some rows as float64, their positions, and the names of the features."""
    rows, _, names, _ = read_table(X, expected)
    names = (expected and expected.names) or names
    shown = rows_to_draw(rows.height)
    return (
        rows.take(shown.tolist()),
        shown,
        [plain(name) for name in names or (f"feature {j}" for j in range(rows.width))],
    )


def draw_ellipse(ax: Any, mean: Array, covariance: Array, lw: float = 2, **style: Any) -> Any:
    """The points at Mahalanobis distance 2."""
    variances, axes = symmetric_eigen(covariance)
    width, height = 4 * np.sqrt(np.maximum(variances, 0))
    angle = np.degrees(np.arctan2(axes[1, 0], axes[0, 0]))
    ellipse = require("matplotlib.patches", "plot").Ellipse(
        mean, width, height, angle=angle, fill=False, lw=lw, **style
    )
    return ax.add_patch(ellipse)


def class_colours(count: int) -> list[Any]:
    if count <= len(COLOURS):
        return list(COLOURS[:count])
    # Ten strong hues come first, and then darker ones, which still show on a tinted region.
    palette = [*pyplot.get_cmap("tab10").colors, *pyplot.get_cmap("tab20b").colors[::4], "k"]
    palette += pyplot.get_cmap("tab20b").colors[2::4]
    # Steps of the golden ratio never give a hue twice.
    palette += [colorsys.hsv_to_rgb(k * 0.618034 % 1, 0.8, 0.9 - 0.2 * (k % 3)) for k in range(count)]
    return palette[:count]


def legend_title(noun: str, listed: int, count: int) -> str:
    return noun if listed == count else f"{noun} ({listed} of {count})"


def add_legend(
    ax: Any, entries: list[tuple[Any, object]], title: str, is_beside: bool = False, **style: Any
) -> None:
    """`entries` are handles with their labels. A long legend stands beside the picture, not over it."""
    if is_beside or len(entries) > 6:
        style |= {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "fontsize": "small"}
    if len(entries) > 20:
        style |= {"ncols": 2, "fontsize": "x-small"}
    # The names are set afterwards, because older Matplotlib drops those that start with an underscore.
    legend = ax.legend([handle for handle, _ in entries], ["class"] * len(entries), title=title, **style)
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        name = str(label)
        text.set_text(plain(name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"))
