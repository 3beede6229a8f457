"""The area on the ground of a raster's pixels."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._base.arguments import Array
from .grids import applied, reprojected

#: Metres from the Earth's centre. Unlike degrees, they have no seam and no poles.
_GEOCENTRIC = "EPSG:4978"
#: Areas are measured at so many places along each side of the raster, and interpolated in between.
_LATTICE_SIDE = 129
#: The side of the square that is measured, in pixels.
_STEP = 0.1
#: A projection that is this true all over the raster, as UTM is in its zone, is taken at its word.
_TOLERANCE = 0.005


def _square_metres(raster: Any, rows: Array, columns: Array) -> Array:
    """Of a pixel at each crossing. It is not finite where that is off the Earth."""
    pixels = np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2)

    def in_space(shift: tuple[float, float]) -> Array:
        places = np.pad(applied(raster.transform, pixels + shift), [(0, 0), (0, 1)])
        return reprojected(places, raster.crs, _GEOCENTRIC)

    with np.errstate(invalid="ignore"):
        across = in_space((_STEP / 2, 0)) - in_space((-_STEP / 2, 0))
        down = in_space((0, _STEP / 2)) - in_space((0, -_STEP / 2))
        areas: Array = np.linalg.norm(np.cross(across, down), axis=1) / _STEP**2
    return areas.reshape(len(rows), len(columns))


def _fill_in(lattice: Array) -> None:
    """A pixel at the edge of a globe has neighbours in the lattice that are off it."""
    for line in (*lattice, *lattice.T):
        if len(known := np.flatnonzero(np.isfinite(line))):
            line[:] = np.interp(np.arange(len(line)), known, line[known])


class Ground:
    """Areas are in the raster's own unit squared, or in square metres if that is an angle."""

    def __init__(self, raster: Any) -> None:
        crs = raster.crs
        self._nominal: float = abs(raster.transform.determinant)
        self._lattice: Array | None = None
        self.unit = (
            "pixel" if raster.transform.is_identity else f"square {crs.units_factor[0] if crs else 'unit'}"
        )
        if not crs or raster.transform.is_identity:
            return
        self._rows, self._columns = (
            np.linspace(0.5, size - 0.5, min(size, _LATTICE_SIDE)) for size in raster.shape
        )
        lattice = _square_metres(raster, self._rows, self._columns)
        # A local grid, or another planet's, cannot be placed on the Earth.
        if not np.isfinite(lattice).any():
            return
        _fill_in(lattice)
        if crs.is_geographic:
            self._lattice, self.unit = lattice, "square metre"
        elif not np.allclose(lattice := lattice / crs.units_factor[1] ** 2, self._nominal, _TOLERANCE, 0):
            self._lattice = lattice

    def areas(self, window: Any) -> Array | float:
        """That of each pixel, or one for them all."""
        if self._lattice is None:
            return self._nominal
        rows, columns = (np.arange(*span) + 0.5 for span in window.toranges())
        places = np.interp(rows, self._rows, np.arange(len(self._rows)))
        first, last = int(places[0]), int(places[-1])
        lines = np.array(
            [np.interp(columns, self._columns, line) for line in self._lattice[first : last + 2]]
        )
        # Each row is a blend of the two lines around it.
        blends = np.maximum(0, 1 - abs((places - first)[:, None] - np.arange(len(lines))))
        areas: Array = np.einsum("rl,lc->rc", blends, lines)
        return areas
