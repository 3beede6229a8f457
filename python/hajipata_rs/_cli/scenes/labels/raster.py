"""Labels from a raster of one band."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...._base.arguments import Array
from ...notes import note
from ..codes import decoded, tagged_classes
from ..pixels import PixelReader
from ..scene import layers_of
from .samples import Samples, read_samples


class LabelRaster:
    def __init__(self, path: str, raster: Any) -> None:
        self.path = path
        self.raster = raster
        self.reader = PixelReader(layers_of(path, raster))
        #: 0 marks unlabelled pixels, unless the raster declares another value for that.
        self._zero_is_a_class = raster.nodata is not None and raster.nodata != 0

    def is_labelled(self, layer: Array) -> Array:
        """For what `reader` gave."""
        has_value: Array = ~self.reader.gaps(layer)
        return has_value if self._zero_is_a_class else has_value & (np.asarray(layer) != 0)

    def likely_windows(self) -> Iterator[Any]:
        """Finding the labels would take a pass over the raster."""
        return iter(())

    def training_samples(self, reader: PixelReader) -> Iterator[Samples]:
        """The samples of each window that has any. The other windows of the scene are not read."""
        has_met_zero = False
        for window in reader.windows():
            layer = self.reader.read(window)
            positions = np.flatnonzero(self.is_labelled(layer))
            if not len(positions):
                continue
            truth = np.asarray(layer).ravel()[positions]
            if not has_met_zero and not truth.all():
                has_met_zero = True
                note(f"0 is a class in {self.path}, because its no-data value is {self.raster.nodata:g}")
            yield read_samples(reader, window, positions, truth)

    def reference_samples(self, reader: PixelReader, classes: Array, owner: str) -> Iterator[Samples]:
        """Samples whose labels compare with the `classes` of a model or a map, which is their `owner`."""
        tagged = tagged_classes(self.raster, classes)
        if not tagged:
            self._check_bare_numbers(classes.tolist(), owner)
        for samples in self.training_samples(reader):
            if tagged:
                samples = samples._replace(labels=decoded(samples.labels, tagged, classes, self.path))
            yield samples

    def _check_bare_numbers(self, classes: list[Any], owner: str) -> None:
        """Without tags, the raster's numbers are compared with the classes as they are."""
        if not all(isinstance(label, int | float) for label in classes):
            raise ValueError(
                f"the {owner}'s labels are like {classes[0]!r}, but {self.path} holds numbers: name the "
                "class of each in a tag CLASS_<number> on its band"
            )
        if 0 in classes and not self._zero_is_a_class:
            note(
                f"the {owner} has a class 0, but 0 is unlabelled in {self.path}, which declares no other "
                "no-data value"
            )
