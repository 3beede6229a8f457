"""Finding the training scene's bands among those of a later scene."""

from __future__ import annotations

from collections.abc import Sequence

from ... import Band, Features
from .bands import SceneBand, listed
from .notes import note


def _same_name(first: str | None, second: str | None) -> bool:
    return first is not None and second is not None and first.casefold() == second.casefold()


def bands_named(name: str | None, bands: list[SceneBand]) -> list[SceneBand]:
    """As with the columns of a table, an exact name wins over one in another case."""
    alike = [band for band in bands if _same_name(band.name, name)]
    return [band for band in alike if band.name == name] or alike


def _names_tell_apart(trained: Features) -> bool:
    names = [band.name for band in trained.bands]
    return all(band.name and names.count(band.name) == 1 for band in trained.used_bands)


def _by_name(trained: Features, bands: list[SceneBand], path: str) -> list[SceneBand]:
    found: list[SceneBand] = []
    for name in [band.name for band in trained.used_bands]:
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


def _names_disagree(trained: Sequence[Band], bands: list[SceneBand]) -> bool:
    """Whether the names, as far as there are any, show that the bands are others or in another order."""
    for before, now in zip(trained, bands, strict=True):
        if _same_name(before.name, now.name):
            continue
        has_moved_away = bool(bands_named(before.name, bands))
        has_moved_here = any(_same_name(now.name, other.name) for other in trained)
        is_renamed = before.feature is not None and before.name is not None and now.name is not None
        if has_moved_away or has_moved_here or is_renamed:
            return True
    return False


def _by_file(trained: Features, bands: list[SceneBand]) -> list[SceneBand] | None:
    """The training scene's own files are known by their names, in whatever order they are given."""
    files = [band.file for band in bands]
    wanted = [band.file for band in trained.used_bands]
    if not all(file and files.count(file) == 1 and wanted.count(file) == 1 for file in wanted):
        return None
    return [bands[files.index(file)] for file in wanted]


def _refuse_absent_files(trained: Features, bands: list[SceneBand], path: str) -> None:
    """If all its files are the training scene's, no position can make up for one that is left out."""
    files = {band.file for band in bands}
    absent = [band for band in trained.used_bands if band.file not in files]
    if absent and None not in files and files <= {band.file for band in trained.bands}:
        raise ValueError(f"the model needs {listed(absent)}, which {path} lacks")


def _by_position(trained: Features, bands: list[SceneBand], path: str) -> list[SceneBand]:
    used = [band for band in trained.bands if band.feature is not None]
    # The scene may have been delivered without the bands that were not used. If --bands changed their order,
    # nothing says which of the two orders it has.
    expected = used if len(bands) == len(used) and used == trained.used_bands else trained.bands
    if len(bands) != len(expected):
        message = f"{path} has {len(bands)} bands of measurements, but the model has {len(used)} features"
        if len(used) < len(trained.bands):
            message += f", from a scene of {len(trained.bands)} bands"
        raise ValueError(
            f"{message}. Give the training scene's bands, or choose those for "
            f"{listed(trained.used_bands)} with --bands"
        )
    if _names_disagree(expected, bands):
        raise ValueError(
            f"the bands of {path} are named {[band.name for band in bands]}, but those of the training scene "
            f"were {[band.name for band in expected]}: give them the same names in the same order"
        )
    return [bands[expected.index(before)] for before in trained.used_bands]


def _has_every_name(trained: Features, bands: list[SceneBand]) -> bool:
    return _names_tell_apart(trained) and all(bands_named(band.name, bands) for band in trained.used_bands)


def match_bands(trained: Features, bands: list[SceneBand], path: str) -> list[SceneBand]:
    """The band for each of the model's features: by its name or its file's if possible, else by position."""
    are_named = _names_tell_apart(trained)
    if _has_every_name(trained, bands) or (are_named and all(band.name for band in bands)):
        return _by_name(trained, bands, path)
    if found := _by_file(trained, bands):
        return found
    _refuse_absent_files(trained, bands, path)
    found = _by_position(trained, bands, path)
    if are_named:
        note(f"{path} does not name all its bands, so they are taken to be in the training scene's order")
    return found


def match_chosen_bands(trained: Features, chosen: list[SceneBand], path: str) -> list[SceneBand]:
    """--bands gives the features in the model's order, unless the bands have the model's own names."""
    if _has_every_name(trained, chosen):
        return _by_name(trained, chosen, path)
    if found := _by_file(trained, chosen):
        return found
    for now, before in zip(chosen, trained.used_bands, strict=True):
        if now.name and before.name and not _same_name(now.name, before.name):
            note(f"{now} of {path} stands for the training scene's {before}")
    return chosen
