"""Reading the labels of rows, and finding their classes.

The core sees only the bytes of the labels, and finds the first row of each distinct value. Only those few
rows are checked and sorted here, so no Python object is made for each row.
"""

from __future__ import annotations

import numbers
import warnings
from typing import Any, NoReturn, TypeAlias

import numpy as np

from .. import _core
from .._base.arguments import UNSET, Array, Data
from .._base.errors import DataConversionWarning, DataError, Row, compatible, require
from . import frames
from .classes import is_absent, matches
from .frame_labels import label_keys, labels_at
from .kinds import is_frame, is_series, library, refuse_dask
from .lists import refuse_lists
from .rows import aligned, column_values

#: The first row of each distinct item, the labels at those of them that have one, and which those are.
#: The last is None if all have one.
_Distinct: TypeAlias = tuple[Array, Array, Array | None]


class Labels:
    """The labels of some rows, read where they lie. A masked label is always unlabelled."""

    def __init__(
        self, name: str, y: Data, unlabeled: Any = UNSET, shape: tuple[int, ...] | None = None
    ) -> None:
        """With `shape`, that of the rows, the labels must have it."""
        refuse_dask(name, y)
        if is_frame(y):
            y = frames.only_column(name, y)
            _warn_of_column(name, shape)
        elif library(y) == "pandas" and hasattr(y, "isna") and not is_series(y):
            # NumPy would make floats of a bare array of integers with nulls.
            y = require("pandas", "frames").Series(y, copy=False)
        # The core finds the first row of each distinct item. Only those rows are looked at here.
        if is_series(y):
            rows, values, is_present = self._read_series(name, y, unlabeled, shape)
        else:
            rows, values, is_present = self._read_array(name, y, shape)
        if (
            unlabeled is UNSET
            and len(self.shape) > 1
            and values.dtype.kind != "b"
            and matches(values, 0).any()
        ):
            raise ValueError(
                f"{name} is a raster that holds 0, which usually means unlabelled: pass unlabeled=0 to "
                "leave those pixels out, or unlabeled=None to make 0 a class"
            )
        if len(rows) > _core.MAX_CLASSES:
            _refuse_too_many(name, values, rows if is_present is None else rows[is_present])
        if is_present is None and (unlabeled is UNSET or unlabeled is None):
            #: `classes` is sorted. `_positions` places the core's distinct items in it, or past its end.
            self.classes, self._positions = _sorted_classes(name, values, rows)
            self._has_unlabelled = False
            return
        items = np.arange(len(rows)) if is_present is None else np.flatnonzero(is_present)
        is_label = ~matches(values, unlabeled)
        items = items[is_label]
        self.classes, positions = _sorted_classes(name, values[is_label], rows[items])
        self._positions = np.full(len(rows), len(self.classes))
        self._positions[items] = positions
        self._has_unlabelled = len(items) < len(rows)

    def _read_series(self, name: str, y: Data, unlabeled: Any, shape: tuple[int, ...] | None) -> _Distinct:
        refuse_lists(name, y, "label")
        self._set_shape(name, (len(y),), shape)
        self.core = _core.Labels([_plain_keys(chunk) for chunk in label_keys(y)])
        rows = self.core.first_rows()
        values, is_null = labels_at(y, rows)
        if is_null.any() and (unlabeled is None or not is_absent(unlabeled)):
            raise _missing_label(name, rows[is_null].min())
        return rows, values, ~is_null if is_null.any() else None

    def _read_array(self, name: str, y: Data, shape: tuple[int, ...] | None) -> _Distinct:
        array, mask = _as_array(name, aligned(name, y, shape))
        if array.ndim == 2 and array.shape[1] == 1 and (shape is None or len(shape) == 1):
            array = array[:, 0]
            mask = None if mask is None else mask[:, 0]
            _warn_of_column(name, shape, stacklevel=5)
        self._set_shape(name, array.shape, shape)
        self.core = _core.Labels([_plain_keys(array) if mask is None else _masked_keys(name, array, mask)])
        rows = self.core.first_rows()
        if mask is None:
            return rows, _values_at(array, rows), None
        is_present = ~mask.flat[rows]
        return rows, _values_at(array, rows[is_present]), is_present

    def _set_shape(self, name: str, shape: tuple[int, ...], expected: tuple[int, ...] | None) -> None:
        self.shape = shape
        if expected is None or shape == expected:
            return
        if len(expected) == len(shape) == 1:
            advice = (
                ": X must have a row for each label, so pass X.T if its rows are the features"
                if shape[0] > expected[0]
                else ""
            )
            raise ValueError(f"{name} has {shape[0]} labels, but X has {expected[0]} rows{advice}")
        raise ValueError(f"{name} has shape {shape}, but it must have shape {expected}: one label a row")

    def number(self, positions: Array, unlabeled: int = _core.NO_CLASS) -> _core.Labels:
        """Give each of `classes` the number in `positions`, and return the core's view."""
        numbers = [*positions.tolist(), unlabeled]
        self.core.assign([numbers[position] for position in self._positions.tolist()])
        return self.core

    def have_weight(self, sample_weight: Data) -> Array:
        """For each of `classes`, whether any of its rows has a weight other than 0."""
        count = len(self.classes)
        if sample_weight is None:
            return np.ones(count, bool)
        weights, _ = column_values("sample_weight", sample_weight, self.shape)
        numbers = self.number(np.arange(count), count).numbers()
        return np.bincount(numbers[weights.ravel() != 0], minlength=count)[:count] > 0

    def labelled_weights(self, sample_weight: Data) -> Data:
        """The weights of rows in one dimension, with 0 where there is no label. Call `number` first."""
        if not self._has_unlabelled:
            return sample_weight
        is_labelled = self.core.numbers() != _core.NO_CLASS
        if sample_weight is None:
            return is_labelled
        weights, mask = column_values("sample_weight", sample_weight, self.shape)
        weights = np.where(is_labelled, weights, 0)
        return weights if mask is None else np.ma.array(weights, mask=mask & is_labelled)


