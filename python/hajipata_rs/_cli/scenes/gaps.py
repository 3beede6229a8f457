"""Finding the values that one file marks as missing: by no-data values, stored masks and alpha."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._base.arguments import Array
from ..._base.errors import require
from .opening import is_stored_mask, mask_flags
from .scene import Layer


def plain_nodata(layers: Sequence[Layer], dtype: np.dtype[Any]) -> int | None:
    """The no-data value, if all the bands have the same one and a test for equality finds it."""
    values = {layer.nodata for layer in layers}
    # rasterio gives the value as a float, which cannot hold every 64-bit integer.
    if len(values) > 1 or dtype.kind not in "iu" or dtype.itemsize == 8:
        return None
    value = values.pop()
    return int(value) if value is not None and float(value).is_integer() else None


def _is_nodata(values: Array, nodata: Any) -> Array:
    """Where GDAL takes one band's values for `nodata`. For floats it allows for rounding."""
    if values.dtype.kind in "iu":
        return np.asarray(values == np.trunc(nodata))
    height, width = values.shape
    rasterio = require("rasterio", "raster")
    with rasterio.open("band", "w+", "MEM", width, height, 1, dtype=values.dtype, nodata=nodata) as band:
        band.write(values, 1)
        found: Array = band.read_masks(1) == 0
    return found


def holds(values: Array, layer: Layer, value: float) -> Array:
    """Where the `values` of a band are a no-data `value` from elsewhere, which its type may lack."""
    if layer.dtype.kind in "iu":
        return np.asarray(values == (int(value) if float(value).is_integer() else value))
    if math.isfinite(value) and abs(value) > (largest := float(np.finfo(layer.dtype).max)):
        # The largest float32 is often written with a few digits, and so rounded up.
        if not math.isclose(abs(value), largest, rel_tol=1e-6):
            return np.zeros(values.shape, bool)
        value = math.copysign(largest, value)
    return _is_nodata(values.astype(layer.dtype, copy=False), value)


class FileGaps:
    """The gaps in some `layers` of one file. Its `alpha` bands hide pixels where they are 0.

    NaN needs no mask, and nor does a no-data value unless `masks_nodata` says so.
    """

    def __init__(self, layers: Sequence[Layer], alpha: Sequence[Layer], masks_nodata: bool) -> None:
        self._raster = layers[0].raster
        self._layers = layers
        self._alpha = [layer.number for layer in alpha if layer.raster is self._raster]
        flags = mask_flags(self._raster)
        self._with_mask = [layer.number for layer in layers if is_stored_mask(flags[layer.number])]
        self._share_a_mask = all("per_dataset" in flags[layer.number] for layer in layers)
        self._with_nodata = [
            layer.number
            for layer in layers
            if masks_nodata and layer.nodata is not None and not math.isnan(layer.nodata)
        ]
        is_given = layers[0].given_nodata is not None
        self.are_possible = bool(self._alpha or self._with_mask or self._with_nodata or is_given)

    def mark(self, values: Array, window: Any, mask: Array) -> None:
        """Set `mask` at the gaps among `values`. Both have a layer for each band."""
        # GDAL's own masks follow alpha only in some layouts, so alpha is read as a band.
        for number in self._alpha:
            mask |= ~(self._raster.read(number, window=window) > 0)
        if self._with_mask and self._share_a_mask:
            mask |= self._masked(self._with_mask[0], window)
        for hidden, band, layer in zip(mask, values, self._layers, strict=True):
            has_mask = layer.number in self._with_mask
            if layer.number in self._with_nodata and has_mask:
                # A stored mask takes the place of the one that GDAL makes from the no-data value.
                hidden |= _is_nodata(band.astype(layer.dtype, copy=False), layer.nodata)
            elif layer.number in self._with_nodata:
                hidden |= self._masked(layer.number, window)
            if layer.given_nodata is not None:
                hidden |= holds(band, layer, layer.given_nodata)
            if has_mask and not self._share_a_mask:
                hidden |= self._masked(layer.number, window)

    def _masked(self, number: int, window: Any) -> Array:
        return np.asarray(self._raster.read_masks(number, window=window) == 0)
