"""A scene's pixels as batches, for `fit`, `cluster` and `evaluate`."""

from __future__ import annotations

import contextlib
from argparse import Namespace
from collections.abc import Iterator

from ..feeds import Batch, Feed, Training
from ..models import Classifier
from .features import model_reader, training_reader
from .labels import Samples, open_labels
from .scene import opened_scene
from .windows import block_cache, pixel_places


def _batch(samples: Samples, scene_width: int) -> Batch:
    places = samples.places

    def place(row: int) -> str:
        return f"pixel {divmod(int(places[row]), scene_width)}"

    return Batch(samples.pixels.T, place, samples.labels, samples.groups, places)


@contextlib.contextmanager
def for_fit(options: Namespace) -> Iterator[Training]:
    with opened_scene(options) as scene, block_cache(scene.rasters):
        labels, width = open_labels(scene, options), scene.grid.width
        reader, features = training_reader(scene, options, labels.likely_windows())
        samples = labels.training_samples(reader)
        yield Training(Feed(features, (_batch(each, width) for each in samples), reader.nodata))


@contextlib.contextmanager
def for_cluster(options: Namespace) -> Iterator[Feed]:
    with opened_scene(options) as scene:
        reader, features = training_reader(scene, options)
        batches = (
            Batch(reader.read(window).reshape(features.width, -1).T, pixel_places(window))
            for window in reader.windows()
        )
        yield Feed(features, batches, reader.nodata)


@contextlib.contextmanager
def for_evaluate(model: Classifier, options: Namespace) -> Iterator[Feed]:
    with opened_scene(options) as scene, block_cache(scene.rasters):
        labels = open_labels(scene, options)
        reader, features = model_reader(scene, model, options, labels.likely_windows())
        samples = labels.reference_samples(reader, model.classes_, "model")
        yield Feed(features, (_batch(each, scene.grid.width) for each in samples), reader.nodata)
