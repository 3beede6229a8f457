"""Checks of settings and other small arguments.

Each returns the value in a plain form, or raises an error that names the argument.
"""

from __future__ import annotations

import enum
import math
import numbers
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

#: An array, a table, a Dask collection, or anything that NumPy turns into an array.
Data: TypeAlias = Any
Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
#: Where the features of an image lie. A `DataArray` also knows its dimensions by name.
Axis: TypeAlias = int | str


class Unset(enum.Enum):
    """The default of an argument for which `None` means something."""

    UNSET = "unset"

    def __repr__(self) -> str:
        return "..."


UNSET = Unset.UNSET
#: The built-in types come first, because a test against the abstract one is slow.
_REAL = int | float | numbers.Real


def number(name: str, value: Any, low: float = 0.0, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, _REAL):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not low <= float(value) <= high:
        bounds = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be {bounds}, not {value!r}")
    return float(value)


def integer(name: str, value: Any, low: int, high: int = 2**62) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        kind = ValueError if isinstance(value, str | float) else TypeError
        raise kind(f"{name} must be a whole number, not {value!r}")
    if not low <= int(value) <= high:
        bound = f"at least {low}" if int(value) < low else f"at most {high}"
        raise ValueError(f"{name} must be {bound}, not {value!r}")
    return int(value)


def choice(name: str, value: Any, *options: str) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be {' or '.join(map(repr, options))}, not {value!r}")
    return value


def amount(name: str, value: Any) -> float | str | None:
    """An amount of pooling or shrinkage."""
    if value is None:
        return None
    if isinstance(value, str):
        if value != "auto":
            raise ValueError(f"{name} must be a number from 0 to 1, 'auto' or None, not {value!r}")
        return value
    return number(name, value, 0, 1)


def seed_from(random_state: Any) -> int:
    """A whole number is the seed. One is drawn from a NumPy generator, or for `None` from the system."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**62))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return integer("random_state", random_state, 0, 2**64 - 1)


def is_mapping(value: Any) -> bool:
    """A pandas Series, such as `y.value_counts(normalize=True)`, is one too."""
    return isinstance(value, Mapping) or (hasattr(value, "to_dict") and getattr(value, "ndim", 0) == 1)


def real_array(name: str, value: Any) -> Array:
    """`value` as an array of a dtype that the core reads, without a copy if it already is one."""
    if type(value) is not np.ndarray and type(value).__module__.startswith(("scipy.sparse", "sparse")):
        raise TypeError(f"{name} is sparse, but dense data is required: convert it with .toarray()")
    try:
        array = np.asarray(value)
    except ValueError as cause:
        raise ValueError(f"{name} is not a regular array of numbers: {cause}") from None
    kind = array.dtype.kind
    if kind in "fiub" and array.itemsize <= 8:
        return array
    types = set(map(type, array.flat)) if kind == "O" else set()
    if kind == "c" or any(issubclass(each, complex | np.complexfloating) for each in types):
        raise ValueError(f"Complex data not supported: {name} must hold real numbers")
    if kind in "SUT" or any(issubclass(each, str | bytes) for each in types):
        raise TypeError(f"{name} holds text (strings), but it must hold numbers")
    if kind not in "fO":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    try:
        with np.errstate(over="ignore"):
            return array.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{name} has a number that is too large for float64") from None
    except TypeError as cause:
        raise TypeError(f"{name} must hold numbers: {cause}") from None


def parameter(name: str, value: Any, dimensions: int) -> Floats:
    """A model-sized array of float64."""
    if type(value) is not np.ndarray and np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries")
    array = real_array(name, value)
    if array.ndim != dimensions:
        raise ValueError(f"{name} must have {dimensions} dimension(s), but its shape is {array.shape}")
    return np.require(array, np.float64, ["C", "A"])


def symmetry_tolerance(matrices: Any) -> float:
    """How far from symmetric rounding alone can take a matrix of this dtype."""
    dtype = np.asarray(matrices).dtype
    return {2: 1e-2, 4: 1e-4}.get(dtype.itemsize, 1e-8) if dtype.kind == "f" else 1e-8


def frozen(array: Array) -> Array:
    """Fitted arrays are read-only: writing to one would not change the model."""
    array.setflags(write=False)
    return array
