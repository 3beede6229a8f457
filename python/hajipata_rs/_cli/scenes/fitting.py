"""`fit` on a scene."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from ..._models.classifier import Classifier
from ..fit_report import build_and_report
from .describing import errors_in_bands
from .features import training_reader
from .labels import Samples, joined, naming_pixels, open_labels
from .scene import opened_scene
from .windows import block_cache


def _fit_streaming(model: Any, batches: Iterator[Samples], width: int, **reading: Any) -> None:
    for samples in batches:
        with naming_pixels(samples, width):
            model.partial_fit(samples.pixels, samples.labels, **reading)


def _fit_in_memory(model: Any, samples: Samples, width: int, calibrates: bool, **reading: Any) -> None:
    # The models that cannot stream are those that cross-validate.
    folding = {} if hasattr(model, "partial_fit") else {"groups": samples.groups}
    with naming_pixels(samples, width):
        model.fit(samples.pixels, samples.labels, **folding, **reading)
        if calibrates:
            model.calibrate(samples.pixels, samples.labels, groups=samples.groups, **reading)


def fit(model: Classifier, options: Namespace) -> tuple[Classifier, str]:
    """Pixels with gaps are left out, unless --missing uses them. Also returns a report of those used."""
    with opened_scene(options) as scene, block_cache(scene.rasters):
        labels = open_labels(scene, options)
        reader, features = training_reader(scene, options, labels.likely_windows())
        reading = {"axis": 0, "nodata": reader.nodata, "missing": options.missing or "skip"}
        batches = labels.training_samples(reader)
        with errors_in_bands(features):
            if hasattr(model, "partial_fit") and not options.missing and not options.calibrate:
                _fit_streaming(model, batches, scene.grid.width, **reading)
            elif parts := list(batches):
                _fit_in_memory(model, joined(parts), scene.grid.width, options.calibrate, **reading)
            return model, build_and_report(model, scene.name, features)
