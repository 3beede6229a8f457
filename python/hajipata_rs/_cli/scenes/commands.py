"""`fit`, `cluster`, `predict` and `evaluate` on a scene."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from ... import Report, evaluate
from ..._base.arguments import Array
from ..._data.rows import Reading
from ..._models.classifier import Classifier
from ..._models.mixture import GaussianMixture
from ..clustering import fit_to_batches
from ..fit_report import build_and_report
from ..models import Model, classes_of
from .answers import answered_windows
from .codes import are_own_codes, class_codes, class_tags, decoded, tagged_classes
from .features import model_reader, training_reader
from .labels import check_label_raster, joined, labelled_windows, naming_pixels, zero_is_a_class
from .maps import write_map
from .notes import note
from .opening import is_raster, opened
from .pixels import PixelReader


def _in_bands(text: str, band_numbers: list[int]) -> str:
    """The library counts the columns that it was given from 0. A scene's user counts all its bands from 1."""
    text = re.sub(r"\bcolumn (\d+)", lambda match: f"band {band_numbers[int(match[1])]}", text)
    return text.replace("columns", "bands")


def _fit_to_windows(model: Any, reader: PixelReader, labels: Any, path: str) -> None:
    reading = {"axis": 0, "nodata": reader.nodata, "missing": "skip"}
    batches = labelled_windows(reader, labels, path)
    if hasattr(model, "partial_fit"):
        for samples in batches:
            with naming_pixels(samples, labels.width):
                model.partial_fit(samples.pixels, samples.labels, **reading)
    elif parts := list(batches):
        samples = joined(parts)
        with naming_pixels(samples, labels.width):
            model.fit(samples.pixels, samples.labels, **reading)


def fit(model: Classifier, options: Namespace) -> tuple[Classifier, str]:
    """A scene's missing pixels are always left out. Also returns the report of the pixels used."""
    with opened(options.data, options.label) as (scene, labels):
        check_label_raster(scene, labels)
        reader, record = training_reader(scene, options.data)
        try:
            _fit_to_windows(model, reader, labels, options.label)
            report = build_and_report(model, options.data)
        except ValueError as error:
            error.args = (_in_bands(str(error), reader.numbers),)
            raise
    model._remember_scene(record)
    return model, _in_bands(report, reader.numbers)


def _all_pixels(reader: PixelReader) -> Iterator[tuple[Array, Array]]:
    """Each window's pixels as rows, and which of them are complete."""
    for window in reader.windows():
        pixels = reader.read(window)
        yield pixels.reshape(len(pixels), -1).T, ~reader.gaps(pixels).any(axis=0).ravel()


def cluster(model: GaussianMixture, options: Namespace) -> str:
    """Missing pixels are always left out. Returns the model's summary."""
    with opened(options.data) as (scene,):
        reader, record = training_reader(scene, options.data)
        try:
            fit_to_batches(model, _all_pixels(reader), Reading(nodata=reader.nodata), None)
        except ValueError as error:
            # The library counts rows from the start of a window, which would mislead.
            error.args = (_in_bands(re.sub(r"at row \d+,", "in", str(error)), reader.numbers),)
            raise
    model._remember_scene(record)
    return _in_bands(model.summary(), reader.numbers)


def _check_untagged_labels(model: Classifier, labels: Any, path: str) -> None:
    """Without tags, the raster's numbers are compared with the model's labels as they are."""
    classes = model.classes_.tolist()
    if not all(isinstance(label, int | float) for label in classes):
        raise ValueError(
            f"the model's labels are like {classes[0]!r}, but {path} holds numbers: name the class of each "
            "in a tag CLASS_<number> on its band"
        )
    if 0 in classes and not zero_is_a_class(labels):
        note(f"the model has a class 0, but 0 is unlabelled in {path}, which declares no other no-data value")


def reports(model: Classifier, options: Namespace) -> Iterator[Report]:
    with opened(options.data, options.label) as (scene, labels):
        check_label_raster(scene, labels)
        reader = model_reader(scene, model, options.data)
        tagged = tagged_classes(labels, model.classes_)
        if not tagged:
            _check_untagged_labels(model, labels, options.label)
        for samples in labelled_windows(reader, labels, options.label):
            truth = samples.labels
            if tagged:
                truth = decoded(truth, tagged, model.classes_, options.label)
            with naming_pixels(samples, scene.width):
                report = evaluate(truth, model.classify(samples.pixels, axis=0, nodata=reader.nodata))
            yield report


def predict(model: Model, thresholds: dict[str, Any], options: Namespace) -> None:
    if not options.output or not is_raster(options.output):
        raise ValueError("the answers for a scene are a map: name one with -o MAP.tif")
    classes = classes_of(model)
    with opened(options.data) as (scene,):
        codes = class_codes(classes)
        reader = model_reader(scene, model, options.data)
        parts = answered_windows(model, codes, reader, thresholds)
        write_map(options.output, scene, codes.dtype, class_tags(classes), parts)
    if not are_own_codes(classes):
        note(f"the classes have the codes 1 to {len(codes)} in {options.output}; its CLASS_ tags name them")
