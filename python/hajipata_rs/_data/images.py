"""An image on its way through a call that is written for rows."""

from __future__ import annotations

import numpy as np

from .._base.arguments import Array, Data, integer
from .._base.errors import DataError


class Image:
    """Its pixels count as rows, in reading order. They are read where they lie."""

    ndim = 2

    def __init__(self, values: Data, axis: int) -> None:
        shape = list(np.shape(values))
        if len(shape) < 2:
            raise ValueError(f"X must have pixels and features for an axis, but its shape is {tuple(shape)}")
        self.values = values
        self.axis = integer("axis", axis, -len(shape), len(shape) - 1)
        del shape[self.axis]
        self._pixels = tuple(shape)

    def naming_its_pixel(self, error: DataError) -> DataError:
        if error.row is None or len(self._pixels) != 2:
            return error
        return error.located(error.row, f"pixel {divmod(error.row, self._pixels[1])}")

    def shaped(self, results: Array) -> Array:
        """The results of the rows in the image's shape, with those of one pixel along the axis."""
        if results.ndim == 1:
            return results.reshape(self._pixels)
        return np.moveaxis(results.reshape(*self._pixels, results.shape[1]), -1, self.axis)
