"""xarray's `DataArray`: its fill values, pairing its pixels by coordinates, and results that keep those.

Only the array's own methods are called, so xarray is never imported here.
"""

from __future__ import annotations

import functools
import math
import operator
import re
from typing import Any, Self

import numpy as np

from .._base.arguments import Array, Axis, Data, integer
from .kinds import is_dask, is_data_array

#: Coordinates agree within this part of a pixel, which allows for those that were stored as float32.
_TOLERANCE = 0.1
#: The attributes that say where the pixels lie. The others describe the values, and do not fit a result.
_GEOREFERENCING = ("crs", "grid_mapping", "transform")
_FILL_ATTRIBUTES = ("_FillValue", "missing_value", "fill_value", "nodata", "nodatavals")


def _indexes(array: Data) -> dict[Any, Any]:
    """A pandas index for each dimension that has an index of any kind."""
    return {
        dim: type(array.variable)(dim, array[dim].values).to_index()
        for dim in array.dims
        if dim in array.xindexes
    }


class Grid(tuple[int, ...]):
    """The shape of a `DataArray`'s rows, which also knows their dimensions and coordinates."""

    dims: tuple[Any, ...]
    #: The pandas index of each dimension that has one.
    indexes: dict[Any, Any]
    #: The other coordinates that vary over the rows, such as the latitudes of a swath.
    others: dict[Any, Any]

    @classmethod
    def of(cls, array: Data, dims: tuple[Any, ...]) -> Self:
        grid = cls(array.sizes[dim] for dim in dims)
        grid.dims = dims
        grid.indexes = {dim: index for dim, index in _indexes(array).items() if dim in dims}
        grid.others = {
            name: coordinate.variable
            for name, coordinate in array.coords.items()
            if name not in array.xindexes and coordinate.dims and set(coordinate.dims) <= set(dims)
        }
        return grid

    @classmethod
    def of_rows(cls, array: Data, axis: int) -> Self:
        """That of all dimensions but the features'."""
        return cls.of(array, tuple(dim for dim in array.dims if dim != array.dims[axis]))


def axis_number(X: Data, axis: Axis) -> int:
    """`axis` as a position. A `DataArray` may give it by name."""
    if not is_data_array(X):
        if isinstance(axis, str):
            raise ValueError(f"axis is {axis!r}, but only an xarray DataArray has names for its dimensions")
        return axis
    if not isinstance(axis, str):
        return integer("axis", axis, -max(X.ndim, 1), max(X.ndim, 1) - 1)
    if axis not in X.dims:
        raise ValueError(f"axis is {axis!r}, but the dimensions of X are {X.dims}")
    return int(X.get_axis_num(axis))


def like(array: Data, axis: int, values: Data, dimension: str | None, labels: Any) -> Data:
    """`values` for the pixels of `array`, with their coordinates.

    If there are several for each pixel, they lie on `axis`, with any `labels`, in a `dimension` of their own
    or else in that of the features.
    """
    features = array.dims[axis]
    attributes = {name: array.attrs[name] for name in _GEOREFERENCING if name in array.attrs}
    coords = array.drop_vars([name for name, each in array.coords.items() if features in each.dims]).coords
    dims = [dim for dim in array.dims if dim != features]
    name = features if dimension is None or dimension in dims or dimension in coords else dimension
    if values.ndim == array.ndim:
        dims.insert(axis % array.ndim, name)
    result = type(array)(values, coords, dims, attrs=attributes)
    if name in dims and labels is not None:
        result = result.assign_coords({name: np.asarray(labels)})
    result.encoding = _georeferencing_in_encoding(array)
    return result


def _georeferencing_in_encoding(array: Data) -> dict[str, Any]:
    return {name: array.encoding[name] for name in _GEOREFERENCING if name in array.encoding}


def refilled(array: Data, values: Data) -> Data:
    """`array` with other `values` of the same meaning, in which only NaN is missing."""
    result = array.copy(deep=False, data=values)
    result.attrs = {name: value for name, value in array.attrs.items() if name not in _FILL_ATTRIBUTES}
    result.encoding = _georeferencing_in_encoding(array)
    return result


def declares_fills(array: Data) -> bool:
    """Whether `array` says which values are missing, or has had those turned into NaN."""
    return any(
        each.get(name) is not None for each in (array.attrs, array.encoding) for name in _FILL_ATTRIBUTES
    )


def fill_values(name: str, array: Data, dtype: np.dtype[Any]) -> list[Any]:
    """The values that the attributes of `array` mark as missing."""
    fills: list[Any] = []
    # Once xarray has masked the values, only CF's own attributes can still be meant for them.
    for attribute in _FILL_ATTRIBUTES[: 2 if "_FillValue" in array.encoding else None]:
        for fill in np.ravel(array.attrs.get(attribute)).tolist():
            if dtype.kind in "fiub" and isinstance(fill, str | bytes):
                try:
                    fill = float(fill)
                except ValueError:
                    raise ValueError(f"the {attribute} of {name} must be a number, not {fill!r}") from None
            if fill is not None and fill not in fills:
                fills.append(fill)
    return fills


