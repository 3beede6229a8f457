"""The surface between two classes.

Its coefficients are there to be read. Its values come from a classifier of just those two classes.
"""

from __future__ import annotations

from typing import Any

from .. import _core
from .._base.arguments import Array, Data, Floats
from .._data.categories import Categories
from .._data.dispatch import per_row
from .._data.features import Features
from .._data.rows import read_for_numbers
from .summary import MOST_FEATURES_IN_A_REPR, brief


class Boundary:
    """The surface g_a(x) − g_b(x) = xᵀSx + 2cᵀx + F = 0 between two classes.

    Calling it gives that function for each row: negative on the side of the first class.

    >>> boundary = hp.LDA.from_parameters([[0], [2]], [[1]]).boundary(0, 1)
    >>> boundary.S, boundary.c, boundary.F
    (array([[0.]]), array([2.]), -4.0)
    >>> boundary([[0], [1], [2]])
    array([-4.,  0.,  4.])
    """

    __module__ = "hajipata_rs"

    def __init__(self, S: Floats, c: Floats, F: float, pair: _core.Classifier, features: Features) -> None:
        self.S = S
        self.c = c
        self.F = F
        self._pair = pair
        self._features = features

    @per_row(takes=lambda self, _: self._features)
    def __call__(self, X: Data, *, nodata: Any = None, missing: str | None = None) -> Array:
        values = self._pair.scores("log_odds", read_for_numbers(X, self._features, nodata, missing))
        values *= 2
        return values

    def __getstate__(self) -> dict[str, Any]:
        archive = _core.Archive()
        self._pair.store(archive)
        width, names, bands, owner, categories = self._features
        state = vars(self) | {"_pair": archive.encode("null"), "_columns": (owner, width, names, *bands)}
        state["_categories"] = [each.describe() for each in categories]
        del state["_features"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        archive, _ = _core.Archive.decode(state["_pair"])
        owner, width, names, *bands = state.pop("_columns")
        categories = tuple(map(Categories.restore, state.pop("_categories", ())))
        vars(self).update(
            state,
            _pair=_core.Classifier.restore(archive),
            _features=Features(width, names, tuple(bands), owner, categories),
        )

    def __repr__(self) -> str:
        if len(self.c) > MOST_FEATURES_IN_A_REPR:
            return f"<Boundary in {len(self.c)} features>"
        return f"<Boundary with S {brief(self.S)}, c {brief(self.c)} and F {self.F:.4g}>"
