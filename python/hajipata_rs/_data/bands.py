"""A scene's bands: finding the training scene's among those of a later one, and converting their values."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

from .._base.printing import abridged, printable
from .file_names import pair_files, show_another_order


class Band(NamedTuple):
    """A band of a scene. Its stored value × `scale` + `offset` is the physical one.

    `number` counts from 1 across the scene's files. `file` is for a scene of several. `feature` is the band's
    position among the model's features, or None if it is not used. `nodata` is the stored value that the
    scene declares as missing.

    >>> print(hp.Band(4, "red", scale=1e-4, feature=0))
    band 4 ('red')
    """

    number: int
    name: str | None = None
    scale: float = 1.0
    offset: float = 0.0
    file: str | None = None
    feature: int | None = None
    nodata: float | None = None

    def __str__(self) -> str:
        if self.name:
            return f"band {self.number} ({self.name!r})"
        return f"band {self.number} ({printable(self.file)})" if self.file else f"band {self.number}"


Band.__module__ = "hajipata_rs"

Bands = Sequence[Band]


def used_among(bands: Bands) -> list[Band]:
    """In the order of the features."""
    return sorted((band for band in bands if band.feature is not None), key=lambda band: band.feature or 0)


def _warn(doubt: str) -> None:
    warnings.warn(doubt, stacklevel=4)


def _same_name(first: str | None, second: str | None) -> bool:
    return first is not None and second is not None and first.casefold() == second.casefold()


def _named(name: str | None, bands: Bands) -> list[Band]:
    """As with the columns of a table, an exact name wins over one in another case."""
    alike = [band for band in bands if _same_name(band.name, name)]
    return [band for band in alike if band.name == name] or alike


def _names_tell_apart(trained: Bands) -> bool:
    names = [band.name for band in trained]
    return all(band.name and names.count(band.name) == 1 for band in used_among(trained))


def _has_every_name(trained: Bands, later: Bands) -> bool:
    return _names_tell_apart(trained) and all(_named(band.name, later) for band in used_among(trained))


def _by_name(trained: Bands, later: Bands, scene: str) -> list[Band]:
    found: list[Band] = []
    for name in [band.name for band in used_among(trained)]:
        candidates = [band for band in _named(name, later) if band not in found]
        if len(candidates) != 1:
            amount = f"{len(candidates)} bands" if candidates else "no band"
            raise ValueError(
                f"the model needs one band named {name!r}, but {scene} has {amount} of that name; its names "
                f"are {[band.name for band in later]}. Name them as in the training scene, or remove all "
                "their names to have them read by position"
            )
        found.append(candidates[0])
    return found


def _names_disagree(trained: Bands, later: Bands) -> bool:
    """Whether the names, as far as there are any, show that the bands are others or in another order."""
    for before, now in zip(trained, later, strict=True):
        if _same_name(before.name, now.name):
            continue
        has_moved = _named(before.name, later) or _named(now.name, trained)
        is_renamed = before.feature is not None and before.name is not None and now.name is not None
        if has_moved or is_renamed:
            return True
    return False


def _files(bands: Bands) -> list[str]:
    return [band.file for band in bands if band.file]


def _by_file(trained: Bands, later: Bands) -> dict[Band, Band]:
    """The later band for each of the training scene's whose file has a counterpart."""
    pairs, by_file = pair_files(_files(trained), _files(later)), {band.file: band for band in later}
    return {band: by_file[pairs[band.file]] for band in trained if band.file in pairs}


def _by_position(trained: Bands, later: Bands, scene: str) -> list[Band]:
    used = [band for band in trained if band.feature is not None]
    # The scene may have been delivered without the bands that were not used. If the fit changed their order,
    # nothing says which of the two orders it has.
    expected = used if len(later) == len(used) and used == used_among(trained) else trained
    if len(later) != len(expected):
        message = f"{scene} has {len(later)} bands of measurements, but the model has {len(used)} features"
        if len(used) < len(trained):
            message += f", from a scene of {len(trained)} bands"
        raise ValueError(f"{message}. Give the training scene's bands")
    if _names_disagree(expected, later):
        raise ValueError(
            f"the bands of {scene} are named {[band.name for band in later]}, but those of the training "
            f"scene were {[band.name for band in expected]}: give them the same names in the same order"
        )
    if len(_files(expected)) == len(_files(later)) and show_another_order(_files(expected), _files(later)):
        raise ValueError(
            f"the files of {scene} are {abridged(_files(later))}, but those of the training scene were "
            f"{abridged(_files(expected))}: give them in the same order"
        )
    return [later[expected.index(before)] for before in used_among(trained)]


def match_bands(trained: Bands, later: Bands, scene: str) -> list[Band]:
    """The band for each of the model's features: by its name or its file's if possible, else by position."""
    are_named = _names_tell_apart(trained)
    if _has_every_name(trained, later) or (are_named and all(band.name for band in later)):
        return _by_name(trained, later, scene)
    used = used_among(trained)
    if pairs := _by_file(trained, later):
        # Once the files' names mean something, no position can make up for one that is left out.
        if absent := [band for band in used if band not in pairs]:
            raise ValueError(
                f"the model needs {abridged(absent)}, but no one file of {scene} is named like that: it has "
                f"{abridged(_files(later))}"
            )
        return [pairs[band] for band in used]
    found = _by_position(trained, later, scene)
    if are_named:
        _warn(f"{scene} does not name all its bands, so they are taken to be in the training scene's order")
    elif _files(trained) and _files(later):
        _warn(
            f"the files of {scene} are not named like the training scene's, so they are taken to be in its "
            f"order: {abridged(_files(trained))}"
        )
    return found


def match_chosen_bands(trained: Bands, chosen: list[Band], scene: str) -> list[Band]:
    """They are the features in the model's order, unless they have the model's own names."""
    if _has_every_name(trained, chosen):
        return _by_name(trained, chosen, scene)
    used = used_among(trained)
    if len(pairs := _by_file(used, chosen)) == len(used):
        return list(pairs.values())
    for now, before in zip(chosen, used, strict=True):
        if now.name and before.name and not _same_name(now.name, before.name):
            _warn(f"{now} of {scene} stands for the training scene's {before}")
    return chosen


def has_sound_units(band: Band) -> bool:
    return band.scale != 0 and math.isfinite(band.scale) and math.isfinite(band.offset)


def _declares_units(band: Band) -> bool:
    """GDAL reports a scale of 1 and an offset of 0 for a band that declares neither."""
    return (band.scale, band.offset) != (1, 0)


def convert_units(
    trained: Bands, later: Bands, scene: str, is_certain: bool = False
) -> list[tuple[float, float]]:
    """A gain and a shift for each pair. In both, the stored value × scale + offset is the same quantity."""
    for band in later:
        if not has_sound_units(band):
            raise ValueError(
                f"{band} of {scene} declares the scale {band.scale:g} and the offset {band.offset:g}, which "
                "cannot be right: correct them"
            )
    pairs = list(zip(later, trained, strict=True))
    # Many tools drop scales and offsets when they copy a scene, and nothing in the copy shows that.
    doubtful = [pair for pair in pairs if _declares_units(pair[0]) != _declares_units(pair[1])]
    if doubtful and not is_certain:
        now, before = doubtful[0]
        _warn(
            f"{now} of {scene} is converted from scale {now.scale:g} and offset {now.offset:g} to the "
            f"training scene's {before.scale:g} and {before.offset:g}. If the scene with 1 and 0 has only "
            "lost its scale and offset, the answers are wrong: declare them there"
        )
    return [(now.scale / before.scale, (now.offset - before.offset) / before.scale) for now, before in pairs]
