"""`assess`: a finished map's answers at the reference labels, and the area that it gives each class."""

from __future__ import annotations

import functools
import operator
from argparse import Namespace
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ... import Report, evaluate
from ..._base.arguments import Array
from .codes import classes_named, names_in_tags
from .labels import LabelRaster, Samples, open_labels
from .notes import note
from .opening import gdal_session, open_checked
from .scene import Scene, layers_of


class Assessment(NamedTuple):
    report: Report
    #: The area that the map gives each class, by label.
    mapped: dict[Any, float]
    #: That of the areas, such as "square metre".
    unit: str


def _pixels_by_code(finished: LabelRaster) -> dict[int, int]:
    counts: Counter[int] = Counter()
    for window in finished.reader.windows():
        layer = finished.reader.read(window)
        codes = np.asarray(layer)[finished.is_labelled(layer)]
        if codes.dtype in (np.uint8, np.uint16):
            amounts = np.bincount(codes)
            distinct, amounts = np.flatnonzero(amounts), amounts[amounts > 0]
        else:
            distinct, amounts = np.unique(codes, return_counts=True)
        for code, amount in zip(distinct.tolist(), amounts.tolist(), strict=True):
            if not float(code).is_integer():
                raise ValueError(f"{finished.path} is no map of classes: it holds the value {code:g}")
            counts[int(code)] += amount
    return dict(counts)


def _names_by_code(finished: LabelRaster, codes: list[int]) -> dict[int, str]:
    """In the order of the codes. Without tags, a code is its own name."""
    names = names_in_tags(finished.raster) or {code: str(code) for code in codes}
    for code in codes:
        if code not in names:
            raise ValueError(f"{finished.path} names its classes in tags, but has no tag CLASS_{code}")
    return dict(sorted(names.items()))


def _report(finished: LabelRaster, samples: Samples, codes: Array, classes: Array) -> Report:
    has_answer = finished.is_labelled(samples.pixels)[0]
    positions = np.searchsorted(codes, np.where(has_answer, np.asarray(samples.pixels)[0], codes[0]))
    return evaluate(samples.labels, np.ma.array(classes[positions], mask=~has_answer))


def _unit(raster: Any) -> str:
    if raster.transform.is_identity:
        return "pixel"
    if raster.crs and raster.crs.is_geographic:
        note("the map is in degrees, whose size changes with latitude: for true areas, reproject it first")
    return f"square {raster.crs.units_factor[0] if raster.crs else 'unit'}"


def assess(options: Namespace) -> Assessment:
    path = options.map
    with gdal_session(path) as session:
        raster = open_checked(path, session)
        if raster.count != 1:
            raise ValueError(f"a map has one band, but {path} has {raster.count}")
        labels = open_labels(Scene(path, [raster], layers_of(path, raster), [], session), options)
        finished = LabelRaster(path, raster)
        if not (counts := _pixels_by_code(finished)):
            raise ValueError(f"{path} has no answer in any pixel")
        names = _names_by_code(finished, list(counts))
        codes, classes = np.array(list(names)), classes_named(list(names.values()))
        reports = [
            _report(finished, samples, codes, classes)
            for samples in labels.reference_samples(finished.reader, np.unique(classes), "map")
        ]
        if not reports:
            raise ValueError(f"{options.label} labels no pixel")
        report = functools.reduce(operator.add, reports)
        if not report.confusion.any():
            raise ValueError(f"{path} has no answer at any of the {report.no_data} labels in {options.label}")
        mapped = dict.fromkeys(classes.tolist(), 0.0)
        for code, label in zip(names, classes.tolist(), strict=True):
            mapped[label] += counts.get(code, 0) * abs(raster.transform.determinant)
        return Assessment(report, mapped, _unit(raster))
