"""Choosing the bands that are a model's features, for a fit and for a fitted model."""

from __future__ import annotations

from typing import Any

from ..models import Model
from .bands import Band, Content, describe_bands, empty_bands, listed, numbers_of
from .matching import bands_named, match_bands
from .notes import note
from .pixels import Conversion, PixelReader
from .record import TrainingBand, conversion, declares_units, make_record, read_record


def _taken_as_alpha(alpha: list[Band], bands: list[Band], path: str) -> str:
    colours = ",".join("undefined" if band in alpha else band.colour for band in bands)
    return (
        f"{listed(alpha)} of {path} is alpha, and no feature. If it holds measurements, run "
        f"`rio edit-info {path} --colorinterp {colours}`"
    )


def training_reader(scene: Any, path: str) -> tuple[PixelReader, dict[str, Any]]:
    """A reader of every band that holds measurements, and the record for the model to keep."""
    bands = describe_bands(scene)
    measured = [band for band in bands if band.content is Content.MEASUREMENTS]
    alpha = [band for band in bands if band not in measured]
    empty = empty_bands(scene, measured, alpha) if measured else []
    used = [band for band in measured if band not in empty]
    if not used:
        cause = f": {_taken_as_alpha(alpha, bands, path)}" if alpha else ""
        raise ValueError(f"{path} has no data in any pixel{cause}")
    record = make_record(measured, used, path)

    if alpha:
        note(_taken_as_alpha(alpha, bands, path))
    if mistagged := [band for band in used if band.is_tagged_alpha]:
        note(f"{listed(mistagged)} of {path} is tagged as alpha but holds measurements, so it is a feature")
    if empty:
        note(f"ignoring what has no data anywhere in {path}: {listed(empty)}")
    return PixelReader(scene, numbers_of(used), numbers_of(alpha)), record


def _without_record(bands: list[Band], width: int, path: str) -> tuple[list[Band], list[Band]]:
    """The features and the alpha bands. Alpha is also a feature unless the model was fitted without it."""
    alpha = [band for band in bands if band.content is not Content.MEASUREMENTS]
    used = bands if len(bands) == width else [band for band in bands if not band.is_tagged_alpha]
    if len(used) != width:
        raise ValueError(f"{path} has {len(bands)} bands, but the model has {width} features")
    return used, alpha


def _with_record(bands: list[Band], trained: list[TrainingBand], path: str) -> tuple[list[Band], list[Band]]:
    """The features and the alpha bands. The model settles what a band's own values leave open."""
    alpha = [band for band in bands if band.content is not Content.MEASUREMENTS]
    wanted = [band for before in trained if before.used for band in bands_named(before.name, alpha)]
    if len(bands) == len(trained):
        wanted += [band for band in alpha if band.content is Content.ZEROS]
    alpha = [band for band in alpha if band not in wanted]
    try:
        return match_bands(trained, [band for band in bands if band not in alpha], path), alpha
    except ValueError as error:
        if not alpha:
            raise
        raise ValueError(f"{error}; {_taken_as_alpha(alpha, bands, path)}") from None


def _conversions(used: list[Band], trained: list[TrainingBand], path: str) -> list[Conversion]:
    pairs = list(zip(used, [band for band in trained if band.used], strict=True))
    conversions = [conversion(now, before, path) for now, before in pairs]
    # Many tools drop scales and offsets when they copy a scene, and nothing in the copy shows that.
    doubtful = [(now, before) for now, before in pairs if declares_units(now) != declares_units(before)]
    if doubtful:
        now, before = doubtful[0]
        note(
            f"{now} of {path} is converted from scale {now.scale:g} and offset {now.offset:g} to the "
            f"training scene's {before.scale:g} and {before.offset:g}. If the scene with 1 and 0 has only "
            "lost its scale and offset, the answers are wrong: declare them there"
        )
    return conversions


def model_reader(scene: Any, model: Model, path: str) -> PixelReader:
    """A reader of the model's features, in its order and its units."""
    bands = describe_bands(scene)
    trained = read_record(model)
    if trained is None:
        used, alpha = _without_record(bands, model.n_features_in_, path)
    else:
        used, alpha = _with_record(bands, trained, path)
    # A tile that is empty in every band is normal at the edge of a mosaic, and gives an empty map.
    empty = empty_bands(scene, used, alpha)
    if 0 < len(empty) < len(used):
        raise ValueError(f"the model needs what has no data anywhere in {path}: {listed(empty)}")
    conversions = _conversions(used, trained, path) if trained else []
    return PixelReader(scene, numbers_of(used), numbers_of(alpha), conversions)
