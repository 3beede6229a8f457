"""A fitted polynomial, and the errors of each degree."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._base.arguments import Array, Data
from .._data.rows import in_row_order, read_column
from .._models.polynomial import PolynomialRegression
from ._drawing import (
    COLOURS,
    GRID,
    axes_or_new,
    finished,
    rows_to_draw,
)


def polynomial(model: PolynomialRegression, x: Data, t: Data, ax: Any = None) -> Any:
    """The points, the fitted curve and its ±σ band.

    >>> figure = hp.plot.polynomial(hp.PolynomialRegression(2).fit(X[:, 0], X[:, 1]), X[:, 0], X[:, 1])
    """
    inputs, targets = read_column("x", x), read_column("t", in_row_order("t", t, x))
    if inputs.height != targets.height or not inputs.height:
        raise ValueError(
            f"x has {inputs.height} values and t has {targets.height}, but both need the same, at least 1"
        )
    across, up = (rows.take(rows_to_draw(inputs.height).tolist()).ravel() for rows in (inputs, targets))
    grid = np.linspace(across.min(), across.max(), GRID)
    curve, sigma = model.predict(grid, return_std=True)
    ax = axes_or_new(ax)
    ax.scatter(across, up, s=18, color=COLOURS[0], label="data", zorder=2)
    ax.plot(grid, curve, color=COLOURS[5], lw=2, label=f"degree {model.degree_}")
    ax.fill_between(
        grid,
        curve - sigma,
        curve + sigma,
        color=COLOURS[1],
        alpha=0.3,
        lw=0,
        label=f"±σ ({model.sigma_:.3g})",
    )
    ax.set(xlabel="x", ylabel="t", title="Maximum-likelihood polynomial")
    ax.legend()
    return finished(ax.figure)


def degrees(table: Mapping[str, Array], ax: Any = None) -> Any:
    """Error against degree, from the result of `compare_degrees`.

    >>> figure = hp.plot.degrees(hp.compare_degrees(X[:, 0], X[:, 1], range(5)))
    """
    ax = axes_or_new(ax)
    order = np.argsort(table["degree"])
    degree = table["degree"][order]
    ax.plot(degree, table["rms_error"][order], "o-", color=COLOURS[0], label="training")
    if "validation_rms_error" in table:
        ax.plot(degree, table["validation_rms_error"][order], "s--", color=COLOURS[5], label="validation")
    if np.isfinite(table["bic"]).any():
        ax.axvline(degree[table["bic"][order].argmin()], color="0.4", ls=":", label="lowest BIC")
    ax.set(xlabel="degree M", ylabel="RMS error", title="Error against degree", xticks=degree, ylim=(0, None))
    ax.legend()
    return finished(ax.figure)
