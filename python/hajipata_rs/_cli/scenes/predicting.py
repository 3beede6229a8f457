"""`predict` on a scene."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from ..models import Model, classes_of, uses_gaps
from .answers import Question, answered_windows
from .codes import are_own_codes, class_codes
from .features import model_reader
from .formats import is_geotiff_name
from .notes import note
from .outputs import confidence_output, map_output, probabilities_output, write_outputs
from .scene import opened_scene
from .windows import block_cache


def _check_names(options: Namespace) -> None:
    if not options.output or not is_geotiff_name(options.output):
        raise ValueError("the answers for a scene are a map: name one with -o MAP.tif")
    for option in ("probabilities", "confidence"):
        path = getattr(options, option)
        if path is not None and not is_geotiff_name(path):
            raise ValueError(f"--{option} writes a GeoTIFF, so its name must end in .tif, unlike {path}")


def predict(model: Model, thresholds: dict[str, Any], options: Namespace) -> None:
    _check_names(options)
    classes = classes_of(model)
    codes = class_codes(classes)
    outputs = [map_output(options.output, classes)]
    if options.probabilities:
        outputs.append(probabilities_output(options.probabilities, classes))
    if options.confidence:
        outputs.append(confidence_output(options.confidence))
    missing = "use" if uses_gaps(model, options) else "skip"
    question = Question(
        thresholds, missing, options.smooth, bool(options.probabilities), bool(options.confidence)
    )
    with opened_scene(options) as scene:
        reader = model_reader(scene, model, options)
        with block_cache(scene.rasters, question.margin, sum(output.pixel_bytes for output in outputs)):
            write_outputs(
                outputs, scene.grid, options.inputs, answered_windows(model, codes, reader, question)
            )
    if not are_own_codes(classes):
        note(f"the classes have the codes 1 to {len(codes)} in {options.output}; its CLASS_ tags name them")
