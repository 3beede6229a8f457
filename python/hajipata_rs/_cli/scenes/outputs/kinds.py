"""What a map, a raster of probabilities and one of confidence hold."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...._base.arguments import Array
from ..codes import class_codes, class_names

_FLOATS = np.dtype(np.float32)


class Output(NamedTuple):
    path: str
    dtype: np.dtype[Any]
    nodata: float
    band_names: list[str]
    #: For a map, the name of the class of each code.
    legend: dict[int, str]

    @property
    def pixel_bytes(self) -> int:
        return len(self.band_names) * self.dtype.itemsize

    @property
    def tags(self) -> dict[str, str]:
        return {f"CLASS_{code}": name for code, name in self.legend.items()}

    @property
    def has_colours(self) -> bool:
        """A GeoTIFF's colour table has an entry for every value of its type, so only these two have one."""
        return self.dtype in (np.uint8, np.uint16)


def map_output(path: str, classes: Array) -> Output:
    codes = class_codes(classes)
    return Output(
        path, codes.dtype, 0, ["class"], dict(zip(codes.tolist(), class_names(classes), strict=True))
    )


def probabilities_output(path: str, classes: Array) -> Output:
    return Output(path, _FLOATS, math.nan, class_names(classes), {})


def confidence_output(path: str) -> Output:
    return Output(path, _FLOATS, math.nan, ["probability", "distance"], {})
