"""`hajipata assess`."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from typing import Any

from ..._base.text_table import table
from .. import scenes
from ..arguments import Once, add_encoding, add_field, add_json
from ..figures import area_style
from ..json_output import print_json, report_values
from ..notes import note, warnings_as_notes
from ..overwriting import refuse_spoilt_inputs
from ..process import require_stdout
from ..scenes.assessing import Assessment
from ..scenes.opening import file_and_part

ABOUT = "check a finished map against reference labels, and estimate each class's area"


#: For each key of the JSON, that of `Report.areas`.
_ESTIMATES = {"area": "area", "area_std_error": "std_error"} | {
    f"weighted_{name}{ending}": f"{name}{ending}"
    for name in ("accuracy", "recall", "precision")
    for ending in ("", "_std_error")
}
#: The heading for each key that has a value for each class.
_COLUMNS = {
    "mapped_area": "mapped area",
    "area": "estimated area",
    "area_std_error": "standard error",
    "weighted_recall": "weighted recall",
    "weighted_recall_std_error": "standard error",
    "weighted_precision": "weighted precision",
    "weighted_precision_std_error": "standard error",
}


def add_options(verb: ArgumentParser) -> None:
    verb.add_argument("map", metavar="MAP", help="a raster of classes, such as `hajipata predict` writes")
    about = "reference points that were sampled at random, and not used for the fit; or polygons, or a raster"
    verb.add_argument("--label", required=True, action=Once, metavar="RASTER|VECTOR", help=about)
    add_field(verb)
    add_encoding(verb)
    add_json(verb)


def _estimates(assessment: Assessment) -> dict[str, Any]:
    """By their keys in the JSON. All are NaN for polygons."""
    if assessment.has_polygons:
        note(
            "the pixels of a polygon are no independent samples, so there are no standard errors or "
            "estimates of area: those need points sampled at random. To judge a model by polygons, give "
            "them to `hajipata compare`"
        )
        unknown = [math.nan] * len(assessment.report.classes)
        return {key: unknown if key in _COLUMNS else math.nan for key in _ESTIMATES}
    with warnings_as_notes():
        estimates = assessment.report.areas(assessment.mapped)
    return {key: estimates[name] for key, name in _ESTIMATES.items()}


def _class_table(values: dict[str, Any], keys: list[str], style: str) -> str:
    rows = [["class", *(_COLUMNS[key] for key in keys)]]
    for label, *numbers in zip(values["classes"], *(values[key] for key in keys), strict=True):
        rows.append([str(label), *(format(number, style) for number in numbers)])
    return table(rows)


def _areas_text(values: dict[str, Any], has_estimates: bool) -> str:
    keys, style, unit = list(_COLUMNS), area_style(values["mapped_area"]), f"area unit: {values['area_unit']}"
    if not has_estimates:
        return f"{_class_table(values, keys[:1], style)}\n\n{unit}"
    return (
        "The figures above count points. Those below are weighted by area, and describe the map.\n\n"
        f"{_class_table(values, keys[3:], '.4f')}\n\n{_class_table(values, keys[:3], style)}\n\n"
        f"{unit}; accuracy weighted by area {values['weighted_accuracy']:.4f}, "
        f"standard error {values['weighted_accuracy_std_error']:.4f}"
    )


def run(options: Namespace) -> None:
    require_stdout()
    refuse_spoilt_inputs(scenes.files_behind([options.map, file_and_part(options.label)[0]]))
    assessment = scenes.assess(options)
    report = assessment.report
    mapped = [assessment.mapped.get(label, 0.0) for label in report.classes.tolist()]
    values = {"mapped_area": mapped, "area_unit": assessment.unit} | _estimates(assessment)
    if options.json:
        print_json(report_values(report) | values)
    else:
        print(f"{report}\n\n{_areas_text(values | {'classes': report.classes}, not assessment.has_polygons)}")
