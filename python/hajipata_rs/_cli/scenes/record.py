"""What a model remembers of its training scene, and how a later scene's units become that scene's."""

from __future__ import annotations

import math

from ... import Band, Features
from .bands import SceneBand
from .pixels import Conversion


def _check_units(band: SceneBand, path: str) -> None:
    if band.scale == 0 or not math.isfinite(band.scale) or not math.isfinite(band.offset):
        raise ValueError(
            f"{band} of {path} declares the scale {band.scale:g} and the offset {band.offset:g}, which "
            "cannot be right: correct them"
        )


def make_record(bands: list[SceneBand], used: list[SceneBand], path: str) -> Features:
    for band in used:
        _check_units(band, path)
    return Features(
        len(used), bands=tuple(band.recorded(used.index(band) if band in used else None) for band in bands)
    )


def declares_units(band: SceneBand | Band) -> bool:
    """GDAL reports a scale of 1 and an offset of 0 for a band that declares neither."""
    return (band.scale, band.offset) != (1, 0)


def conversion(band: SceneBand, trained: Band, path: str) -> Conversion:
    """In both scenes, the stored value × scale + offset is the same quantity."""
    _check_units(band, path)
    return Conversion(band.scale / trained.scale, (band.offset - trained.offset) / trained.scale)
