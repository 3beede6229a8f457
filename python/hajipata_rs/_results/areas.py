"""True areas and accuracy from a map's areas and its reference points (Olofsson and others, 2014).

Each mapped class is a stratum. Its points say how its area divides among the true classes.
"""

from __future__ import annotations

import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from .._base.arguments import Array, Floats, is_mapping, number, parameter
from .confusion import Cells, class_totals, rate

#: A message lists at most this many classes.
_MOST_CLASSES_NAMED = 10


class _Strata(NamedTuple):
    """The report's classes in their order, and then those that only the map has."""

    labels: list[Any]
    areas: Floats
    points: Array


def _listed(labels: list[Any], chosen: Array) -> str:
    positions = np.flatnonzero(chosen)
    names = ", ".join(repr(labels[k]) for k in positions[:_MOST_CLASSES_NAMED])
    return names + (", …" if len(positions) > _MOST_CLASSES_NAMED else "")


def _strata(mapped: Any, labels: list[Any], points: Array) -> _Strata:
    if not is_mapping(mapped):
        areas = parameter("mapped", mapped, 1)
        if len(areas) != len(labels):
            raise ValueError(f"mapped has {len(areas)} areas, but the report has {len(labels)} classes")
        return _Strata(labels, areas, points)
    given = {label.item() if isinstance(label, np.generic) else label: area for label, area in mapped.items()}
    if len(given) != len(mapped):
        raise ValueError("mapped names a class twice")
    forgotten = np.array([label not in given for label in labels], bool) & (points > 0)
    if forgotten.any():
        raise ValueError(
            f"mapped has no area for the class(es) {_listed(labels, forgotten)}, "
            "which the map gives at some reference points"
        )
    labels = list(dict.fromkeys([*labels, *given]))
    areas = np.array([number(f"the mapped area of {label!r}", given.get(label, 0)) for label in labels])
    return _Strata(labels, areas, np.pad(points, (0, len(labels) - len(points))))


def _warn_of_thin(strata: _Strata) -> None:
    for count, amount, unknown in [
        (0, "no reference point", "every estimate"),
        (1, "only one reference point", "every standard error"),
    ]:
        if (thin := (strata.areas > 0) & (strata.points == count)).any():
            warnings.warn(
                f"{amount} lies where the map gives the class(es) {_listed(strata.labels, thin)}, so "
                f"{unknown} is NaN: each mapped class needs at least two",
                stacklevel=4,
            )
            return


def estimate_areas(classes: Array, cells: Cells, mapped: Any) -> dict[str, Any]:
    count = len(classes)
    strata = _strata(mapped, classes.tolist(), class_totals(cells, count).answers)
    total = float(strata.areas.sum())
    if not (0 < total < math.inf and (strata.areas >= 0).all()):
        raise ValueError("the mapped areas must be finite and at least 0, and not all 0")
    _warn_of_thin(strata)

    # A class without area adds nothing, however few points it has.
    cells = cells.where(strata.areas[cells.answer] > 0)
    weights = strata.areas[cells.answer] / total
    points = strata.points[cells.answer]
    found = cells.rows / points
    shares = weights * found
    variances = weights**2 * rate(found * (1 - found), points - 1)

    # What a thin stratum hides could belong to any class, so it leaves all of them unknown.
    fewest = strata.points[strata.areas > 0].min()
    if_sampled = 1.0 if fewest > 0 else math.nan
    if_repeated = 1.0 if fewest > 1 else math.nan
    is_right = cells.truth == cells.answer
    true_shares, right_shares = (
        np.bincount(cells.truth, each, count) for each in (shares, shares * is_right)
    )
    right_variances, other_variances = (
        np.bincount(cells.truth, np.where(which, variances, 0), count) for which in (is_right, ~is_right)
    )
    mapped_shares, recall = strata.areas[:count] / total, rate(right_shares, true_shares)
    recall_variances = (1 - recall) ** 2 * right_variances + recall**2 * other_variances
    return {
        "area": if_sampled * total * true_shares,
        "std_error": if_repeated * total * np.sqrt(right_variances + other_variances),
        "accuracy": if_sampled * float(right_shares.sum()),
        "accuracy_std_error": if_repeated * math.sqrt(right_variances.sum()),
        "recall": if_sampled * recall,
        "recall_std_error": if_repeated * rate(np.sqrt(recall_variances), true_shares),
        "precision": if_sampled * rate(right_shares, mapped_shares),
        "precision_std_error": if_repeated * rate(np.sqrt(right_variances), mapped_shares),
    }
