"""The end of `fit`: building the model, and saying which rows went into it."""

from __future__ import annotations

from .._base.errors import NotFittedError
from .._models.classifier import Classifier
from .._results.model_text import rows_used


def build_and_report(model: Classifier, path: str) -> str:
    """Rows that cannot make a model fail here, before any file is written."""
    try:
        moments, state = model._snapshot()
    except NotFittedError:
        raise ValueError(f"{path} has no rows that are labelled and complete") from None
    model._built(moments, state)
    return rows_used(state.classes, model.counts_, state.columns, state.left_out)