def _is_fill(values: Array, fill: Any) -> Array:
    if isinstance(fill, float) and math.isnan(fill):
        return np.asarray(values != values)
    if values.dtype.kind == "f":
        # An attribute often has more digits than the values that were filled with it.
        with np.errstate(over="ignore"):
            fill = values.dtype.type(fill)
    return np.asarray(values == fill)


def without_fills(values: Array, fills: list[Any]) -> Array:
    mask = functools.reduce(operator.or_, (_is_fill(values, fill) for fill in fills), np.False_)
    return np.ma.array(values, mask=mask) if mask.any() else values


def masked(name: str, array: Data) -> Array:
    """The values of `array`, masked where they are fill values."""
    values = np.asarray(array)
    return without_fills(values, fill_values(name, array, values.dtype))


def lazy_values(name: str, array: Data) -> Data:
    """The Dask array of a chunked `DataArray`, masked block by block. Anything else comes back as it is."""
    if not is_data_array(array) or array.chunks is None or not is_dask(array.data):
        return array
    fills = fill_values(name, array, array.dtype)
    return array.data.map_blocks(without_fills, fills, meta=array.data._meta) if fills else array.data


def align(name: str, array: Data, grid: Grid, owner: str) -> Data:
    """`array` with its dimensions and its coordinates in the order of `grid`, which is that of `owner`."""
    if array.ndim == 0:
        return array
    array = _with_dims(name, array, grid, owner)
    indexes = _indexes(array)
    for dim, wanted in grid.indexes.items():
        if dim not in indexes or wanted.equals(indexes[dim]):
            continue
        positions = _positions(wanted, indexes[dim])
        if positions is None:
            raise ValueError(_differing(name, owner, dim))
        array = array.isel({dim: positions})
    for coordinate, wanted in grid.others.items():
        if coordinate in array.coords and not _agree(wanted, array.coords[coordinate].variable):
            raise ValueError(_differing(name, owner, coordinate))
    return array


def _differing(name: str, owner: str, coordinate: Any) -> str:
    return (
        f"{name} and {owner} have different {coordinate!r} coordinates: put them on one grid, or pass "
        f"{name}.values to pair them by position"
    )


def _are_default(dims: tuple[Any, ...]) -> bool:
    return all(re.fullmatch(r"dim_\d+", str(dim)) for dim in dims)


def without_lone_band(array: Data, dims: tuple[Any, ...]) -> Data:
    """`array` without the dimensions of length 1 that it has beyond `dims`, such as a label file's band."""
    if array.ndim <= len(dims):
        return array
    return array.squeeze([dim for dim in array.dims if dim not in dims and array.sizes[dim] == 1])


def _with_dims(name: str, array: Data, grid: Grid, owner: str) -> Data:
    array = without_lone_band(array, grid.dims)
    if set(array.dims) == set(grid.dims):
        return array.transpose(*grid.dims)
    # Names that differ do no harm if they were never chosen, or if the rows can only lie in one order.
    are_unnamed = _are_default(array.dims) or _are_default(grid.dims)
    has_one_order = len(grid) == 1 and not (array.xindexes and grid.indexes)
    if array.ndim == len(grid) and (are_unnamed or has_one_order):
        new_names = dict(zip(array.dims, grid.dims, strict=True))
        coords = {new_names[dim]: index.values for dim, index in _indexes(array).items()}
        return type(array)(array.data, dims=grid.dims, coords=coords, attrs=array.attrs)
    raise ValueError(
        f"{name} has the dimensions {array.dims}, but the rows of {owner} have {grid.dims}: rename them, or "
        f"pass {name}.values to pair them by position"
    )


def _positions(wanted: Any, given: Any) -> Array | None:
    """Where each of the `wanted` coordinates is among those `given`, if the two hold the same ones."""
    if len(wanted) != len(given) or not wanted.is_unique or not given.is_unique:
        return None
    positions: Array = given.get_indexer(wanted)
    if (positions >= 0).all():
        return positions
    if wanted.dtype.kind not in "fiu" or given.dtype.kind not in "fiu":
        return None
    ours, theirs = np.asarray(wanted, float), np.asarray(given, float)
    positions[ours.argsort()] = theirs.argsort()
    pixel = np.diff(np.sort(ours)).min() if len(ours) > 1 else 1e-6 * abs(ours[0])
    return positions if (abs(theirs[positions] - ours) < _TOLERANCE * pixel).all() else None


def _agree(wanted: Any, given: Any) -> bool:
    if given.dims == ():
        return True
    if dict(wanted.sizes) != dict(given.sizes):
        return False
    given = given.transpose(*wanted.dims)
    if wanted.dtype.kind == given.dtype.kind == "f":
        # One of the two may have been rounded to float32.
        return bool(wanted.astype(np.float32).equals(given.astype(np.float32)))
    return bool(wanted.equals(given))
