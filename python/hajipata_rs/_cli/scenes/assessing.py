"""`assess`: a finished map's answers at the reference labels, and the area that it gives each class."""

from __future__ import annotations

import functools
import operator
from argparse import Namespace
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ... import Report, evaluate
from ..._base.arguments import Array
from ..notes import note
from .codes import classes_named, names_in_tags
from .ground import Ground
from .labels import LabelRaster, Samples, open_labels
from .opening import gdal_session, open_checked
from .scene import Scene, layers_of


class Assessment(NamedTuple):
    report: Report
    #: The area that the map gives each class, by label.
    mapped: dict[Any, float]
    #: That of the areas, such as "square metre".
    unit: str
    #: Whether any reference labels are polygons, whose pixels are no independent samples.
    has_polygons: bool


def _areas_by_code(finished: LabelRaster, ground: Ground) -> dict[int, float]:
    totals: dict[int, float] = defaultdict(float)
    for window in finished.reader.windows():
        layer = finished.reader.read(window)[0]
        has_answer = finished.is_labelled(layer)
        codes = np.asarray(layer)[has_answer]
        if codes.dtype in (np.uint8, np.uint16):
            distinct, positions = np.arange(int(codes.max(initial=0)) + 1), codes
        else:
            distinct, positions = np.unique(codes, return_inverse=True)
        areas = ground.areas(window)
        amounts: Array = (
            np.bincount(positions) * areas
            if isinstance(areas, float)
            else np.bincount(positions, areas[has_answer])
        )
        for position in np.flatnonzero(amounts):
            if not float(code := distinct[position]).is_integer():
                raise ValueError(f"{finished.path} is no map of classes: it holds the value {code:g}")
            totals[int(code)] += float(amounts[position])
    return dict(totals)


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


def _count_touching(samples: Samples) -> int:
    """The samples whose neighbour to the right is one too."""
    return int(np.count_nonzero(np.diff(samples.places) == 1))


def assess(options: Namespace) -> Assessment:
    path = options.map
    with gdal_session(path) as session:
        raster = open_checked(path, session)
        if raster.count != 1:
            raise ValueError(f"a map has one band, but {path} has {raster.count}")
        labels = open_labels(Scene(path, [raster], layers_of(path, raster), [], session), options)
        finished, ground = LabelRaster(path, raster), Ground(raster)
        if not (areas := _areas_by_code(finished, ground)):
            raise ValueError(f"{path} has no answer in any pixel")
        names = _names_by_code(finished, list(areas))
        codes, classes = np.array(list(names)), classes_named(list(names.values()))
        reports, touching = [], 0
        for samples in labels.reference_samples(finished.reader, np.unique(classes), "map"):
            reports.append(_report(finished, samples, codes, classes))
            touching += _count_touching(samples)
        if not reports:
            raise ValueError(f"{options.label} labels no pixel")
        report = functools.reduce(operator.add, reports)
        if not report.confusion.any():
            raise ValueError(f"{path} has no answer at any of the {report.no_data} labels in {options.label}")
        mapped = dict.fromkeys(classes.tolist(), 0.0)
        for code, label in zip(names, classes.tolist(), strict=True):
            mapped[label] += areas.get(code, 0)
        if isinstance(labels, LabelRaster) and touching > (report.confusion.sum() + report.no_data) / 2:
            note(
                f"the labels of {labels.path} lie in patches, but the standard errors hold only for pixels "
                "that were sampled one by one. To judge a model by polygons, give them to `hajipata compare`"
            )
        has_polygons = not isinstance(labels, LabelRaster) and labels.has_polygons
        return Assessment(report, mapped, ground.unit, has_polygons)
