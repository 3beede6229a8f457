"""What a model remembers of its training scene, and how a later scene's units become that scene's."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from ..models import Model
from .bands import Band
from .pixels import Conversion


class TrainingBand(NamedTuple):
    """A band of the training scene, other than alpha. The model was fitted to its values as stored."""

    name: str | None
    scale: float
    offset: float
    #: The model's features are the used bands, in order.
    used: bool


def _check_units(band: Band, path: str) -> None:
    if band.scale == 0 or not math.isfinite(band.scale) or not math.isfinite(band.offset):
        raise ValueError(
            f"{band} of {path} declares the scale {band.scale:g} and the offset {band.offset:g}, which "
            "cannot be right: correct them"
        )


def make_record(bands: list[Band], used: list[Band], path: str) -> dict[str, Any]:
    for band in used:
        _check_units(band, path)
    entries = [TrainingBand(band.name, band.scale, band.offset, band in used) for band in bands]
    return {"bands": [entry._asdict() for entry in entries]}


def read_record(model: Model) -> list[TrainingBand] | None:
    record = model._scene()
    if record is None:
        return None
    damaged = ValueError("the model's record of its training scene is damaged: fit it again")
    try:
        bands = [
            TrainingBand(
                None if entry["name"] is None else str(entry["name"]),
                float(entry["scale"]),
                float(entry["offset"]),
                bool(entry["used"]),
            )
            for entry in record["bands"]
        ]
    except (KeyError, TypeError, ValueError):
        raise damaged from None
    used = [band for band in bands if band.used]
    if len(used) != model.n_features_in_ or any(band.scale == 0 for band in used):
        raise damaged
    return bands


def declares_units(band: Band | TrainingBand) -> bool:
    """GDAL reports a scale of 1 and an offset of 0 for a band that declares neither."""
    return (band.scale, band.offset) != (1, 0)


def conversion(band: Band, trained: TrainingBand, path: str) -> Conversion:
    """In both scenes, the stored value × scale + offset is the same quantity."""
    _check_units(band, path)
    return Conversion(band.scale / trained.scale, (band.offset - trained.offset) / trained.scale)
