"""Finding the training scene's bands among those of a later scene."""

from __future__ import annotations

from .bands import Band, listed
from .notes import note
from .record import TrainingBand, features_among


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
    for name in [band.name for band in features_among(trained)]:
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


def _by_file(trained: list[TrainingBand], bands: list[Band]) -> list[Band] | None:
    """The training scene's own files are known by their names, in whatever order they are given."""
    files = [band.file for band in bands]
    wanted = [band.file for band in features_among(trained)]
    if not all(file and files.count(file) == 1 and wanted.count(file) == 1 for file in wanted):
        return None
    return [bands[files.index(file)] for file in wanted]


def _refuse_absent_files(trained: list[TrainingBand], bands: list[Band], path: str) -> None:
    """If all its files are the training scene's, no position can make up for one that is left out."""
    files = {band.file for band in bands}
    absent = [band for band in features_among(trained) if band.file not in files]
    if absent and None not in files and files <= {band.file for band in trained}:
        raise ValueError(f"the model needs {listed(absent)}, which {path} lacks")


def _by_position(trained: list[TrainingBand], bands: list[Band], path: str) -> list[Band]:
    used = [band for band in trained if band.used]
    # The scene may have been delivered without the bands that were not used. If --bands changed their order,
    # nothing says which of the two orders it has.
    expected = used if len(bands) == len(used) and used == features_among(trained) else trained
    if len(bands) != len(expected):
        message = f"{path} has {len(bands)} bands of measurements, but the model has {len(used)} features"
        if len(used) < len(trained):
            message += f", from a scene of {len(trained)} bands"
        raise ValueError(
            f"{message}. Give the training scene's bands, or choose those for "
            f"{listed(features_among(trained))} with --bands"
        )
    if _names_disagree(expected, bands):
        raise ValueError(
            f"the bands of {path} are named {[band.name for band in bands]}, but those of the training scene "
            f"were {[band.name for band in expected]}: give them the same names in the same order"
        )
    return [bands[expected.index(before)] for before in features_among(trained)]


def _has_every_name(trained: list[TrainingBand], bands: list[Band]) -> bool:
    return _names_tell_apart(trained) and all(bands_named(band.name, bands) for band in trained if band.used)


def match_bands(trained: list[TrainingBand], bands: list[Band], path: str) -> list[Band]:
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


def match_chosen_bands(trained: list[TrainingBand], chosen: list[Band], path: str) -> list[Band]:
    """--bands gives the features in the model's order, unless the bands have the model's own names."""
    if _has_every_name(trained, chosen):
        return _by_name(trained, chosen, path)
    if found := _by_file(trained, chosen):
        return found
    for now, before in zip(chosen, features_among(trained), strict=True):
        if now.name and before.name and not _same_name(now.name, before.name):
            note(f"{now} of {path} stands for the training scene's {before}")
    return chosen
