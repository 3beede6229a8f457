"""The end of `fit`: building the model, and saying which rows went into it."""

from __future__ import annotations

from .. import Features, NotFittedError
from .._base.text_table import table
from .._models.classifier import Classifier


def build_and_report(model: Classifier, path: str, features: Features | None = None) -> str:
    """Rows that cannot make a model fail here, before any file is written."""
    try:
        model.summary()
    except NotFittedError as error:
        raise error.__cause__ or ValueError(f"{path} has no rows that are labelled and complete") from None
    if features:
        model.features_ = features
    left_out = model.left_out_
    lost = dict(zip(left_out.classes, left_out.rows, strict=True)) if left_out else {}
    rows = [["class", "used", "left out"]]
    for label, used in zip(model.classes_, model.counts_, strict=True):
        rows.append([str(label), f"{used:.12g}", str(lost.get(label, 0))])
    return f"{table(rows)}\n{left_out.describe(model.features_)}" if left_out else table(rows)
