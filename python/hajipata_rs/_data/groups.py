"""Reading `groups`: which rows belong together, and must stay in one fold."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.arguments import Array, Data
from . import frames
from .classes import is_absent
from .kinds import is_frame, refuse_dask
from .lists import refuse_lists
from .rows import aligned


def read_groups(groups: Data, shape: tuple[int, ...]) -> NDArray[np.uint32] | None:
    """The number of each row's group. A row without one (masked, NaN or None) is on its own."""
    return None if groups is None else number_groups(group_values(groups, shape))


def group_values(groups: Data, shape: tuple[int, ...]) -> Array:
    """One value for each row, with any mask."""
    refuse_dask("groups", groups)
    if is_frame(groups):
        groups = frames.only_column("groups", groups)
    refuse_lists("groups", groups, "group")
    groups = aligned("groups", groups, shape)
    values = np.asarray(groups, object if isinstance(groups, list | tuple) else None)
    if values.shape != shape:
        raise ValueError(f"groups has shape {values.shape}, but the rows have shape {shape}")
    is_masked = isinstance(groups, np.ma.MaskedArray)
    return (np.ma.array(values, mask=np.ma.getmask(groups)) if is_masked else values).ravel()


def number_groups(groups: Array) -> NDArray[np.uint32]:
    values = np.asarray(groups)
    keys = _core.number_objects(values.astype(object)) if values.dtype.kind in "OT" else values
    order = keys.argsort()
    keys = keys[order]
    is_first = np.r_[True, keys[1:] != keys[:-1]][: len(keys)]
    del keys
    numbers = np.empty(len(values), np.uint32)
    numbers[order] = is_first.cumsum(dtype=np.uint32)
    # NaN and NaT differ from themselves, so they are on their own already.
    if values.dtype.kind in "OT":
        is_alone = np.fromiter(map(is_absent, values[order[is_first]]), bool)
        numbers[is_alone[numbers - 1]] = _core.NO_CLASS
    if isinstance(groups, np.ma.MaskedArray):
        numbers[np.ma.getmaskarray(groups)] = _core.NO_CLASS
    return numbers
