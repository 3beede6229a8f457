"""Reading a window of chosen bands, with its gaps marked and its values in the model's units."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._base.arguments import Array
from ..feeds import find_gaps
from .gaps import FileGaps, holds, plain_nodata
from .scene import Layer, Mask
from .windows import windows


class _Run(NamedTuple):
    """Neighbouring features of one file and one type, which GDAL reads in one call."""

    features: slice
    raster: Any
    numbers: list[int]
    gaps: FileGaps


class PixelReader:
    """Reads `layers`. An `alpha` band hides pixels in the bands of its own file, and the `masks` in all.

    `conversions` has a gain and a shift for each band. A pixel that has all the `fill_values`, which are by
    the band's position, is hidden too.

    A value is a gap if it is masked, NaN or equal to the attribute `nodata`. Masks take time and memory, so
    the usual scene, of integers with one no-data value, is handed on as it is stored.
    """

    def __init__(
        self,
        layers: Sequence[Layer],
        alpha: Sequence[Layer] = (),
        conversions: Sequence[tuple[float, float]] = (),
        masks: Sequence[Mask] = (),
        fill_values: dict[int, float] | None = None,
    ) -> None:
        self.grid = layers[0].raster
        self._count = len(layers)
        self._masks = masks
        self._fill = [(band, layers[band], value) for band, value in (fill_values or {}).items()]
        self._dtype = np.result_type(*(layer.dtype for layer in layers))
        is_converted = any(conversion != (1, 0) for conversion in conversions)
        self._conversions = conversions if is_converted else ()
        self.nodata = None if is_converted else plain_nodata(layers, self._dtype)
        self._runs: list[_Run] = []
        start = 0
        for (raster, _), group in itertools.groupby(layers, lambda layer: (layer.raster, layer.dtype)):
            run = list(group)
            gaps = FileGaps(run, alpha, masks_nodata=self.nodata is None)
            self._runs.append(
                _Run(slice(start, start + len(run)), raster, [each.number for each in run], gaps)
            )
            start += len(run)
        self._files_need_masks = any(run.gaps.are_possible for run in self._runs)

    def windows(self, result_bytes: int = 0) -> Iterator[Any]:
        """`result_bytes` is what the caller holds for each pixel, beyond its answer."""
        value_bytes = self._dtype.itemsize
        if self._conversions:
            value_bytes += np.dtype(np.float64).itemsize
        if self._files_need_masks:
            value_bytes += 1
        return windows(self.grid, self._count * value_bytes + result_bytes)

    def read(self, window: Any) -> Array:
        """The window's values, bands first."""
        values: Array = np.empty((self._count, window.height, window.width), self._dtype)
        for run in self._runs:
            run.raster.read(run.numbers, window=window, out=values[run.features])
        mask = self._hidden(values, window)
        if self._conversions:
            values = self._converted(values)
        if mask is None or not mask.any():
            return values
        return np.ma.array(values, mask=np.broadcast_to(mask, values.shape))

    def gaps(self, pixels: Array) -> Array:
        """Which values of what `read` gave are gaps."""
        return find_gaps(pixels, self.nodata)

    def _hidden(self, values: Array, window: Any) -> Array | None:
        """What is masked, in one layer if only whole pixels are."""
        layers = [each.hidden(window) for each in self._masks]
        if self._fill:
            layers.append(self._filled(values))
        in_all_bands = functools.reduce(np.logical_or, layers) if layers else None
        if not self._files_need_masks:
            return in_all_bands
        mask = np.zeros(values.shape, bool)
        for run in self._runs:
            run.gaps.mark(values[run.features], window, mask[run.features])
        if in_all_bands is not None:
            mask |= in_all_bands
        return mask

    def _filled(self, values: Array) -> Array:
        is_filled = np.ones(values.shape[1:], bool)
        for band, layer, value in self._fill:
            is_filled &= holds(values[band], layer, value)
            if not is_filled.any():
                break
        return is_filled

    def _converted(self, stored: Array) -> Array:
        values = stored.astype(np.float64)
        # A no-data value near the largest float may overflow. It is masked already.
        with np.errstate(over="ignore"):
            for band, (gain, shift) in zip(values, self._conversions, strict=True):
                band *= gain
                band += shift
        return values