def _sorted_classes(name: str, values: Array, rows: Array) -> tuple[Array, Array]:
    """The classes among labels whose bytes differ, and the position of each label in those."""
    if values.dtype.kind in "iuSU":
        # Distinct bytes are distinct labels here, so sorting is enough.
        order = values.argsort()
        return values[order], order.argsort()
    check_labels(name, values, rows)
    return np.unique(values, return_inverse=True)


def _missing_label(name: str, row: Any) -> DataError:
    return DataError(f"{name} has a missing label (NaN or None) at ", Row(int(row)))


def _refuse_too_many(name: str, values: Array, rows: Array) -> NoReturn:
    check_labels(name, values[:1000], rows[:1000])
    raise ValueError(f"{name} has more than {_core.MAX_CLASSES} classes")


def _values_at(array: Array, rows: Array) -> Array:
    return array.flat[rows] if array.dtype.kind != "T" else array.ravel()[rows]


def _masked_keys(name: str, array: Array, mask: Array) -> Array:
    """A number for each distinct label, and one more for all masked rows, whatever lies under the mask."""
    labels = array[~mask]
    unmasked = _core.Labels([_plain_keys(labels)])
    firsts = unmasked.first_rows()
    if len(firsts) > _core.MAX_CLASSES:
        _refuse_too_many(name, labels[firsts], np.flatnonzero(~mask)[firsts])
    unmasked.assign(range(len(firsts)))
    keys = np.full(array.shape, len(firsts), np.min_scalar_type(len(firsts)))
    keys[~mask] = unmasked.numbers()
    return keys


def _warn_of_column(name: str, shape: tuple[int, ...] | None, stacklevel: int = 4) -> None:
    if shape is None:  # Then any shape is as good as another.
        return
    message = f"A column-vector y was passed when a 1d array was expected: {name} was flattened"
    warnings.warn(compatible(DataConversionWarning, message), stacklevel=stacklevel)


def _split_mask(y: Data) -> tuple[Data, Array | None]:
    """The labels without their mask, and the mask if it hides any."""
    if isinstance(y, np.ma.MaskedArray):
        return y.data, np.ma.getmaskarray(y) if np.ma.is_masked(y) else None
    # NumPy would drop the masks of a list of masked rows, and make a label of `np.ma.masked`.
    if isinstance(y, list | tuple) and any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, y))):
        stand_in = next((item for item in y if item is not np.ma.masked), 0)
        labels = [stand_in if item is np.ma.masked else item for item in y]
        mask = np.array([np.ma.getmaskarray(item) for item in y])
        return labels, mask if mask.any() else None
    return y, None


def _as_array(name: str, y: Data) -> tuple[Array, Array | None]:
    if y is None:
        raise ValueError("this call requires y to be passed, but the target y is None")
    y, mask = (y, None) if type(y) is np.ndarray else _split_mask(y)
    array = np.asarray(y)
    if isinstance(y, list | tuple) and array.dtype.kind in "fSU":
        # NumPy turns mixed lists into text, and huge integers into floats, without a word.
        objects = np.asarray(y, object)
        kinds = {_kind(each) for each in set(map(type, objects.flat))}
        if kinds == {"integer"} or (array.dtype.kind != "f" and len(kinds) > 1):
            array = objects
    if array.ndim == 0 or array.dtype.kind in "cV":
        raise ValueError(f"Unknown label type: {name} must be an array of integers, booleans or text")
    return array, mask


def _kind(label_type: type) -> str:
    if issubclass(label_type, numbers.Integral | np.bool_):
        return "integer"
    return "text" if issubclass(label_type, str) else label_type.__name__


def _plain_keys(keys: Array) -> Array:
    # The bytes of objects are addresses, and those of long doubles include padding.
    if keys.dtype.kind in "OT" or (keys.dtype.kind == "f" and keys.itemsize > 8):
        return _core.number_objects(np.require(keys, object, ["C", "A"]))
    return keys


def _suspects(values: Array) -> Array:
    """The positions of the labels that must be looked at one by one."""
    kind = values.dtype.kind
    if kind in "OT":
        return np.arange(len(values))
    if kind not in "fmM":
        return np.arange(0)
    is_wrong = ~np.isfinite(values)
    if kind == "f":
        is_wrong |= values != np.trunc(values)
    return np.flatnonzero(is_wrong)[:1]


def check_labels(name: str, values: Array, rows: Array) -> None:
    """Refuse labels that are absent, continuous, or of types that cannot be sorted together."""
    suspects = _suspects(values)
    for label, row in zip(values[suspects], rows[suspects], strict=True):
        if is_absent(label):
            raise _missing_label(name, row)
        if (
            isinstance(label, numbers.Real)
            and not isinstance(label, numbers.Integral)
            and not float(label).is_integer()
        ):
            raise DataError(
                f"Unknown label type: {name} is continuous ({label} at ",
                Row(int(row)),
                "), not a set of classes",
                label=label,
            )
    if values.dtype.kind == "O":
        try:
            np.sort(values)
        except TypeError as cause:
            raise ValueError(
                f"Unknown label type: {name} mixes labels that cannot be sorted: {cause}"
            ) from None
