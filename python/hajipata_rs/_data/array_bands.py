"""The bands of a `DataArray`: their record, and bringing a later array to the bands of a model.

The attributes are read as rioxarray writes them.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from .._base.arguments import Array, Data
from .bands import Band, convert_units
from .data_arrays import declares_fills, fill_values, refilled, without_fills
from .features import Features, checked

_UNITS = {"scale": ("scales", "scale_factor", 1.0), "offset": ("offsets", "add_offset", 0.0)}


def _labels(array: Data, axis: int) -> list[Any]:
    dim = array.dims[axis]
    return array[dim].values.tolist() if dim in array.coords and array[dim].dtype.kind in "iufUOT" else []


def _for_each_band(array: Data, axis: int, attribute: str) -> list[Any] | None:
    """An attribute with a value for each band of a file. It stays as it was when bands are picked."""
    values, labels = array.attrs.get(attribute), _labels(array, axis)
    if np.ndim(values) != 1:
        return None
    names = array.attrs.get("long_name")
    keys = [range(1, len(values) + 1), names if np.shape(names) == np.shape(values) else ()]
    for by_key in (dict(zip(each, values, strict=False)) for each in keys):
        if labels and len(set(labels)) == len(labels) and by_key.keys() >= set(labels):
            return [by_key[label] for label in labels]
    if len(values) == array.shape[axis]:
        return list(values)
    if attribute != "long_name" and len(set(values)) > 1:
        raise ValueError(f"X has {len(values)} {attribute} for {array.shape[axis]} bands: give one for each")
    return None if attribute == "long_name" else [values[0]] * array.shape[axis]


def _bands_of(array: Data, axis: int) -> list[Band]:
    width, labels = array.shape[axis], _labels(array, axis)
    are_distinct = len(set(labels)) == width
    are_numbers = all(isinstance(label, int) for label in labels)
    numbers = labels if are_distinct and are_numbers and labels != list(range(width)) else range(1, width + 1)
    names = _for_each_band(array, axis, "long_name") or [None] * width
    if are_distinct and not are_numbers:
        names = [f"{label:g}" if isinstance(label, float) else label for label in labels]
    scales, offsets = (
        _for_each_band(array, axis, several) or [np.ravel(array.attrs.get(one, default))[0]] * width
        for several, one, default in _UNITS.values()
    )
    fills = [fill for fill in fill_values("X", array, array.dtype) if isinstance(fill, int | float)]
    nodata = next(filter(math.isfinite, fills), None)
    return [
        Band(number, str(name) if name else None, float(scale), float(offset), nodata=nodata)
        for number, name, scale, offset in zip(numbers, names, scales, offsets, strict=True)
    ]


def record_of(array: Data, axis: int, owner: str) -> Features:
    """What a model that is fitted to `array` remembers. A table that says nothing of its columns has none."""
    bands = [band._replace(feature=feature) for feature, band in enumerate(_bands_of(array, axis))]
    if array.ndim == 2 and all(band == Band(j + 1, feature=j) for j, band in enumerate(bands)):
        return Features(len(bands), owner=owner)
    names = tuple(band.name for band in bands if band.name)
    are_named = len(set(names)) == len(bands)
    return checked(Features(len(bands), names if are_named else None, tuple(bands), owner), len(bands))


class Conversion(NamedTuple):
    """How an array becomes one with the bands of a model, in the units of its training scene."""

    axis: int
    #: For each feature, the position of its band, and what turns that band's values into the feature's.
    positions: list[int]
    gains: Array
    shifts: Array
    #: By feature, the values that together mark a pixel as missing, though the array does not declare them.
    border: dict[int, float]

    @classmethod
    def between(cls, array: Data, axis: int, trained: Features) -> Conversion:
        later = _bands_of(array, axis)
        positions = {band.number: position for position, band in enumerate(later)}
        known = trained.bands
        if not known and trained.names and all(band.name for band in later):
            known = tuple(Band(j + 1, name, feature=j) for j, name in enumerate(trained.names))
        if not known:
            return cls(axis, list(range(len(later))), np.ones(len(later)), np.zeros(len(later)), {})
        # Bands without names are still told apart by their numbers.
        if all(band.number in positions for band in known) and len(later) == len(known):
            later = [later[positions[band.number]] for band in known]
        matched = trained._replace(bands=known).match(Features(len(later), None, tuple(later), "X"))
        units = [(1.0, 0.0)] * trained.width
        if trained.bands:
            # xarray moves the scale to the encoding once it has applied it. It is then not lost.
            is_decoded = any(name in array.encoding for names in _UNITS.values() for name in names[:2])
            units = convert_units(trained.used_bands, matched.used_bands, "X", is_decoded)
        border = {} if declares_fills(array) else trained.fill_values(matched)
        gains, shifts = np.transpose(units)
        return cls(axis, [positions[band.number] for band in matched.bands], gains, shifts, border)

    @property
    def _changes_units(self) -> bool:
        return bool((self.gains != 1).any() or self.shifts.any())

    def _along_bands(self, values: Array, array: Data) -> Array:
        return np.expand_dims(values, [side for side in range(array.ndim) if side != self.axis % array.ndim])

    def apply(self, array: Data, nodata: Any) -> tuple[Data, Any]:
        """The array, lazy if it was, and its `nodata`. Where values must change, missing ones become NaN."""
        if self.positions != list(range(array.shape[self.axis])):
            array = array.isel({array.dims[self.axis]: self.positions})
        border = self.border if nodata is None else {}
        # Most scenes have no such border, and need no copy.
        if border and not array.chunks and not self._in_border(np.asarray(array), border).any():
            border = {}
        if not self._changes_units and not border:
            return array, nodata
        values, fills = (
            array.data,
            fill_values("X", array, array.dtype) + ([] if nodata is None else [nodata]),
        )
        dtype = np.float32 if array.dtype == np.float32 else np.float64
        options = {"fills": fills, "border": border, "to": dtype}
        if array.chunks:
            values = values.rechunk({self.axis % array.ndim: -1})
            values = values.map_blocks(self._converted, **options, dtype=dtype, meta=np.empty(0, dtype))
        else:
            values = self._converted(np.asarray(values), fills, border, dtype)
        return refilled(array, values), nodata if nodata is None else math.nan

    def _in_border(self, stored: Array, border: dict[int, float]) -> Array:
        are_filled = [stored.take([j], self.axis) == value for j, value in border.items()]
        return np.asarray(np.logical_and.reduce(are_filled))

    def _converted(self, stored: Array, fills: list[Any], border: dict[int, float], to: Any) -> Array:
        values = stored.astype(to)
        values *= self._along_bands(self.gains, values)
        values += self._along_bands(self.shifts, values)
        is_missing = np.ma.getmask(without_fills(stored, fills))
        if border:
            is_missing = is_missing | self._in_border(stored, border)
        np.copyto(values, np.nan, where=is_missing)
        return values

    def undo(self, values: Data) -> Data:
        """The `values` of the features in the order and the units of the array."""
        if self._changes_units:
            shifts, gains = (self._along_bands(each, values) for each in (self.shifts, self.gains))
            values = ((values - shifts) / gains).astype(values.dtype)
        order = np.argsort(self.positions)
        return values if (order == np.arange(len(order))).all() else np.take(values, order, self.axis)
