"""Reading `groups`: which rows belong together, and must stay in one fold."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.arguments import Data
from . import frames
from .classes import is_absent
from .kinds import is_frame, refuse_dask
from .lists import refuse_lists
from .rows import aligned


def read_groups(groups: Data, shape: tuple[int, ...]) -> NDArray[np.uint32] | None:
    """The number of each row's group. A row without one (masked, NaN or None) is on its own."""
    if groups is None:
        return None
    refuse_dask("groups", groups)
    if is_frame(groups):
        groups = frames.only_column("groups", groups)
    refuse_lists("groups", groups, "group")
    groups = aligned("groups", groups, shape)
    values = np.asarray(groups, object if isinstance(groups, list | tuple) else None)
    if values.shape != shape:
        raise ValueError(f"groups has shape {values.shape}, but the rows have shape {shape}")
    values = values.ravel()
    keys = _core.number_objects(values.astype(object)) if values.dtype.kind in "OT" else values
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    is_alone = np.array([is_absent(group) for group in values[firsts]], bool)[numbers]
    if isinstance(groups, np.ma.MaskedArray):
        is_alone |= np.ma.getmaskarray(groups).ravel()
    return np.where(is_alone, _core.NO_CLASS, numbers).astype(np.uint32)
