"""The one place that chooses between rows in memory, `Batches` and a Dask collection.

A model writes each call once, for rows in memory, and passes it through a function of this module. Given a
Dask collection, that function runs the call on each block. Per-row results stay lazy, and sums are computed.
`Batches` serve only for sums.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
import warnings
from collections.abc import Callable
from typing import Any, Concatenate, NamedTuple, ParamSpec, Protocol, TypeVar, cast

import numpy as np

from .. import _core
from .._base.arguments import UNSET, Array, Axis, Data
from .._base.errors import DataError
from . import data_arrays, frames
from .array_bands import Conversion, record_of
from .batches import Batches, reduce_batches
from .census import Census, take_census
from .classes import locate
from .dask.calls import map_blocks, map_blocks_to_parts, reduce_blocks
from .features import Features
from .images import Image
from .kinds import is_dask, is_data_array, is_frame, refuse_dask, refuse_images
from .ledger import Ledger, Settings, State, UncountedCategoriesError
from .passes import Blocks, read_batch
from .rows import Reading, in_row_order, read_rows, read_weights

_Result = TypeVar("_Result", covariant=True)
_Keywords = ParamSpec("_Keywords")


class PerRow(Protocol[_Keywords, _Result]):
    """A method that `per_row` has given `axis`, as a type checker sees it."""

    def __call__(
        self, X: Data, axis: Axis = -1, *args: _Keywords.args, **keywords: _Keywords.kwargs
    ) -> _Result: ...


def _frozen_copy(model: Any) -> Any:
    """A lazy result must not change when the model is fitted again. Its blocks are plain arrays."""
    duplicate = copy.copy(model)
    return duplicate.set_output(transform="default") if hasattr(duplicate, "set_output") else duplicate


def _of_block(model: Any, name: str, options: dict[str, Any]) -> Callable[[Data], Any]:
    return functools.partial(getattr(_frozen_copy(model), name), **options)


def per_value(method: Callable[[Any, Data], _Result]) -> Callable[[Any, Data], _Result]:
    """Let a method `(self, x)` of one number for each row take a Dask collection too."""

    @functools.wraps(method)
    def call(self: Any, x: Data) -> Any:
        if not is_dask(x):
            return method(self, x)
        refuse_images(x)
        return map_blocks(_of_block(self, method.__name__, {}), x)

    return call


def _lazy_for(features: Features, X: Data, axis: int, nodata: Any) -> tuple[Data, Any]:
    """A chunked `DataArray` as a Dask array of these `features`, since its blocks will not know their bands.

    Any other data comes back as it is. So does `nodata`, unless it has been applied.
    """
    if is_data_array(X) and X.chunks and X.ndim > 1 and features.width:
        X, nodata = Conversion.between(X, axis, features).apply(X, nodata)
    return data_arrays.lazy_values("X", X), nodata


def per_row(
    columns: Callable[[Any], Any] | None = None,
    dimension: str | None = None,
    takes: Callable[[Any, Data], Features] = lambda self, _: self.features_,
) -> Callable[[Callable[Concatenate[Any, Data, _Keywords], _Result]], PerRow[_Keywords, _Result]]:
    """Let a method `(self, X)` that has a result for each row take `axis`, images, xarray and Dask too.

    `columns(self)` names the columns of the result, for a lazy frame or a `DataArray`. In the latter they lie
    along this `dimension`, or else along that of the features. `takes(self, X)` is what `X` must have.
    """

    def decorate(method: Callable[..., _Result]) -> Any:
        def on_values(self: Any, X: Data, axis: int, options: dict[str, Any]) -> Any:
            if is_dask(X):
                work = _of_block(self, method.__name__, options)
                return map_blocks(work, X, columns(self) if columns else None, axis)
            if axis == -1 and getattr(X, "ndim", 2) <= 2:
                return method(self, X, **options)
            image = Image(X, axis)
            try:
                return image.shaped(cast(Array, method(self, image, **options)))
            except DataError as error:
                raise image.naming_its_pixel(error) from None

        @functools.wraps(method)
        def call(self: Any, X: Data, axis: Axis = -1, **options: Any) -> Any:
            # A call on one row is mostly overhead, so a plain table skips every other test.
            if type(X) is np.ndarray and X.ndim <= 2 and axis == -1:
                return method(self, X, **options)
            number = data_arrays.axis_number(X, axis)
            if not is_data_array(X) or X.ndim < 2:
                return on_values(self, X, number, options)
            values, nodata = _lazy_for(takes(self, X), X, number, options.get("nodata"))
            values = on_values(
                self, values, number, options if nodata is None else options | {"nodata": nodata}
            )
            if not isinstance(values, np.ndarray) and not is_dask(values):
                return values  # `set_output` has asked for a frame.
            return data_arrays.like(X, number, values, dimension, columns(self) if columns else None)

        own = list(inspect.signature(method).parameters.values())
        axis = inspect.Parameter("axis", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=-1)
        vars(call)["__signature__"] = inspect.Signature([*own[:2], axis, *own[2:]])
        return call

    return decorate


def in_input_order(method: Any) -> PerRow[[], Any]:
    """For a `per_row` method with a result for each feature: give those in the order and the units of `X`."""

    @functools.wraps(method)
    def call(self: Any, X: Data, axis: Axis = -1) -> Any:
        values = method(self, X, axis)
        if is_data_array(X) and X.ndim > 1:
            number = data_arrays.axis_number(X, axis)
            with warnings.catch_warnings(action="ignore"):
                conversion = Conversion.between(X, number, self.features_)
            used = X.isel({X.dims[number]: sorted(conversion.positions)})
            return data_arrays.refilled(used, conversion.undo(values.data))
        frame = X._meta if is_dask(X) else X
        order = frames.input_order(frame, self.features_) if is_frame(frame) else None
        if order is None:
            return values
        if is_dask(X):
            # Each block has come through here already, so only the names are still in the model's order.
            values.columns = [self.features_.names[j] for j in order]
            return values
        return values if order == sorted(order) else values[:, order]

    return cast(Any, call)  # type: ignore[no-any-return]


class PixelResults(NamedTuple):
    #: Arrays by name. Each has one value for each row or pixel, or several along the axis of the features.
    parts: dict[str, Array]
    #: The shape of the rows, with their coordinates if they have any. Other lazy results have None.
    row_shape: tuple[int, ...] | None


def per_pixel(
    model: Any,
    method: Callable[..., PixelResults],
    X: Data,
    reading: Reading,
    progress: Any,
    margin: int,
    **options: Any,
) -> PixelResults:
    """`method(model, X, reading, progress, **options)`, which takes images and returns several arrays.

    A pixel's results may depend on the pixels within this `margin` of it.
    """
    axis = data_arrays.axis_number(X, reading.axis)
    values, nodata = _lazy_for(model.features_, X, axis, reading.nodata)
    reading = reading._replace(nodata=nodata)
    if not is_dask(values):
        results = method(model, X, reading._replace(axis=axis), progress, **options)
    elif progress:
        raise ValueError(
            "a lazy result has no progress to report: use Dask's own progress bar when computing it"
        )
    else:
        work = functools.partial(_parts_of_block, method, _frozen_copy(model), reading, options)
        results = PixelResults(map_blocks_to_parts(work, values, axis, margin), None)
    if not is_data_array(X):
        return results
    classes = model._current().classes
    parts = {name: data_arrays.like(X, axis, part, "class", classes) for name, part in results.parts.items()}
    return PixelResults(parts, data_arrays.Grid.of_rows(X, axis))


def _parts_of_block(
    method: Callable[..., PixelResults], model: Any, reading: Reading, options: dict[str, Any], block: Data
) -> dict[str, Array]:
    # A block always has its features last.
    return method(model, block, reading._replace(axis=-1), None, **options).parts


def look_up(table: Array, index: Data) -> Array:
    """`table[index]`, which is lazy if `index` is, and has its coordinates."""
    if is_data_array(index):
        return cast(Array, index.copy(deep=False, data=look_up(table, index.data)))
    if not is_dask(index):
        return table[index]
    return cast(Array, index.map_blocks(table.__getitem__, dtype=table.dtype, meta=table[:0]))


def _as_blocks(
    X: Data, reading: Reading, features: Features, **others: Data
) -> tuple[Data, Reading, list[Data]]:
    """A chunked `DataArray` as a Dask array, with labels and any `others` in the order of its pixels."""
    if not is_data_array(X):
        return X, reading, list(others.values())
    axis = data_arrays.axis_number(X, reading.axis)
    values, nodata = _lazy_for(features, X, axis, reading.nodata)
    if values is X:
        return X, reading, list(others.values())
    grid = data_arrays.Grid.of_rows(X, axis)
    in_order = [
        data_arrays.lazy_values(name, data_arrays.align(name, data, grid, "X"))
        if is_data_array(data)
        else data
        for name, data in others.items()
    ]
    return values, reading._replace(axis=axis, nodata=nodata), in_order


def _is_in_parts(X: Data) -> bool:
    return is_dask(X) or isinstance(X, Batches)


def in_memory(X: Data) -> Data:
    """For the calls that answer each row out of fold. A chunked `DataArray` is read whole."""
    refuse_dask("X", X)
    if isinstance(X, Batches):
        raise TypeError("this call cannot work batch by batch: pass one batch, or join them")
    return X.compute() if is_data_array(X) and X.chunks else X


def _reducer(X: Data, others: dict[str, Data], reading: Reading) -> tuple[Callable[[Any], Any], Reading]:
    """A function that adds the results of some work on each part of `X`, and how to read such a part."""
    if not _is_in_parts(X):
        return lambda work: work(X, *others.values()), reading
    if isinstance(X, Batches):
        return functools.partial(reduce_batches, X=X, others=others), reading
    axis = data_arrays.axis_number(X, reading.axis)
    # A block always has its features last.
    return functools.partial(reduce_blocks, X=X, others=others, axis=axis), reading._replace(axis=-1)


def sum_over_rows(work: Callable[..., Any], X: Data, **others: Data) -> Any:
    """`work(X, *others)`, for `work` whose results on parts of the rows add up to its result on all.

    `others` have a value for each row, as labels do. Error messages call them by their keywords.
    """
    reduce, _ = _reducer(X, others, Reading())
    return reduce(work)


def sum_over_pairs(work: Callable[[Data, Data], Any], **pair: Data) -> Any:
    """`sum_over_rows` for two sets of labels of one shape, either of which may be in parts."""
    (first_name, first), (second_name, second) = pair.items()
    if not _is_in_parts(first):
        if not _is_in_parts(second):
            return work(first, second)
        return sum_over_pairs(functools.partial(_swapped, work), **{second_name: second, first_name: first})
    if is_dask(first) and first.ndim > 1 and not is_frame(first._meta):
        # The blocks of an image are cut like those of its pixels, so it stands in as one feature.
        first, work = first[..., None], functools.partial(_of_only_feature, work)
    return sum_over_rows(work, first, **{second_name: second})


def _swapped(work: Callable[[Data, Data], Any], second: Data, first: Data) -> Any:
    return work(first, second)


def _of_only_feature(work: Callable[[Data, Data], Any], first: Data, second: Data) -> Any:
    return work(first[..., 0], second)


def update_ledger(
    ledger: Ledger,
    X: Data,
    y: Data,
    weights: Data,
    reading: Reading,
    settings: Settings | None = None,
    allowed: Array | None = None,
    fills_gaps: bool = False,
) -> None:
    """`Ledger.update` for any rows. Those that come in parts are added all at once, or not at all.

    If the caller `fills_gaps` afterwards, the incomplete rows are skipped, but their categories count.
    """
    given, features = X, ledger.state.features
    X, reading, (y, weights) = _as_blocks(X, reading, features, y=y, sample_weight=weights)
    if X is not given and not features.width and given.ndim > 1:
        features = record_of(given, data_arrays.axis_number(given, reading.axis), features.owner)
    reduce, part_reading = _reducer(X, {"y": y, "sample_weight": weights}, reading)
    adding = part_reading._replace(missing="skip") if fills_gaps else part_reading

    def add(features: Features) -> None:
        if not _is_in_parts(X) and not features.categories:
            ledger.update(X, y, weights, adding, settings, allowed)
            return
        added = reduce(
            functools.partial(_ledger_of_block, ledger.structure, features, ledger.purpose, adding)
        )
        if allowed is not None:
            locate("y", added.state.classes, allowed)
        ledger.add(added, settings, features.categories)

    # Only reading a batch shows whether it has categories, and rows without any must not pay for a look.
    if not features.categories and not _announces_categories(X, features, reading):
        with contextlib.suppress(UncountedCategoriesError):
            return add(features)
    return add(count_categories(X, y, weights, reading, features))


def _announces_categories(X: Data, known: Features, reading: Reading) -> bool:
    """Whether a first fit has a Dask frame with categories, whose workers would log a failed attempt."""
    is_first_fit = reading.categories != "none" and not known.width
    return is_first_fit and is_dask(X) and is_frame(X._meta) and frames.has_categories(X._meta)


def count_categories(X: Data, y: Data, weights: Data, reading: Reading, known: Features) -> Features:
    """One pass, which finds the features by which to read rows that have categories."""
    reduce, reading = _reducer(X, {"y": y, "sample_weight": weights}, reading)
    census: Census = reduce(functools.partial(take_census, known, reading))
    return census.record(known)


def source_of(
    X: Data,
    y: Data,
    weights: Data,
    groups: Data,
    reading: Reading,
    features: Features,
    classes: Array,
    is_strict: bool = False,
) -> _core.Batch | Blocks:
    """Rows of known `features` and `classes`, which the core can pass over many times. See `read_batch`."""
    X, reading, (y, weights, groups) = _as_blocks(
        X, reading, features, y=y, sample_weight=weights, groups=groups
    )
    if not _is_in_parts(X):
        return read_batch(features, reading, classes, is_strict, X, weights, y, groups)
    reduce, reading = _reducer(X, {"sample_weight": weights, "y": y, "groups": groups}, reading)
    read = functools.partial(read_batch, features, reading, classes, is_strict)
    return Blocks(reduce, read, reading.missing == "use")


def _ledger_of_block(
    structure: str, features: Features, purpose: str | None, reading: Reading, X: Data, y: Data, weights: Data
) -> Ledger:
    ledger = Ledger(_core.Moments(structure, 0), State(features), purpose)
    ledger.update(X, y, weights, reading)
    return ledger


def moments_of(X: Data, sample_weight: Data, structure: str) -> _core.Moments:
    """The moments of a table, for a statistic that is read once. Rows in memory need no ledger."""
    if _is_in_parts(X):
        refuse_images(X)
        ledger = Ledger.empty(structure, "Moments")
        update_ledger(ledger, X, UNSET, sample_weight, Reading())
        moments, state = ledger.snapshot()
        state.require_rows(is_labelled=False)
        return moments
    rows = read_rows(X)
    sample_weight = in_row_order("sample_weight", sample_weight, X)
    return _core.summarise(structure, rows, read_weights(sample_weight, (rows.height,)))
