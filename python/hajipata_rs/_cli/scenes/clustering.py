"""`cluster` on a scene."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

from ..._base.arguments import Array
from ..._data.rows import Reading
from ..._models.mixture import GaussianMixture
from ..clustering import fit_to_batches
from .describing import errors_in_bands
from .features import training_reader
from .pixels import PixelReader
from .scene import opened_scene


def _all_pixels(reader: PixelReader) -> Iterator[tuple[Array, Array]]:
    """Each window's pixels as rows, and which of them are complete."""
    for window in reader.windows():
        pixels = reader.read(window)
        yield pixels.reshape(len(pixels), -1).T, ~reader.gaps(pixels).any(axis=0).ravel()


def cluster(model: GaussianMixture, options: Namespace) -> str:
    """Pixels with gaps are left out, unless --missing uses them. Returns the model's summary."""
    with opened_scene(options) as scene:
        reader, features = training_reader(scene, options)
        with errors_in_bands(features, "some pixel"):
            fit_to_batches(model, _all_pixels(reader), Reading(nodata=reader.nodata), None)
    model.features_ = features
    return model.summary()
