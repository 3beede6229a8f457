"""How far apart each pair of a model's classes is, for `info`."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.arguments import Floats
from .._base.text_table import table

#: A pair of classes may need a matrix factored. This many multiply-adds take some seconds.
_MOST_WORK = 2e10
_MOST_CLASSES_IN_A_MATRIX = 20
_PAIRS_LISTED = 20


def separability_of(model: Any) -> Floats | None:
    """None for a model so large that describing it would take long."""
    count, width = len(model.classes_), model.n_features_in_
    if count**2 / 2 * (width**3 / 3 + 1000) > _MOST_WORK:
        return None
    distances: Floats = model.separability()
    return distances


def separability_text(model: Any) -> str:
    if (distances := separability_of(model)) is None:
        return "Separability: left out for so large a model; in Python, call separability()"
    names = [str(label) for label in model.classes_]
    title = "Separability (Jeffries-Matusita: 0 for the same, 2 for no overlap)"
    if len(names) <= _MOST_CLASSES_IN_A_MATRIX:
        rows = [[name, *(f"{value:.3f}" for value in distances[k, :k])] for k, name in enumerate(names)]
        padded = [row + [""] * (len(names) - len(row)) for row in rows[1:]]
        return f"{title}\n{table([['', *names[:-1]], *padded])}"
    firsts, seconds = np.triu_indices(len(names), 1)
    closest = distances[firsts, seconds].argsort(kind="stable")[:_PAIRS_LISTED]
    pairs = zip(firsts[closest], seconds[closest], strict=True)
    rows = [[names[first], names[second], f"{distances[first, second]:.3f}"] for first, second in pairs]
    return f"{title} of the {_PAIRS_LISTED} closest pairs; --json has all\n{table(rows)}"
