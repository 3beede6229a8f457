"""Reading a window of chosen bands, with its gaps marked and its values in the model's units."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._base.arguments import Array
from ..._base.errors import require
from .opening import is_stored_mask, mask_flags
from .windows import windows


class Conversion(NamedTuple):
    """A band's stored value × `gain` + `shift` is the value that the model expects."""

    gain: float = 1.0
    shift: float = 0.0


def _is_nodata(values: Array, nodata: float) -> Array:
    """Where GDAL takes one band's values for `nodata`. For floats it allows for rounding."""
    if values.dtype.kind in "iu":
        return np.asarray(values == np.trunc(nodata))
    height, width = values.shape
    rasterio = require("rasterio", "raster")
    with rasterio.open("band", "w+", "MEM", width, height, 1, dtype=values.dtype, nodata=nodata) as band:
        band.write(values, 1)
        found: Array = band.read_masks(1) == 0
    return found


class PixelReader:
    """Reads the bands `numbers` of a raster, counted from 1. The `alpha` bands hide pixels where they are 0.

    A value is a gap if it is masked, NaN or equal to the attribute `nodata`. Masks take time and memory, so
    the usual scene, of integers with one no-data value, is handed on as it is stored.
    """

    def __init__(
        self,
        raster: Any,
        numbers: Sequence[int],
        alpha: Sequence[int] = (),
        conversions: Sequence[Conversion] = (),
    ) -> None:
        self.raster = raster
        self.numbers = list(numbers)
        self.alpha = list(alpha)
        self._dtype = np.result_type(*(raster.dtypes[number - 1] for number in numbers))
        self.stores_integers = self._dtype.kind in "iu"
        is_converted = any(conversion != Conversion() for conversion in conversions)
        self._conversions = conversions if is_converted else ()
        self._nodata_of = dict(zip(raster.indexes, raster.nodatavals, strict=True))
        self.nodata = None if is_converted else self._plain_nodata()

        flags = mask_flags(raster)
        self._with_mask = [number for number in numbers if is_stored_mask(flags[number])]
        self._share_a_mask = all("per_dataset" in flags[number] for number in numbers)
        self._with_own_nodata = [number for number in numbers if self._needs_nodata_mask(number)]

    def _plain_nodata(self) -> int | None:
        """The no-data value, if all the bands have the same one and a test for equality finds it."""
        values = {self._nodata_of[number] for number in self.numbers}
        # rasterio gives the value as a float, which cannot hold every 64-bit integer.
        if len(values) > 1 or not self.stores_integers or self._dtype.itemsize == 8:
            return None
        value = values.pop()
        return int(value) if value is not None and float(value).is_integer() else None

    def _needs_nodata_mask(self, number: int) -> bool:
        value = self._nodata_of[number]
        return self.nodata is None and value is not None and not math.isnan(value)

    def windows(self) -> Iterator[Any]:
        value_bytes = self._dtype.itemsize
        if self._conversions:
            value_bytes += np.dtype(np.float64).itemsize
        if self._with_mask or self._with_own_nodata:
            value_bytes += 1
        return windows(self.raster, len(self.numbers) * value_bytes)

    def read(self, window: Any) -> Array:
        """The window's values, bands first."""
        values: Array = self.raster.read(self.numbers, window=window)
        mask = self._mask(values, window)
        if self._conversions:
            values = self._converted(values)
        if mask is None:
            return values
        return np.ma.array(values, mask=np.broadcast_to(mask, values.shape))

    def gaps(self, pixels: Array) -> Array:
        """Which values of what `read` gave are gaps."""
        values = np.asarray(pixels)
        gaps: Array = np.ma.getmaskarray(pixels)
        if self.nodata is not None:
            gaps = gaps | (values == self.nodata)
        if not self.stores_integers:
            gaps = gaps | np.isnan(values)
        return gaps

    def _mask(self, values: Array, window: Any) -> Array | None:
        """What is hidden, in one layer if that is the same for every band."""
        hidden = self._hidden_in_all_bands(window)
        with_own_mask = [] if self._share_a_mask else self._with_mask
        if not with_own_mask and not self._with_own_nodata:
            return hidden
        mask = np.zeros(values.shape, bool)
        for layer, band, number in zip(mask, values, self.numbers, strict=True):
            if number in self._with_own_nodata and number in self._with_mask:
                # A stored mask takes the place of the one that GDAL makes from the no-data value.
                layer |= _is_nodata(band, self._nodata_of[number])
            elif number in self._with_own_nodata:
                layer |= self.raster.read_masks(number, window=window) == 0
            if number in with_own_mask:
                layer |= self.raster.read_masks(number, window=window) == 0
        if hidden is not None:
            mask |= hidden
        return mask

    def _hidden_in_all_bands(self, window: Any) -> Array | None:
        # GDAL's own masks follow alpha only in some layouts, so alpha is read as a band.
        layers = [self.raster.read(number, window=window) for number in self.alpha]
        if self._with_mask and self._share_a_mask:
            layers.append(self.raster.read_masks(self._with_mask[0], window=window))
        if not layers:
            return None
        is_visible: Array = np.logical_and.reduce([layer > 0 for layer in layers])
        return ~is_visible

    def _converted(self, stored: Array) -> Array:
        values = stored.astype(np.float64)
        # A no-data value near the largest float may overflow. It is masked already.
        with np.errstate(over="ignore"):
            for band, conversion in zip(values, self._conversions, strict=True):
                band *= conversion.gain
                band += conversion.shift
        return values
