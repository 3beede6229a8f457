"""The objects that scikit-learn asks an estimator for: its tags, and its requests for metadata routing.

These are scikit-learn's own types. Only a program that uses scikit-learn asks for them, so it is imported
inside each function, and the package works without it.
"""

from __future__ import annotations

import inspect
from typing import Any

from .._base.arguments import UNSET, Unset


def tags(kind: str | None, is_transformer: bool, takes_gaps: bool) -> Any:
    from sklearn import utils

    return utils.Tags(
        estimator_type=kind,
        input_tags=utils.InputTags(allow_nan=takes_gaps),
        target_tags=utils.TargetTags(required=kind in ("classifier", "regressor")),
        classifier_tags=utils.ClassifierTags() if kind == "classifier" else None,
        regressor_tags=utils.RegressorTags() if kind == "regressor" else None,
        transformer_tags=utils.TransformerTags(["float64", "float32"]) if is_transformer else None,
    )


def routed_arguments(estimator: Any, method: str) -> list[str]:
    """The arguments of `method` that scikit-learn can route to it."""
    if not hasattr(estimator, method):
        return []
    parameters = inspect.signature(getattr(estimator, method)).parameters
    return [name for name in ("classes", "groups") if name in parameters] + ["sample_weight"]


def routing(estimator: Any) -> Any:
    """A copy of the estimator's requests. Until one is made, it neither wants nor refuses anything."""
    from sklearn.utils import metadata_routing

    if "_metadata_request" in vars(estimator):
        return metadata_routing.get_routing_for_object(estimator._metadata_request)
    requests = metadata_routing.MetadataRequest(owner=type(estimator).__name__)
    for method in ("fit", "partial_fit", "score"):
        for name in routed_arguments(estimator, method):
            getattr(requests, method).add_request(param=name, alias=None)
    return requests


def request(estimator: Any, method: str, **aliases: bool | str | Unset | None) -> None:
    from sklearn.utils.metadata_routing import UNCHANGED

    requests = estimator.get_metadata_routing()
    for name, alias in aliases.items():
        if alias not in (UNSET, UNCHANGED):
            getattr(requests, method).add_request(param=name, alias=alias)
    # `sklearn.clone` copies the attribute of this name.
    estimator._metadata_request = requests
