"""The commands on GeoTIFF scenes, window by window."""

from __future__ import annotations

import contextlib
import math
import os
import pathlib
import warnings
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from .. import Classification, Report, evaluate
from .._arguments import Array
from .._classifier import Classifier
from .._errors import require
from .._files import replacing
from .._rows import rows_from
from .progress import tracked

_TILE = 256
_WINDOW_BYTES = 48 << 20
#: GDAL's default is a twentieth of the machine's memory.
_CACHE_BYTES = 128 << 20


def is_raster(path: str) -> bool:
    return path.lower().endswith((".tif", ".tiff", ".gtiff", ".geotiff"))


@contextlib.contextmanager
def _opened(*paths: str) -> Iterator[list[Any]]:
    rasterio = require("rasterio", "raster")
    with contextlib.ExitStack() as stack:
        stack.enter_context(rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES))
        stack.enter_context(
            warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning)
        )
        if absent := [path for path in paths if not os.path.isfile(path)]:
            raise ValueError(f"the raster {absent[0]} does not exist")
        try:
            # Only GeoTIFF: other formats can point at further files and at the network.
            yield [
                stack.enter_context(rasterio.open(pathlib.Path(path).absolute(), driver="GTiff"))
                for path in paths
            ]
        except rasterio.errors.RasterioError as error:
            raise ValueError(f"cannot process {' and '.join(paths)}: {error.__cause__ or error}") from None


