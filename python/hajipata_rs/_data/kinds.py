"""Telling which library an input comes from, without importing that library.

A type is recognised by the names of the modules that define it and its ancestors.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from .._base.arguments import Data
from .._base.errors import require

_TABLE_LIBRARIES = ("pandas", "polars", "pyarrow")


@functools.lru_cache(256)
def _origin(kind: type) -> tuple[str, bool]:
    """The library that a type comes from, found without importing any, and whether it is a frame."""
    modules = (each.__module__.partition(".")[0] for each in kind.__mro__)
    module = next((module for module in modules if module in (*_TABLE_LIBRARIES, "dask", "xarray")), "")
    return module, module in _TABLE_LIBRARIES and hasattr(kind, "columns")


def library(data: Data) -> str:
    return _origin(data.__class__)[0]


def is_dask(data: Data) -> bool:
    return type(data) is not np.ndarray and library(data) == "dask"


def is_frame(data: Data) -> bool:
    return _origin(data.__class__)[1]


def is_data_array(data: Data) -> bool:
    return type(data) is not np.ndarray and library(data) == "xarray" and hasattr(type(data), "variable")


def is_series(data: Data) -> bool:
    """A column of a table library. pandas's bare arrays, which have no `array`, are left to NumPy."""
    module = library(data)
    return (
        module in _TABLE_LIBRARIES and not is_frame(data) and (module != "pandas" or hasattr(data, "array"))
    )


def arrow_chunks(series: Data) -> Any:
    """The Arrow chunks behind `series`, if it has any."""
    if library(series) == "pyarrow":
        return series if hasattr(series, "chunks") else require("pyarrow", "frames").chunked_array([series])
    if library(series) == "pandas" and getattr(series.dtype, "storage", None) == "pyarrow":
        return series.array.__arrow_array__()
    return None


def polars_chunks(series: Data) -> list[Any]:
    return series.get_chunks() if series.n_chunks() > 1 else [series]


def refuse_dask(name: str, data: Data) -> None:
    if is_dask(data):
        raise TypeError(
            f"{name} is a Dask collection, but this call cannot work block by block: "
            "call .compute() on it first, if it fits in memory"
        )


def refuse_images(X: Data) -> None:
    if getattr(X, "ndim", 2) > 2:
        raise ValueError(
            f"X must be rows by features, but its shape is {X.shape}, and this call takes no images"
        )
