"""How a later scene's stored values become those of the training scene."""

from __future__ import annotations

import math

from ... import Band
from .bands import SceneBand
from .notes import note
from .pixels import Conversion


def check_units(bands: list[SceneBand], path: str) -> None:
    for band in bands:
        if band.scale == 0 or not math.isfinite(band.scale) or not math.isfinite(band.offset):
            raise ValueError(
                f"{band} of {path} declares the scale {band.scale:g} and the offset {band.offset:g}, which "
                "cannot be right: correct them"
            )


def _declares_units(band: SceneBand | Band) -> bool:
    """GDAL reports a scale of 1 and an offset of 0 for a band that declares neither."""
    return (band.scale, band.offset) != (1, 0)


def conversions_to(trained: list[Band], bands: list[SceneBand], path: str) -> list[Conversion]:
    """In both scenes, the stored value × scale + offset is the same quantity."""
    check_units(bands, path)
    pairs = list(zip(bands, trained, strict=True))
    # Many tools drop scales and offsets when they copy a scene, and nothing in the copy shows that.
    doubtful = [(now, before) for now, before in pairs if _declares_units(now) != _declares_units(before)]
    if doubtful:
        now, before = doubtful[0]
        note(
            f"{now} of {path} is converted from scale {now.scale:g} and offset {now.offset:g} to the "
            f"training scene's {before.scale:g} and {before.offset:g}. If the scene with 1 and 0 has only "
            "lost its scale and offset, the answers are wrong: declare them there"
        )
    return [
        Conversion(now.scale / before.scale, (now.offset - before.offset) / before.scale)
        for now, before in pairs
    ]