def _windows(scene: Any) -> Iterator[Any]:
    """Windows of whole blocks, so that none is decoded twice, and if memory allows of whole tiles."""
    (block_height, block_width), window = scene.block_shapes[0], require("rasterio.windows", "raster").Window
    pixels = _WINDOW_BYTES // (scene.count * np.dtype(scene.dtypes[0]).itemsize + 12)
    height, width = math.lcm(block_height, _TILE), scene.width
    if block_width < scene.width:
        height = max(block_height, _TILE)
        step = max(block_width, _TILE) if pixels >= height * _TILE else block_width
        width = max(1, pixels // height // step) * step
    elif height * width > 2 * pixels:
        height = max(1, min(_TILE, pixels // width))
    windows = (
        window(left, top, min(width, scene.width - left), min(height, scene.height - top))
        for top in range(0, scene.height, height)
        for left in range(0, scene.width, width)
    )
    return tracked(windows, lambda each: each.width * each.height, scene.width * scene.height, "pixels")


def _bands(scene: Any, options: Namespace, model: Classifier | None = None) -> list[int]:
    """The bands that are features. An alpha band is one unless the model was fitted without it."""
    if options.features or vars(options).get("keep"):
        raise ValueError("--features and --keep are for tables: every band of a scene is a feature")
    count = scene.count
    if model is not None and count != model.n_features_in_:
        if (count - 1, scene.colorinterp[-1].name) != (model.n_features_in_, "alpha"):
            raise ValueError(
                f"{options.data} has {count} bands, but the model has {model.n_features_in_} features"
            )
        count -= 1
    return list(range(1, count + 1))


def _pixels(scene: Any, bands: list[int], window: Any) -> Array:
    """Band-first values, masked if the scene has a mask. Its no-data value is still among them."""
    values: Array = scene.read(bands, window=window)
    if "per_dataset" not in [flag.name for flag in scene.mask_flag_enums[0]]:
        return values
    return np.ma.array(values, mask=np.broadcast_to(scene.read_masks(1, window=window) == 0, values.shape))


def _classified(
    model: Classifier, scene: Any, pixels: Array, window: Any, thresholds: dict[str, Any]
) -> Classification:
    with rows_from(window.row_off, window.col_off, window.width):
        return model.classify(pixels, axis=0, nodata=scene.nodata, **thresholds)


def _grid(raster: Any) -> str:
    transform = ", ".join(f"{value:.12g}" for value in raster.transform[:6])
    return f"{raster.height} × {raster.width} pixels, transform ({transform}), CRS {raster.crs}"


def _labelled_windows(scene: Any, labels: Any, bands: list[int]) -> Iterator[tuple[Any, Array, Array]]:
    """Each window that has labels, with its pixels, and its labels with 0 for none."""
    corners = [(0, 0), (scene.height, 0), (0, scene.width)]
    is_aligned = all(
        math.dist(scene.xy(*corner), labels.xy(*corner)) < min(scene.res) / 100 for corner in corners
    )
    if (
        scene.shape != labels.shape
        or not is_aligned
        or (scene.crs and labels.crs and scene.crs != labels.crs)
    ):
        raise ValueError(
            f"the labels are on another grid than the scene: {labels.name} has {_grid(labels)}, but "
            f"{scene.name} has {_grid(scene)}"
        )
    if labels.count != 1:
        raise ValueError(f"a label raster has one band, but {labels.name} has {labels.count}")
    for window in _windows(scene):
        truth = labels.read(1, window=window, masked=True).filled(0)
        truth[truth != truth] = 0
        if truth.any():
            yield window, _pixels(scene, bands, window), truth


def fit(model: Any, options: Namespace) -> Any:
    """A scene's missing pixels are always left out."""
    with _opened(options.data, options.label) as (scene, labels):
        reading = {"axis": 0, "nodata": scene.nodata, "missing": "skip", "unlabeled": 0}
        gathered = []
        for window, pixels, truth in _labelled_windows(scene, labels, _bands(scene, options)):
            if hasattr(model, "partial_fit"):
                with rows_from(window.row_off, window.col_off, window.width):
                    model.partial_fit(pixels, truth, **reading)
            else:
                rows, columns = np.nonzero(truth)
                places = (rows + window.row_off) * scene.width + columns + window.col_off
                gathered.append((pixels[:, rows, columns], truth[rows, columns], places))
        if gathered:
            # Folds follow the order of the pixels, which must not depend on the file's tiling.
            join: Any = np.ma.concatenate
            pixels, truth, places = (join(parts, axis=-1) for parts in zip(*gathered, strict=True))
            order = places.argsort()
            model.fit(pixels[:, order], truth[order], **reading)
    return model


def reports(model: Classifier, options: Namespace) -> Iterator[Report]:
    _codes(model)
    with _opened(options.data, options.label) as (scene, labels):
        for window, pixels, truth in _labelled_windows(scene, labels, _bands(scene, options, model)):
            yield evaluate(truth, _classified(model, scene, pixels, window, {}), unlabeled=0)


def _codes(model: Classifier) -> Array:
    """The labels in the smallest type that holds them, then a 0 for each of the two negative indices."""
    labels = model.classes_.tolist()
    if not all(type(label) in (int, float) and label != 0 and abs(label) < 2**31 for label in labels):
        raise ValueError(
            "a map holds whole numbers, with 0 for no data, but the model's labels are "
            f"{labels[:10]}: fit it with labels such as 1, 2, 3"
        )
    dtype = np.min_scalar_type(int(labels[-1])) if labels[0] > 0 else np.dtype(np.int32)
    return np.array([*labels, 0, 0], dtype)


def _labels_alone(model: Classifier, pixels: Array, nodata: float | None, dtype: Any) -> Array:
    """Integer pixels can all be scored, missing or not, so the much cheaper `predict` will do."""
    values = np.asarray(pixels)
    labels = (
        model.predict(values.reshape(len(values), -1).T).astype(dtype, copy=False).reshape(values.shape[1:])
    )
    if nodata is not None and float(nodata).is_integer():
        for band in values:
            labels *= band != int(nodata)
    if np.ma.isMaskedArray(pixels):
        labels *= ~np.ma.getmaskarray(pixels)[0]
    return labels


def predict(model: Classifier, thresholds: dict[str, Any], options: Namespace) -> None:
    if not options.output or not is_raster(options.output):
        raise ValueError("the answers for a scene are a map: name one with -o MAP.tif")
    with _opened(options.data) as (scene,):
        bands, codes = _bands(scene, options, model), _codes(model)
        points, points_crs = scene.gcps
        place = (
            {"gcps": points, "crs": points_crs}
            if points
            else {"transform": scene.transform, "crs": scene.crs}
        )
        layout = {
            "tiled": True,
            "blockxsize": _TILE,
            "blockysize": _TILE,
            "compress": "deflate",
            "zlevel": 1,
            "bigtiff": "if_safer",
        }
        size = {"width": scene.width, "height": scene.height, "count": 1, "dtype": codes.dtype, "nodata": 0}

        def labels(pixels: Array, window: Any) -> Array:
            if pixels.dtype.kind == "f" or any(value is not None for value in thresholds.values()):
                return codes[_classified(model, scene, pixels, window, thresholds).index]
            return _labels_alone(model, pixels, scene.nodata, codes.dtype)

        with (
            replacing(options.output) as draft,
            require("rasterio", "raster").open(
                pathlib.Path(draft), "w", driver="GTiff", rpcs=scene.rpcs, **size, **place, **layout
            ) as target,
            ThreadPoolExecutor(1) as worker,
        ):
            target.update_tags(AREA_OR_POINT=scene.tags().get("AREA_OR_POINT", "Area"))
            # One window is classified while the next is read and the last is written.
            pending = []
            for window in _windows(scene):
                pending.append((worker.submit(labels, _pixels(scene, bands, window), window), window))
                if len(pending) == 2:
                    answer, finished = pending.pop(0)
                    target.write(answer.result(), 1, window=finished)
            for answer, finished in pending:
                target.write(answer.result(), 1, window=finished)
