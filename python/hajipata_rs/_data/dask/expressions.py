"""The expressions behind Dask frames, which show where rows come from and whether their order is certain."""

from __future__ import annotations

from typing import Any

from ..._base.arguments import Data
from ..._base.errors import require
from .graphs import reordering_steps


def _expressions() -> Any:
    return require("dask.dataframe.dask_expr._expr", "dask")


def _row_sources(frame: Data) -> dict[str, Any]:
    """The nearest steps, by name, from which `frame` is computed one partition at a time."""
    sources = {}
    seen = set()
    pending = [frame.expr]
    while pending:
        step = pending.pop()
        if step._name in seen:
            continue
        seen.add(step._name)
        inputs = step.dependencies() if isinstance(step, _expressions().Blockwise) else []
        # An input that every partition gets whole, such as a mean, brings no rows.
        inputs = [each for each in inputs if each.ndim > 0 and each.npartitions == step.npartitions]
        if inputs:
            pending += inputs
        else:
            sources[step._name] = step
    return sources


def share_partitions(*frames: Data) -> bool:
    """Whether partition i of each frame is computed from the very same rows."""
    sources = _row_sources(frames[0]).keys()
    return all(_row_sources(frame).keys() == sources for frame in frames[1:])


def _first(*partitions: Any) -> Any:
    return partitions[0]


def optimise_together(frames: list[Data]) -> list[Data]:
    """The frames, ready to run. What they shared before they were optimised, they still share.

    Optimised alone, `t[["a", "b"]]` and `t["k"]` would each get their own reads and shuffles.
    """
    if len(frames) > 1 and share_partitions(*frames):
        # This step never runs. It only shows the optimiser which columns are needed in all.
        joined = frames[0].map_partitions(_first, *frames[1:], meta=frames[0]._meta)
        inputs = joined.optimize(fuse=False).expr.dependencies()
        together = [type(frame)(expression) for frame, expression in zip(frames, inputs, strict=True)]
        if share_partitions(*together):
            return together
    apart = [frame.optimize() for frame in frames]
    if len(frames) > 1 and any(map(reordering_steps, apart)):
        # Unoptimised frames read every column, but keep their common shuffles.
        return [type(frame)(frame.expr.lower_completely()) for frame in frames]
    return apart


def _shuffles() -> Any:
    return require("dask.dataframe.dask_expr._shuffle", "dask")


def _has_repeats(keys: Any) -> bool:
    return bool(keys.duplicated().any())


def _has_ties(sort: Any) -> bool:
    """Whether two rows have the same sort key. They would be in one partition. This costs a pass."""
    dask = require("dask", "dask")
    frame = require("dask.dataframe.dask_expr", "dask").new_collection(sort)
    keys = frame.index if isinstance(sort, _shuffles().SetIndex) else frame[sort.by]
    return any(dask.compute(*map(dask.delayed(_has_repeats), keys.to_delayed())))


def has_certain_order(frame: Data) -> bool:
    """Whether the rows come in one order, however and with whichever columns the frame is computed."""
    source, *others = _row_sources(frame).values()
    if not others and isinstance(source, _shuffles().SetIndex | _shuffles().SortValues):
        if not _has_ties(source):
            return True
        # `compute` sorts all rows at once, which orders ties otherwise than sorting each partition does.
        if isinstance(source, _shuffles().SortValues) and source.npartitions > 1:
            return False
    return not reordering_steps(frame.optimize())


def as_argument(delayed: Any) -> Any:
    """A delayed value in the form in which `map_partitions` computes it before passing it on."""
    year, month = map(int, require("dask", "dask").__version__.split(".")[:2])
    return _expressions()._DelayedExpr(delayed) if (year, month) < (2025, 5) else delayed
