"""What an estimator with `transform` adds: names for its outputs, and the container that they come in."""

from __future__ import annotations

import re
import sys
from typing import Any, Self

import numpy as np

from .. import _core
from .._base.arguments import Array, Data, choice
from .._base.errors import require
from .._data.features import Features
from .._data.images import Image
from .._data.kinds import library
from .._data.rows import read_for_numbers
from .estimator import Estimator, Model


def _stand_in_for(given: list[str], names: tuple[str, ...]) -> bool:
    """scikit-learn takes only text for names, and calls columns that are named by numbers x0, x1, …"""
    are_numbers = all(re.fullmatch(r"[-+.e\d]+", name) for name in names)
    return are_numbers and all(re.fullmatch(r"x\d+", name) for name in given)


def _name_columns(given: list[str], features: Features) -> bool:
    """scikit-learn has one name for a whole column of lists or of categories."""
    names = features.names
    return bool(names and tuple(given) != names and given == [name for name, _ in features.columns(given)])


class Transformer(Estimator[Model]):
    """A subclass defines `transform` and `_output_names`, and passes its results through `_contain`."""

    _is_transformer = True

    def _output_names(self, inputs: list[str]) -> list[str]:
        raise NotImplementedError

    def _rows(self, X: Data, expected: Features, nodata: Any, missing: str | None) -> _core.Rows:
        if missing == "use":
            raise ValueError(f'{type(self).__name__} cannot use gaps: fill them, or pass missing="skip"')
        return read_for_numbers(X, expected, nodata, missing, self._missing)

    def _numbered_names(self, count: int) -> list[str]:
        return [f"{type(self).__name__.lower()}{index}" for index in range(count)]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns that `transform` returns.

        >>> hp.Whitener(n_components=2).fit(X).get_feature_names_out()
        array(['whitener0', 'whitener1'], dtype=object)
        """
        width, names, *_ = self._features()
        inputs = list(names or (f"x{index}" for index in range(width)))
        if input_features is not None and not _name_columns(list(map(str, input_features)), self._features()):
            given = list(map(str, input_features))
            if names and given != inputs and not _stand_in_for(given, names):
                raise ValueError("input_features is not equal to feature_names_in_")
            inputs = list(input_features)
            if len(inputs) != width:
                raise ValueError(f"input_features should have length equal to {width}, not {len(inputs)}")
        return np.array(self._output_names(inputs), object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make `transform` return a `"pandas"` or `"polars"` frame, or an array (`"default"`).

        >>> list(hp.Standardizer().set_output(transform="pandas").fit_transform(X))
        ['x0', 'x1', 'x2', 'x3']
        """
        if transform is not None:
            # `sklearn.clone` copies the attribute of this name.
            self._sklearn_output_config = {
                "transform": choice("transform", transform, "default", "pandas", "polars")
            }
        return self

    def _contain(self, values: Array, X: Data) -> Any:
        """The transformed rows of `X` in the container that `set_output` or scikit-learn's settings name."""
        container = vars(self).get("_sklearn_output_config", {}).get("transform")
        if container is None and (get_config := getattr(sys.modules.get("sklearn"), "get_config", None)):
            container = get_config()["transform_output"]
        if container in (None, "default") or isinstance(X, Image):
            return values
        frame_type = require(container, "frames").DataFrame
        names = list(self.get_feature_names_out())
        if container == "polars":
            return frame_type(values, schema=names, orient="row")
        index = X.index if library(X) == "pandas" else None
        return frame_type(values, index=index, columns=names, copy=False)
