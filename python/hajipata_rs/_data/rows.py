"""Turning the caller's data into views that the core reads in place.

An array, an image, a table or a `DataArray` becomes rows of features, with a mask or a value that marks the
gaps. Weights and other columns of numbers are read the same way, and paired with those rows.
"""

from __future__ import annotations

import math
import numbers
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import _core
from .._base.arguments import UNSET, Array, Axis, Data, choice, integer, real_array
from .._base.errors import DataError
from . import data_arrays, frames
from .array_bands import Conversion
from .batches import Batches
from .features import Features, Names
from .images import Image
from .kinds import is_dask, is_data_array, is_frame, is_series, refuse_dask, refuse_images
from .lists import find_lists


class Table(NamedTuple):
    rows: _core.Rows
    #: The shape of labels, weights and per-row results. For a `DataArray` it has their coordinates too.
    shape: tuple[int, ...]
    names: Names
    #: The columns of categories that a first fit has yet to count. Until then each is one blank feature.
    uncounted: tuple[str, ...] = ()


def read_rule(missing: Any) -> str:
    return choice("missing", missing, "raise", "skip", "use")


def missing_rule(keyword: Any, setting: Any = "raise", expects_gaps: bool = False) -> str:
    """What becomes of a row with a missing value. Every call settles that here, once.

    A call's own `keyword` overrides the model's `setting`. Where gaps are expected, as when `nodata` is
    given, the setting "raise" becomes "skip".
    """
    if keyword is not None:
        return read_rule(keyword)
    if setting == "raise":
        return "skip" if expects_gaps else "raise"
    return read_rule(setting)


class Reading(NamedTuple):
    """How to read an image or a table with gaps."""

    axis: Axis = -1
    nodata: Any = None
    missing: str = "raise"
    unlabeled: Any = UNSET
    #: Which categories of a column a first fit takes: those of its rows, or all that its type declares.
    #: With "none", such a column is an error.
    categories: Literal["none", "seen", "declared"] = "none"

    @classmethod
    def of(
        cls, axis: Axis, nodata: Any, missing: Any, unlabeled: Any = UNSET, setting: Any = "raise"
    ) -> Reading:
        """From the keywords of a call, and any `setting` for `missing` that its model has."""
        return cls(axis, nodata, missing_rule(missing, setting, nodata is not None), unlabeled)


def aligned(name: str, data: Data, shape: tuple[int, ...] | None, owner: str = "X") -> Data:
    """A `DataArray` in the order of the rows of this `shape`, with its fill values masked.

    Any other data is paired by position, and comes back as it is.
    """
    if not is_data_array(data):
        return data
    if isinstance(shape, data_arrays.Grid):
        data = data_arrays.align(name, data, shape, owner)
    return data_arrays.masked(name, data)


def in_row_order(name: str, data: Data, X: Data) -> Data:
    """`aligned` for the calls that take no images: the rows are the first dimension of `X`."""
    if not is_data_array(X):
        return data
    return aligned(name, data, data_arrays.Grid.of(X, X.dims[:1]))


def values_and_mask(name: str, data: Data) -> tuple[Array, Array | None]:
    if type(data) is np.ndarray:
        return real_array(name, data), None
    refuse_dask(name, data)
    if is_series(data):
        chunks = frames.numbers(name, data)
        return (chunks[0] if len(chunks) == 1 else np.concatenate(chunks)), None
    if is_data_array(data):
        data = data_arrays.masked(name, data)
    # NumPy would drop the masks of a list of masked rows.
    if isinstance(data, list | tuple) and any(
        issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, data))
    ):
        data = np.ma.array(data)
    if isinstance(data, np.ma.MaskedArray) and data.mask is not np.ma.nomask:
        return real_array(name, data.data), np.ma.getmaskarray(data)
    return real_array(name, data), None


def _nodata(value: Any) -> int | float | None:
    if value is None:
        return None
    if not isinstance(value, numbers.Real | np.bool_):
        raise TypeError(f"nodata must be a number, not {value!r}")
    if isinstance(value, numbers.Integral):
        return int(value)
    return None if math.isnan(value) else float(value)


def read_table(X: Data, expected: Features | None = None, reading: Reading | None = None) -> Table:
    """`X` as rows. Only with `reading` may it be an image."""
    if type(X) is Image:
        X, reading = X.values, (reading or Reading())._replace(axis=X.axis)
    if reading and isinstance(reading.axis, str):
        reading = reading._replace(axis=data_arrays.axis_number(X, reading.axis))
    nodata = _nodata(reading.nodata) if reading else None
    if expected and is_data_array(X) and X.ndim > 1:
        axis = data_arrays.axis_number(X, reading.axis if reading else -1)
        X, nodata = Conversion.between(X, axis, expected).apply(X, nodata)
        nodata = _nodata(nodata)
    rows: _core.Rows | None
    if is_frame(X):
        rows, names, uncounted = frames.read(
            X, expected, nodata, bool(reading and reading.categories != "none")
        )
    else:
        rows, names, uncounted = frames.read_lists(X, expected, nodata), None, ()
    if rows is not None:
        if reading and reading.axis not in (-1, 1):
            raise ValueError(f"the features of a table are its columns, so axis cannot be {reading.axis}")
        table = Table(rows, (rows.height,), names, uncounted)
    else:
        table = _read_array(X, reading, nodata)
    if expected and table.rows.width != expected.width:
        hint = (
            ". It was fitted on categories, so pass a table with the same columns"
            if expected.categories
            else ""
        )
        raise DataError(
            f"X has {table.rows.width} features, but {expected.owner} is expecting "
            f"{expected.width} features as input{hint}"
        )
    if reading and reading.missing != "raise":
        return table._replace(rows=table.rows.with_missing(reading.missing))
    return table


