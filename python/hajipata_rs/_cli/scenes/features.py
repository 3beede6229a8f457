"""Choosing the bands that are a model's features, for a fit and for a fitted model."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from ... import Features
from ..._base.printing import abridged
from ..models import Model, missing_rule
from ..notes import note, warnings_as_notes
from .band_choice import chosen_bands
from .bands import Content, SceneBand, bands_named, describe_bands, empty_bands, layers_in
from .pixels import PixelReader
from .scene import Scene


def _record(bands: list[SceneBand], used: list[SceneBand], path: str) -> Features:
    recorded = (band.recorded(used.index(band) if band in used else None) for band in bands)
    return Features(len(used or bands), bands=tuple(recorded), owner=path)


def _taken_as_alpha(alpha: list[SceneBand], bands: list[SceneBand]) -> str:
    """With the cure for the first file that has alpha."""
    path = alpha[0].layer.path
    in_file = [band for band in bands if band.layer.path == path]
    colours = ",".join("undefined" if band in alpha else band.colour for band in in_file)
    return (
        f"{abridged([band for band in in_file if band in alpha])} of {path} is alpha, and no feature. If it "
        f"holds measurements, run `rio edit-info {path} --colorinterp {colours}`"
    )


def _alpha_among(bands: list[SceneBand], features: Iterable[SceneBand] = ()) -> list[SceneBand]:
    return [band for band in bands if band.content is not Content.MEASUREMENTS and band not in features]


def _is_the_mask(band: SceneBand, scene: Scene) -> bool:
    return any(band.layer.is_also(mask.layer) for mask in scene.masks)


def _refuse_palettes(used: list[SceneBand]) -> None:
    """For bands that --bands did not name."""
    for band in used:
        if band.colour == "palette":
            raise ValueError(
                f"{band} of {band.layer.path} holds the indices of a palette, which measure nothing: make "
                "colours of them with `gdal_translate -expand rgb`. If they are measurements after all, name "
                "the band in --bands"
            )


def _all_with_data(scene: Scene, bands: list[SceneBand], likely_windows: Iterable[Any]) -> list[SceneBand]:
    """The features of a fit without --bands."""
    path, alpha = scene.name, _alpha_among(bands)
    masks = [band for band in bands if _is_the_mask(band, scene)]
    bad = [band for band in bands if band.is_bad]
    if len(bad) == len(bands):
        raise ValueError(f"the header of {path} marks every band as bad: name those to use in --bands")
    measured = [band for band in bands if band not in alpha + masks and not band.is_bad]
    _refuse_palettes(measured)
    empty = empty_bands(measured, alpha, likely_windows) if measured else []
    used = [band for band in measured if band not in empty]
    if not used:
        cause = f": {_taken_as_alpha(alpha, bands)}" if alpha else " outside its mask band" if masks else ""
        raise ValueError(f"{path} has no data in any pixel{cause}")
    if alpha:
        note(_taken_as_alpha(alpha, bands))
    if masks:
        note(f"{abridged(masks)} of {path} is the mask, and no feature unless --bands names it")
    if mistagged := [band for band in used if band.is_tagged_alpha]:
        note(f"{abridged(mistagged)} of {path} is tagged as alpha but holds measurements, so it is a feature")
    if bad:
        note(f"ignoring what the header of {path} marks as bad, unless --bands names it: {abridged(bad)}")
    if empty:
        note(f"ignoring what has no data anywhere in {path}: {abridged(empty)}")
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
            raise ValueError(f"--bands names what has no data anywhere in {scene.name}: {abridged(empty)}")
    alpha = _alpha_among(bands, used)
    record = _record([band for band in bands if band not in alpha], used, scene.name)
    # A scene whose units do not even convert to themselves would be of no use to a later one.
    record.conversions(record)
    return PixelReader(layers_in(used), layers_in(alpha), masks=scene.masks), record


def _without_record(bands: list[SceneBand], trained: Features, path: str) -> tuple[Features, list[SceneBand]]:
    """The features and the alpha bands. Alpha and bad bands are features too if the model is that wide."""
    used = bands
    if len(used) != trained.width:
        used = [band for band in bands if not (band.is_tagged_alpha or band.is_bad)]
    if len(used) != trained.width:
        raise ValueError(f"{path} has {len(bands)} bands, but the model has {trained.width} features")
    return _record(used, used, path), _alpha_among(bands)


def _with_record(bands: list[SceneBand], trained: Features, path: str) -> tuple[Features, list[SceneBand]]:
    """The features and the alpha bands. The model settles what a band's own values leave open."""
    alpha = _alpha_among(bands)
    wanted = [band for before in trained.used_bands for band in bands_named(before.name, alpha)]
    if len(bands) == len(trained.bands):
        wanted += [band for band in alpha if band.content is Content.ZEROS]
    alpha = [band for band in alpha if band not in wanted]
    try:
        return trained.match(_record([band for band in bands if band not in alpha], [], path)), alpha
    except ValueError as error:
        message = f"{error}. You can also choose those for {abridged(trained.used_bands)} with --bands"
        raise ValueError(f"{message}; {_taken_as_alpha(alpha, bands)}" if alpha else message) from None


def _features_and_alpha(
    scene: Scene, bands: list[SceneBand], trained: Features, words: list[str] | None
) -> tuple[Features, list[SceneBand]]:
    path, width = scene.name, trained.width
    if words is not None:
        chosen = chosen_bands(words, bands, path)
        if len(chosen) != width:
            raise ValueError(f"--bands names {len(chosen)} bands, but the model has {width} features")
        return trained.match(_record(chosen, chosen, path)), _alpha_among(bands, chosen)
    # The mask keeps its place among the bands only if the training scene had one as well.
    if len(bands) != (len(trained.bands) or width):
        bands = [band for band in bands if not _is_the_mask(band, scene)]
    return _with_record(bands, trained, path) if trained.bands else _without_record(bands, trained, path)


def model_reader(
    scene: Scene, model: Model, options: Namespace, likely_windows: Iterable[Any] = ()
) -> tuple[PixelReader, Features]:
    """A reader of the model's features, in its order and its units, and their bands in this scene."""
    path, bands, trained = scene.name, describe_bands(scene), model.features_
    with warnings_as_notes():
        matched, alpha = _features_and_alpha(scene, bands, trained, options.bands)
        conversions = trained.conversions(matched)
    used = [bands[band.number - 1] for band in matched.used_bands]
    if options.bands is None:
        _refuse_palettes(used)
        if bad := [band for band in used if band.is_bad]:
            note(f"the model uses what the header of {path} marks as bad: {abridged(bad)}")
    # A tile that is empty in every band is normal at the edge of a mosaic, and gives an empty map.
    empty = empty_bands(used, alpha, likely_windows)
    if 0 < len(empty) < len(used):
        if missing_rule(model, options) != "use":
            raise ValueError(
                f"the model needs what has no data anywhere in {path}: {abridged(empty)}. To answer from the "
                "other bands, pass --missing use"
            )
        note(f"answering without what has no data anywhere in {path}: {abridged(empty)}")
    fill_values = trained.fill_values(matched)
    return PixelReader(layers_in(used), layers_in(alpha), conversions, scene.masks, fill_values), matched
