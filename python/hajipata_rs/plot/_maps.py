"""The answers for an image."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._base.arguments import Array
from .._base.errors import require
from .._base.palette import map_colours
from .._data.kinds import is_data_array
from .._results.classification import NO_DATA, REJECTED, Classification
from ._drawing import MOST_CLASSES_LISTED, add_legend, axes_or_new, finished, legend_title, plain

#: A larger image is thinned out to about so many pixels a side.
_MOST_PIXELS = 2000
#: The name and the colour of the pixels without an answer.
_UNANSWERED = {REJECTED: ("rejected", "0.82"), NO_DATA: ("no data", "white")}


def _coordinates(index: Any, axis: int) -> Array | None:
    """Those along one axis of a `DataArray`, if they are evenly spaced numbers."""
    if not is_data_array(index) or index.dims[axis] not in index.coords:
        return None
    values: Array = index[index.dims[axis]].to_numpy()
    if values.dtype.kind not in "iuf" or len(values) < 2:
        return None
    values = values.astype(float)
    even, step = np.linspace(values[0], values[-1], len(values), retstep=True)
    return values if step and np.abs(values - even).max() <= abs(step) / 2 else None


def _edges(centres: Array, thinning: int) -> tuple[float, float, float]:
    """Where the image starts, where it ends, and where its last pixel ends once it is thinned out."""
    step = (centres[-1] - centres[0]) / (len(centres) - 1) if len(centres) > 1 else 1
    start = centres[0] - step / 2
    return start, start + step * len(centres), start + step * thinning * math.ceil(len(centres) / thinning)


def _draw_image(ax: Any, colours: Array, index: Any, thinning: int) -> None:
    """Coordinates rise to the right and upwards. Plain lines count from the top."""
    down, across = _coordinates(index, 0), _coordinates(index, 1)
    top, bottom, drawn_bottom = _edges(np.arange(index.shape[0]) if down is None else down, thinning)
    left, right, drawn_right = _edges(np.arange(index.shape[1]) if across is None else across, thinning)
    aspect = "equal" if (down is None) == (across is None) else "auto"
    extent = (left, drawn_right, drawn_bottom, top)
    ax.imshow(colours, extent=extent, origin="upper", interpolation="nearest", aspect=aspect)
    ax.set(xlim=sorted([left, right]), ylim=(bottom, top) if down is None else sorted([bottom, top]))
    ax.ticklabel_format(style="plain", useOffset=False)
    ax.locator_params(axis="x", nbins=5)
    names = index.dims if is_data_array(index) else ("line", "sample")
    ax.set(xlabel=plain(names[1]), ylabel=plain(names[0]))


def map(result: Classification, ax: Any = None) -> Any:
    """What `classify` answered for an image, with a legend. A lazy result is computed.

    A result with coordinates is drawn on them. Of a very large image, only every so many pixels are drawn.

    >>> figure = hp.plot.map(hp.QDA().fit(X, y).classify(X.reshape(15, 20, 4)))
    """
    if not isinstance(result, Classification):
        raise TypeError(f"map draws the result of classify, not a {type(result).__name__}")
    index = result.index
    if index.ndim != 2 or not index.size > 0:
        raise ValueError(
            f"map draws the answers for an image of lines and samples, not of shape {index.shape}"
        )
    thinning = math.ceil(max(index.shape) / _MOST_PIXELS)
    answers = np.asarray(index[::thinning, ::thinning])

    # The two codes without an answer are negative, and pick the last two entries.
    names = [*result.classes, "", ""]
    texts = (
        name.decode(errors="replace") if isinstance(name, bytes) else str(name) for name in result.classes
    )
    colours = [*(f"#{bytes(colour).hex()}" for colour in map_colours(texts)), "", ""]
    for code, (name, colour) in _UNANSWERED.items():
        names[code], colours[code] = name, colour
    table = require("matplotlib.colors", "plot").to_rgba_array(colours)
    ax = axes_or_new(ax)
    _draw_image(ax, np.round(255 * table).astype(np.uint8)[answers], index, thinning)

    codes, counts = np.unique(answers, return_counts=True)
    listed = np.arange(len(result.classes))
    if len(listed) > MOST_CLASSES_LISTED:
        commonest = codes[np.argsort(-counts, kind="stable")]
        listed = np.sort(commonest[commonest >= 0][:MOST_CLASSES_LISTED])
    patch = require("matplotlib.patches", "plot").Patch
    entries = [
        (patch(facecolor=colours[code], edgecolor="0.3", lw=0.5), names[code])
        for code in (*listed, *(code for code in _UNANSWERED if code in codes))
    ]
    add_legend(ax, entries, legend_title("class", len(listed), len(result.classes)), is_beside=True)
    return finished(ax.figure)
