"""scikit-learn's estimator protocol, met without importing scikit-learn."""

from __future__ import annotations

import functools
import inspect
import re
import sys
from typing import Any, ClassVar, Self

import numpy as np

from .._base.arguments import UNSET, Array, Data, Unset, choice
from .._base.errors import NotFittedError, compatible, require
from .._data.columns import Columns, Names
from .._data.kinds import library
from .._store.stored import Stored


class Estimator(Stored):
    """Settings are the constructor's arguments, kept as given and checked by `fit`."""

    _estimator_type: ClassVar[str | None] = None

    @classmethod
    @functools.cache
    def _defaults(cls) -> dict[str, Any]:
        parameters = inspect.signature(cls).parameters.values()
        return {
            each.name: each.default
            for each in parameters
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        }

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings.

        >>> hp.Standardizer().get_params()
        {'ddof': 0}
        """
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Change settings for the next `fit`.

        >>> hp.QDA().set_params(shrinkage=0.1)
        QDA(shrinkage=0.1)
        """
        if unknown := params.keys() - self._defaults():
            raise ValueError(
                f"Invalid parameter {min(unknown)!r} for {type(self).__name__}: it has "
                f"{list(self._defaults())}"
            )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def _restore_params(self, settings: dict[str, Any]) -> None:
        vars(self).update({name: settings.get(name, default) for name, default in self._defaults().items()})

    def _not_fitted(self, cause: str = "call fit first") -> NotFittedError:
        return compatible(NotFittedError, f"This {type(self).__name__} is not fitted yet: {cause}")

    def _columns(self) -> Columns:
        """What the estimator was fitted on. Raises `NotFittedError` before that."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    @property
    def n_features_in_(self) -> int:
        """The number of features in the training rows."""
        return self._columns().width

    def _feature_names(self) -> Names:
        return self._columns().names

    def save(self, path: Any) -> None:
        self._columns()
        super().save(path)

    save.__doc__ = Stored.save.__doc__

    def get_metadata_routing(self) -> Any:
        """What `fit`, `partial_fit` and `score` want from scikit-learn's metadata routing.

        >>> hp.QDA().set_fit_request(sample_weight=True).get_metadata_routing().fit.requests
        {'sample_weight': True}
        """
        from sklearn.utils import metadata_routing

        if "_metadata_request" in vars(self):
            return metadata_routing.get_routing_for_object(self._metadata_request)
        request = metadata_routing.MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "partial_fit", "score"):
            for name in self._routed_arguments(method):
                getattr(request, method).add_request(param=name, alias=None)
        return request

    def _routed_arguments(self, method: str) -> list[str]:
        if not hasattr(self, method):
            return []
        takes_classes = method == "partial_fit" and self._estimator_type == "classifier"
        return ["classes", "sample_weight"] if takes_classes else ["sample_weight"]

    def _request(self, method: str, **aliases: bool | str | Unset | None) -> Self:
        request = self.get_metadata_routing()
        for name, alias in aliases.items():
            if alias is not UNSET:
                getattr(request, method).add_request(param=name, alias=alias)
        # `sklearn.clone` copies the attribute of this name.
        self._metadata_request: Any = request
        return self

    def set_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether scikit-learn should route weights to `fit`.

        >>> model = hp.QDA().set_fit_request(sample_weight=True)
        """
        return self._request("fit", sample_weight=sample_weight)

    def set_partial_fit_request(
        self, *, classes: bool | str | Unset | None = UNSET, sample_weight: bool | str | Unset | None = UNSET
    ) -> Self:
        """Say whether scikit-learn should route weights, and a classifier's `classes`, to `partial_fit`.

        >>> model = hp.QDA().set_partial_fit_request(sample_weight=True)
        """
        routed = self._routed_arguments("partial_fit")
        if not routed:
            raise TypeError(f"{type(self).__name__} has no partial_fit")
        if classes is not UNSET and "classes" not in routed:
            raise TypeError(f"the partial_fit of {type(self).__name__} takes no classes")
        return self._request("partial_fit", classes=classes, sample_weight=sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether scikit-learn should route weights to `score`.

        >>> model = hp.QDA().set_score_request(sample_weight=False)
        """
        return self._request("score", sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        kind = self._estimator_type
        return utils.Tags(
            estimator_type=kind,
            target_tags=utils.TargetTags(required=kind is not None),
            classifier_tags=utils.ClassifierTags() if kind == "classifier" else None,
            regressor_tags=utils.RegressorTags() if kind == "regressor" else None,
            transformer_tags=utils.TransformerTags(["float64", "float32"])
            if isinstance(self, Transformer)
            else None,
        )


def _stand_in_for(given: list[str], names: tuple[str, ...]) -> bool:
    """scikit-learn takes only text for names, and calls columns that are named by numbers x0, x1, …"""
    are_numbers = all(re.fullmatch(r"[-+.e\d]+", name) for name in names)
    return are_numbers and all(re.fullmatch(r"x\d+", name) for name in given)


class Transformer(Estimator):
    """Names for the outputs of `transform`, and the kind of container that they come in."""

    def _output_names(self, inputs: list[str]) -> list[str]:
        raise NotImplementedError

    def _numbered_names(self, count: int) -> list[str]:
        return [f"{type(self).__name__.lower()}{index}" for index in range(count)]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns that `transform` returns.

        >>> hp.Whitener(n_components=2).fit(X).get_feature_names_out()
        array(['whitener0', 'whitener1'], dtype=object)
        """
        _, width, names = self._columns()
        inputs = list(names or (f"x{index}" for index in range(width)))
        if input_features is not None:
            given = list(map(str, input_features))
            if names and given != inputs and not _stand_in_for(given, names):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(inputs := list(input_features)) != width:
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
        container = vars(self).get("_sklearn_output_config", {}).get("transform")
        if container is None and (get_config := getattr(sys.modules.get("sklearn"), "get_config", None)):
            container = get_config()["transform_output"]
        if container in (None, "default"):
            return values
        frame, names = require(container, "frames").DataFrame, list(self.get_feature_names_out())
        if container == "polars":
            return frame(values, schema=names, orient="row")
        return frame(values, index=X.index if library(X) == "pandas" else None, columns=names, copy=False)
