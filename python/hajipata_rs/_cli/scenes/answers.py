"""A scene's windows for `predict`, and their answers as the layers of its outputs."""

from __future__ import annotations

import contextlib
import functools
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import Classification
from ..._base.arguments import Array
from ..feeds import Batch, Feed, Writer
from ..models import Model, map_classes_of
from ..notes import note
from .codes import are_own_codes, class_codes, class_names
from .features import model_reader
from .formats import is_geotiff_name
from .ground import Ground
from .outputs import confidence_output, map_output, probabilities_output, write_outputs
from .pixels import PixelReader
from .scene import opened_scene
from .windows import block_cache, pixel_places, with_margin


def _check_names(options: Namespace) -> None:
    if not options.output or not is_geotiff_name(options.output):
        raise ValueError("the answers for a scene are a map: name one with -o MAP.tif")
    for option in ("probabilities", "confidence"):
        path = getattr(options, option)
        if path is not None and not is_geotiff_name(path):
            raise ValueError(f"--{option} writes a GeoTIFF, so its name must end in .tif, unlike {path}")


def _batches(reader: PixelReader, margin: int, result_bytes: int) -> Iterator[Batch]:
    """Each window comes with a `margin` of the neighbours that count for its pixels."""
    for window in reader.windows(result_bytes):
        wider = with_margin(window, margin, reader.grid)
        top, left = window.row_off - wider.row_off, window.col_off - wider.col_off
        inner = np.s_[top : top + window.height, left : left + window.width]
        yield Batch(np.moveaxis(reader.read(wider), 0, -1), pixel_places(wider), origin=window, inner=inner)


def _layers(codes: Array, batch: Batch, answers: Classification) -> tuple[Any, list[Array]]:
    """The window, and each output's bands there: the map, then probabilities and confidence."""
    window, inner = batch.origin, batch.inner
    # The indices of missing and rejected pixels are negative, and find the two zeros at the end.
    layers = [np.append(codes, np.zeros(2, codes.dtype))[answers.index[inner]][None]]
    if answers.posteriors is not None:
        layers.append(np.ascontiguousarray(np.moveaxis(answers.posteriors[inner], -1, 0)))
    if answers.probability is not None:
        layers.append(np.stack([answers.probability[inner], answers.distance[inner]]))
    return window, layers


@contextlib.contextmanager
def for_predict(model: Model, options: Namespace) -> Iterator[tuple[Feed, Writer]]:
    _check_names(options)
    classes = map_classes_of(model)
    codes = class_codes(classes)
    outputs = [map_output(options.output, classes)]
    if options.probabilities:
        outputs.append(probabilities_output(options.probabilities, classes))
    if options.confidence:
        outputs.append(confidence_output(options.confidence))
    margin = (options.smooth or 1) // 2
    posterior_bytes = 4 * len(codes) if margin or options.probabilities else 0
    with opened_scene(options) as scene:
        reader, features = model_reader(scene, model, options)
        feed = Feed(features, _batches(reader, margin, posterior_bytes), reader.nodata)
        write = functools.partial(write_outputs, outputs, scene.grid, options.inputs)
        layers, ground = functools.partial(_layers, codes), Ground(scene.grid)
        writer = Writer(bool(options.confidence), layers, write, class_names(classes), "pixels")
        if ground.unit != "pixel":
            writer = writer._replace(areas=lambda batch: ground.areas(batch.origin), area_unit=ground.unit)
        with block_cache(scene.rasters, margin, sum(output.pixel_bytes for output in outputs)):
            yield feed, writer
    # A reader would take the code 1 for the class 1.
    if classes.dtype.kind in "iuf" and not are_own_codes(classes):
        note(f"the classes have the codes 1 to {len(codes)} in {options.output}; its CLASS_ tags name them")
