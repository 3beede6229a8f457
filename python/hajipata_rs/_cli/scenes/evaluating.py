"""`evaluate` on a scene."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

from ... import Report, evaluate
from ..._models.classifier import Classifier
from ..models import uses_gaps
from .features import model_reader
from .labels import naming_pixels, open_labels
from .scene import opened_scene
from .windows import block_cache


def reports(model: Classifier, options: Namespace) -> Iterator[Report]:
    """A report for each window that has labels."""
    missing = "use" if uses_gaps(model, options) else "skip"
    with opened_scene(options) as scene, block_cache(scene.rasters):
        labels = open_labels(scene, options)
        reader = model_reader(scene, model, options, labels.likely_windows())
        for samples in labels.reference_samples(reader, model.classes_, "model"):
            with naming_pixels(samples, scene.grid.width):
                result = model.classify(samples.pixels, axis=0, nodata=reader.nodata, missing=missing)
                report = evaluate(samples.labels, result)
            yield report
