"""`hajipata assess`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

from ..._base.text_table import table
from .. import scenes
from ..arguments import Once, add_encoding, add_field, add_json
from ..json_output import print_json, report_values
from ..overwriting import refuse_spoilt_inputs
from ..process import require_stdout
from ..scenes.notes import warnings_as_notes
from ..scenes.opening import file_and_part

ABOUT = "check a finished map against reference labels, and estimate each class's area"


def add_options(verb: ArgumentParser) -> None:
    verb.add_argument("map", metavar="MAP", help="a raster of classes, such as `hajipata predict` writes")
    about = "reference points that were sampled at random, and not used for the fit; or polygons, or a raster"
    verb.add_argument("--label", required=True, action=Once, metavar="RASTER|VECTOR", help=about)
    add_field(verb)
    add_encoding(verb)
    add_json(verb)


def _areas_text(classes: list[Any], areas: dict[str, Any]) -> str:
    columns = [areas[name] for name in ("mapped_area", "area", "area_std_error")]
    style = ",.0f" if max(areas["mapped_area"]) >= 1000 else ".4g"
    rows = [["class", "mapped area", "estimated area", "standard error"]]
    for label, *values in zip(classes, *columns, strict=True):
        rows.append([str(label), *(format(value, style) for value in values)])
    return (
        f"{table(rows)}\n\narea unit: {areas['area_unit']}; accuracy weighted by area "
        f"{areas['weighted_accuracy']:.4f}, standard error {areas['weighted_accuracy_std_error']:.4f}"
    )


def run(options: Namespace) -> None:
    require_stdout()
    refuse_spoilt_inputs(scenes.files_behind([options.map, file_and_part(options.label)[0]]))
    report, mapped, unit = scenes.assess(options)
    with warnings_as_notes():
        estimates = report.areas(mapped)
    classes = report.classes.tolist()
    areas = {
        "mapped_area": [mapped.get(label, 0.0) for label in classes],
        "area": estimates["area"],
        "area_std_error": estimates["std_error"],
        "area_unit": unit,
        "weighted_accuracy": estimates["accuracy"],
        "weighted_accuracy_std_error": estimates["accuracy_std_error"],
    }
    if options.json:
        print_json(report_values(report) | areas)
    else:
        print(f"{report}\n\n{_areas_text(classes, areas)}")