def _read_array(X: Data, reading: Reading | None, nodata: float | None) -> Table:
    is_gridded = is_data_array(X)
    if is_gridded and nodata is None and len(fills := data_arrays.fill_values("X", X, X.dtype)) == 1:
        # The core compares one value as it reads, which spares a mask as large as the image.
        values = real_array("X", X)
        mask = None
        nodata = _nodata(fills[0])
    else:
        values, mask = values_and_mask("X", X)
    if values.ndim < 2 and is_series(X):
        raise ValueError(
            "X must be rows by features, but it is one column. Reshape your data with X.to_frame() if it is "
            "one feature, or select a row as a table, such as frame.iloc[[0]]"
        )
    if values.ndim < 2:
        raise ValueError(
            f"X must be rows by features, but its shape is {values.shape}. Reshape your data with "
            "X.reshape(-1, 1) if it is one feature, or X.reshape(1, -1) if it is one row"
        )
    if reading is None:
        refuse_images(values)
    if reading and reading.axis != -1:
        axis = integer("axis", reading.axis, -values.ndim, values.ndim - 1)
        values = np.moveaxis(values, axis, -1)
        mask = None if mask is None else np.moveaxis(mask, axis, -1)
    if values.shape[-1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={values.shape}) while a minimum of 1 is required.")
    shape = values.shape[:-1]
    if is_gridded:
        shape = data_arrays.Grid.of_rows(X, data_arrays.axis_number(X, reading.axis if reading else -1))
    return Table(_core.Rows(values, mask, nodata), shape, None)


def read_rows(X: Data, expected: Features | None = None, missing: str = "raise") -> _core.Rows:
    """`X` as n × d rows, for labels or a sum. Each row needs a result, so none can be skipped."""
    if missing != "raise" and read_rule(missing) == "use":
        return read_rows(X, expected).with_missing(missing)
    # The commonest input takes the shortest way: a call on one row is mostly this function.
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.char in "dflH":
        width = X.shape[1]
        is_right_width = width == expected.width if expected else width > 0
        if is_right_width:
            return _core.Rows(X)
    return read_table(X, expected).rows


def read_for_numbers(
    X: Data, expected: Features, nodata: Any, missing: Any, setting: Any = "raise"
) -> _core.Rows:
    """`X` for a call that answers each row with numbers, which are NaN for a row that is skipped."""
    is_image = type(X) is Image and np.ndim(X.values) > 2
    rule = missing_rule(missing, setting, expects_gaps=is_image or nodata is not None)
    if rule == "raise" and nodata is None:
        return read_rows(X, expected)
    return read_table(X, expected, Reading(-1, nodata, rule)).rows


def column_values(name: str, data: Data, shape: tuple[int, ...] | None) -> tuple[Array, Array | None]:
    """One number for each row, and their mask: for the rows of this `shape`, if it is given."""
    if is_frame(data):
        data = frames.only_column(name, data)
    values, mask = values_and_mask(name, aligned(name, data, shape))
    if shape is None:
        if values.ndim > 2 or values.shape[1:] not in ((), (1,)):
            raise ValueError(f"{name} must have shape (n,) or (n, 1), not {values.shape}")
    elif values.ndim == 0 and mask is None:
        values = np.broadcast_to(values, shape)
    elif values.shape != shape:
        raise ValueError(f"{name} has shape {values.shape}, but the rows have shape {shape}")
    return values, mask


def read_column(name: str, data: Data, shape: tuple[int, ...] | None = None) -> _core.Rows:
    values, mask = column_values(name, data, shape)
    return _core.Rows(values, mask, None, name)


def read_weights(sample_weight: Data, shape: tuple[int, ...]) -> _core.Rows | None:
    return None if sample_weight is None else read_column("sample_weight", sample_weight, shape)


def as_points(X: Data) -> Data:
    """`X` as something with `ndim`, unless it is a table or a column of lists."""
    if lists := find_lists("X", X):
        return lists
    if is_dask(X) and hasattr(type(X), "to_frame"):
        return X.to_frame(0)
    if (
        isinstance(X, np.ndarray | Image | Batches)
        or is_dask(X)
        or is_frame(X)
        or (is_data_array(X) and X.ndim > 1)
    ):
        return X
    values, mask = values_and_mask("X", X)
    return values if mask is None else np.ma.array(values, mask=mask)
