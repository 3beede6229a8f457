"""`cluster` on a scene."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Iterator

from ..._base.arguments import Array
from ..._data.rows import Reading
from ..._models.mixture import GaussianMixture
from ..clustering import fit_to_batches
from .describing import in_bands, summary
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
        reader, bands, record = training_reader(scene, options)
        try:
            fit_to_batches(model, _all_pixels(reader), Reading(nodata=reader.nodata), None)
        except ValueError as error:
            # The library counts rows from the start of a window, which would mislead.
            error.args = (in_bands(re.sub(r"at row \d+,", "in", str(error)), bands),)
            raise
    model._remember_scene(record)
    return summary(model)
