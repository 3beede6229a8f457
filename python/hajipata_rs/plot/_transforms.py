"""The same rows under each transform."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.arguments import Data
from .._models.gaussian import Gaussian
from .._models.transforms import Decorrelator, Standardizer, Whitener
from ._drawing import (
    COLOURS,
    draw_ellipse,
    finished,
    points_of,
    pyplot,
)


def transforms(X: Data) -> Any:
    """The same rows raw, standardised, decorrelated and whitened: the first two features of each.

    >>> len(hp.plot.transforms(X).axes)
    4
    """
    points, _, names = points_of(X)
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
    figure, axes = pyplot.subplots(2, 2, figsize=(7.2, 7), layout="constrained")
    for ax, (title, (values, labels)) in zip(axes.flat, panels.items(), strict=True):
        # Data of rank 1 whitens to a single column.
        pair = np.pad(values[:, :2], [(0, 0), (0, max(0, 2 - values.shape[1]))])
        ax.scatter(*pair.T, s=8, color=COLOURS[0], alpha=0.6, linewidths=0, label="rows")
        gaussian = Gaussian.fit(pair, shrinkage=1e-9)
        draw_ellipse(ax, gaussian.mean, gaussian.covariance, color=COLOURS[5], label="2σ ellipse")
        ax.set(title=title, xlabel=labels[0], ylabel=labels[1])
        ax.set_aspect("equal", adjustable="datalim")
    axes[0, 0].legend()
    return finished(figure)
