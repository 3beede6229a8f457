"""Choosing the bands that are a model's features, for a fit and for a fitted model."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from ... import Features
from ..models import Model, missing_rule
from .band_choice import chosen_bands
from .bands import Content, SceneBand, describe_bands, empty_bands, layers_in, listed
from .matching import bands_named, match_bands, match_chosen_bands
from .notes import note
from .pixels import PixelReader
from .scene import Scene
from .units import check_units, conversions_to


def _record(bands: list[SceneBand], used: list[SceneBand]) -> Features:
    recorded = (band.recorded(used.index(band) if band in used else None) for band in bands)
    return Features(len(used), bands=tuple(recorded))


def _taken_as_alpha(alpha: list[SceneBand], bands: list[SceneBand]) -> str:
    """With the cure for the first file that has alpha."""
    path = alpha[0].layer.path
    in_file = [band for band in bands if band.layer.path == path]
    colours = ",".join("undefined" if band in alpha else band.colour for band in in_file)
    return (
        f"{listed([band for band in in_file if band in alpha])} of {path} is alpha, and no feature. If it "
        f"holds measurements, run `rio edit-info {path} --colorinterp {colours}`"
    )


def _alpha_among(bands: list[SceneBand], features: Iterable[SceneBand] = ()) -> list[SceneBand]:
    return [band for band in bands if band.content is not Content.MEASUREMENTS and band not in features]


def _is_the_mask(band: SceneBand, scene: Scene) -> bool:
    return scene.mask is not None and band.layer.is_also(scene.mask.layer)


def _all_with_data(scene: Scene, bands: list[SceneBand], likely_windows: Iterable[Any]) -> list[SceneBand]:
    """The features of a fit without --bands."""
    path, alpha = scene.name, _alpha_among(bands)
    masks = [band for band in bands if _is_the_mask(band, scene)]
    measured = [band for band in bands if band not in alpha + masks]
    empty = empty_bands(measured, alpha, likely_windows) if measured else []
    used = [band for band in measured if band not in empty]
    if not used:
        cause = f": {_taken_as_alpha(alpha, bands)}" if alpha else " outside its mask band" if masks else ""
        raise ValueError(f"{path} has no data in any pixel{cause}")
    if alpha:
        note(_taken_as_alpha(alpha, bands))
    if masks:
        note(f"{listed(masks)} of {path} is the mask, and no feature unless --bands names it")
    if mistagged := [band for band in used if band.is_tagged_alpha]:
        note(f"{listed(mistagged)} of {path} is tagged as alpha but holds measurements, so it is a feature")
    if empty:
        note(f"ignoring what has no data anywhere in {path}: {listed(empty)}")
    return used


def training_reader(
    scene: Scene, options: Namespace, likely_windows: Iterable[Any] = ()
) -> tuple[PixelReader, Features]:
    """A reader of the features, and the record for the model to keep.

    `likely_windows` are searched first for a sign that each band has data.
    """
    bands = describe_bands(scene)
    if options.bands is None:
        used = _all_with_data(scene, bands, likely_windows)
    else:
        used = chosen_bands(options.bands, bands, scene.name)
        if empty := empty_bands(used, _alpha_among(bands, used), likely_windows):
            raise ValueError(f"--bands names what has no data anywhere in {scene.name}: {listed(empty)}")
    alpha = _alpha_among(bands, used)
    check_units(used, scene.name)
    record = _record([band for band in bands if band not in alpha], used)
    return PixelReader(layers_in(used), layers_in(alpha), mask=scene.mask), record


def _without_record(bands: list[SceneBand], width: int, path: str) -> tuple[list[SceneBand], list[SceneBand]]:
    """The features and the alpha bands. Alpha is also a feature unless the model was fitted without it."""
    alpha = _alpha_among(bands)
    used = bands if len(bands) == width else [band for band in bands if not band.is_tagged_alpha]
    if len(used) != width:
        raise ValueError(f"{path} has {len(bands)} bands, but the model has {width} features")
    return used, alpha


def _with_record(
    bands: list[SceneBand], trained: Features, path: str
) -> tuple[list[SceneBand], list[SceneBand]]:
    """The features and the alpha bands. The model settles what a band's own values leave open."""
    alpha = _alpha_among(bands)
    wanted = [band for before in trained.used_bands for band in bands_named(before.name, alpha)]
    if len(bands) == len(trained.bands):
        wanted += [band for band in alpha if band.content is Content.ZEROS]
    alpha = [band for band in alpha if band not in wanted]
    try:
        return match_bands(trained, [band for band in bands if band not in alpha], path), alpha
    except ValueError as error:
        if not alpha:
            raise
        raise ValueError(f"{error}; {_taken_as_alpha(alpha, bands)}") from None


def _features_and_alpha(
    scene: Scene, trained: Features, words: list[str] | None
) -> tuple[list[SceneBand], list[SceneBand]]:
    path, bands, width = scene.name, describe_bands(scene), trained.width
    if words is not None:
        chosen = chosen_bands(words, bands, path)
        if len(chosen) != width:
            raise ValueError(f"--bands names {len(chosen)} bands, but the model has {width} features")
        return match_chosen_bands(trained, chosen, path) if trained.bands else chosen, _alpha_among(
            bands, chosen
        )
    # The mask keeps its place among the bands only if the training scene had one as well.
    if len(bands) != (len(trained.bands) or width):
        bands = [band for band in bands if not _is_the_mask(band, scene)]
    return _with_record(bands, trained, path) if trained.bands else _without_record(bands, width, path)


def model_reader(
    scene: Scene, model: Model, options: Namespace, likely_windows: Iterable[Any] = ()
) -> tuple[PixelReader, Features]:
    """A reader of the model's features, in its order and its units, and their bands in this scene."""
    path, trained = scene.name, model.features_
    used, alpha = _features_and_alpha(scene, trained, options.bands)
    # A tile that is empty in every band is normal at the edge of a mosaic, and gives an empty map.
    empty = empty_bands(used, alpha, likely_windows)
    if 0 < len(empty) < len(used):
        if missing_rule(model, options) != "use":
            raise ValueError(
                f"the model needs what has no data anywhere in {path}: {listed(empty)}. To answer from the "
                "other bands, pass --missing use"
            )
        note(f"answering without what has no data anywhere in {path}: {listed(empty)}")
    conversions = conversions_to(trained.used_bands, used, path) if trained.bands else []
    return PixelReader(layers_in(used), layers_in(alpha), conversions, scene.mask), _record(used, used)
