"""Finding the training scene's bands among those of a later scene."""

from __future__ import annotations

from .bands import Band
from .notes import note
from .record import TrainingBand


def _same_name(first: str | None, second: str | None) -> bool:
    return first is not None and second is not None and first.casefold() == second.casefold()


def bands_named(name: str | None, bands: list[Band]) -> list[Band]:
    """As with the columns of a table, an exact name wins over one in another case."""
    alike = [band for band in bands if _same_name(band.name, name)]
    return [band for band in alike if band.name == name] or alike


def _names_tell_apart(trained: list[TrainingBand]) -> bool:
    names = [band.name for band in trained]
    return all(band.name and names.count(band.name) == 1 for band in trained if band.used)


def _by_name(trained: list[TrainingBand], bands: list[Band], path: str) -> list[Band]:
    found: list[Band] = []
    for name in [band.name for band in trained if band.used]:
        candidates = [band for band in bands_named(name, bands) if band not in found]
        if len(candidates) != 1:
            amount = f"{len(candidates)} bands" if candidates else "no band"
            raise ValueError(
                f"the model needs one band named {name!r}, but {path} has {amount} of that name; its names "
                f"are {[band.name for band in bands]}. Name them as in the training scene, or remove all "
                "their names to have them read by position"
            )
        found.append(candidates[0])
    return found


def _names_disagree(trained: list[TrainingBand], bands: list[Band]) -> bool:
    """Whether the names, as far as there are any, show that the bands are others or in another order."""
    for before, now in zip(trained, bands, strict=True):
        if _same_name(before.name, now.name):
            continue
        has_moved_away = bool(bands_named(before.name, bands))
        has_moved_here = any(_same_name(now.name, other.name) for other in trained)
        is_renamed = before.used and before.name is not None and now.name is not None
        if has_moved_away or has_moved_here or is_renamed:
            return True
    return False


def _by_position(trained: list[TrainingBand], bands: list[Band], path: str) -> list[Band]:
    used = [band for band in trained if band.used]
    # The scene may have been delivered without the bands that were empty.
    expected = used if len(bands) == len(used) else trained
    if len(bands) != len(expected):
        message = f"{path} has {len(bands)} bands of measurements, but the model has {len(used)} features"
        if len(used) < len(trained):
            message += f", from a scene of {len(trained)} bands"
        raise ValueError(message)
    if _names_disagree(expected, bands):
        raise ValueError(
            f"the bands of {path} are named {[band.name for band in bands]}, but those of the training scene "
            f"were {[band.name for band in expected]}: give them the same names in the same order"
        )
    return [band for band, before in zip(bands, expected, strict=True) if before.used]


def match_bands(trained: list[TrainingBand], bands: list[Band], path: str) -> list[Band]:
    """The band for each of the model's features: by name where both scenes name theirs, else by position."""
    if not _names_tell_apart(trained):
        return _by_position(trained, bands, path)
    has_every_name = all(bands_named(band.name, bands) for band in trained if band.used)
    if has_every_name or all(band.name for band in bands):
        return _by_name(trained, bands, path)
    found = _by_position(trained, bands, path)
    note(f"{path} does not name all its bands, so they are taken to be in the training scene's order")
    return found
