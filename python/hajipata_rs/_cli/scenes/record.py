"""What a model remembers of its training scene, and how a later scene's units become that scene's."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..models import Model
from .bands import Band, band_title
from .pixels import Conversion


class TrainingBand(NamedTuple):
    """A band of the training scene, other than alpha. The model was fitted to its values as stored."""

    name: str | None
    scale: float
    offset: float
    #: Its position among the model's features, if it is one.
    feature: int | None
    number: int
    file: str | None

    @property
    def used(self) -> bool:
        return self.feature is not None

    def __str__(self) -> str:
        return band_title(self.number, self.name, self.file)


def features_among(bands: list[TrainingBand]) -> list[TrainingBand]:
    """The used bands, in the model's order."""
    return sorted((band for band in bands if band.used), key=lambda band: band.feature or 0)


def _check_units(band: Band, path: str) -> None:
    if band.scale == 0 or not math.isfinite(band.scale) or not math.isfinite(band.offset):
        raise ValueError(
            f"{band} of {path} declares the scale {band.scale:g} and the offset {band.offset:g}, which "
            "cannot be right: correct them"
        )


def make_record(bands: list[Band], used: list[Band], path: str) -> dict[str, Any]:
    for band in used:
        _check_units(band, path)
    is_in_order = used == [band for band in bands if band in used]
    entries = []
    for position, band in enumerate(bands, 1):
        entry = {"name": band.name, "scale": band.scale, "offset": band.offset, "used": band in used}
        # The other keys are left out where the order of the entries says the same.
        if band.number != position:
            entry["number"] = band.number
        if band in used and not is_in_order:
            entry["feature"] = used.index(band)
        if band.file:
            entry["file"] = band.file
        entries.append(entry)
    return {"bands": entries}


def _training_bands(entries: Any) -> Iterator[TrainingBand]:
    used_count = 0
    for position, entry in enumerate(entries, 1):
        yield TrainingBand(
            None if entry["name"] is None else str(entry["name"]),
            float(entry["scale"]),
            float(entry["offset"]),
            int(entry.get("feature", used_count)) if entry["used"] else None,
            int(entry.get("number", position)),
            str(entry["file"]) if "file" in entry else None,
        )
        used_count += bool(entry["used"])


def read_record(model: Model) -> list[TrainingBand] | None:
    record = model._scene()
    if record is None:
        return None
    damaged = ValueError("the model's record of its training scene is damaged: fit it again")
    try:
        bands = list(_training_bands(record["bands"]))
    except (KeyError, TypeError, ValueError, OverflowError):
        raise damaged from None
    used = features_among(bands)
    has_every_feature = [band.feature for band in used] == list(range(model.n_features_in_))
    if not has_every_feature or any(band.scale == 0 for band in used):
        raise damaged
    return bands


def declares_units(band: Band | TrainingBand) -> bool:
    """GDAL reports a scale of 1 and an offset of 0 for a band that declares neither."""
    return (band.scale, band.offset) != (1, 0)


def conversion(band: Band, trained: TrainingBand, path: str) -> Conversion:
    """In both scenes, the stored value × scale + offset is the same quantity."""
    _check_units(band, path)
    return Conversion(band.scale / trained.scale, (band.offset - trained.offset) / trained.scale)
