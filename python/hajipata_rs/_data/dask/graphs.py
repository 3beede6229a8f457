"""The steps of a Dask graph that decide the order of a frame's rows.

A merge, a sort or `set_index` deals rows into new partitions. Their order then depends on how the input was
cut, which Dask's optimiser decides anew for each selection of columns. The shuffle on disk, which is the
default without a cluster, also keeps the order in which its tasks happened to run. An array that was made
from a frame has nothing left of the frame but the graph, so the steps are recognised by their keys.
"""

from __future__ import annotations

import collections
import re
from collections.abc import Iterator
from typing import Any

from ..._base.arguments import Data
from ..._base.errors import require

_SHUFFLE = re.compile(r"((disk|task|simple|p2p)shuffle|hashjoinp2p|broadcastjoin)-")
#: Dask joins small Parquet files into one partition: the fewer the columns, the more files.
_JOINED_READ = re.compile(r"read_?parquet\w*-fused(-parq)?-[0-9a-f]+$")
#: `repartition(partition_size=...)` cuts by bytes, so its partitions depend on the columns too.
_CUT_BY_SIZE = "repartitionsize-"
_PARTITION_MERGE = "blockwisemerge-"
_SORT_INTO_RANGES = "set_partitions_pre-"
_DISK_WRITE = "shuffle-partition-"


def _step(key: Any) -> str:
    """The tasks of one step have the keys (step, 0), (step, 1) and so on."""
    return str(key[0] if isinstance(key, tuple) else key)


def _tasks(data: Data) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """The step and the arguments of each task that has yet to run."""
    pending = list(data.__dask_graph__().items())
    while pending:
        key, task = pending.pop()
        # A task is a tuple or an object that holds a function. Persisted results keep only their keys.
        if isinstance(task, tuple) and task and callable(task[0]):
            yield _step(key), task[1:]
        elif hasattr(type(task), "func"):
            yield _step(key), task.args
            # A fused task holds the graph of the tasks that it replaces.
            if task.args and isinstance(task.args[0], dict):
                pending += task.args[0].items()


def reordering_steps(data: Data) -> dict[str, int]:
    """The steps on which the order of the rows depends, each with its number of tasks."""
    sizes = collections.Counter(step for step, _ in _tasks(data))
    steps = [step for step in sizes if _SHUFFLE.match(step)]
    if steps or any(step.startswith(_PARTITION_MERGE) for step in sizes):
        steps += [step for step in sizes if _JOINED_READ.match(step) or step.startswith(_CUT_BY_SIZE)]
    return {step: sizes[step] for step in steps}


def _outline(data: Data) -> list[tuple[str, int]]:
    """The kind and the size of each reordering step."""
    outline = []
    for step, size in reordering_steps(data).items():
        # Two cuts by size may make as many partitions in other places, so only the very same step will do.
        kind = step if step.startswith(_CUT_BY_SIZE) else step.partition("-")[0]
        outline.append((kind, size))
    return sorted(outline)


def _sort_bounds(data: Data) -> set[str]:
    """Where each sort cuts its keys into partitions. Dask draws that at random, and ties depend on it."""
    bounds = [arguments[1] for step, arguments in _tasks(data) if step.startswith(_SORT_INTO_RANGES)]
    return {repr(each.tolist()) for each in bounds}


def are_reordered_alike(first: Data, second: Data) -> bool:
    """Whether the rows of both go through the same steps, or through copies that work in the same way."""
    return _outline(first) == _outline(second) and _sort_bounds(first) == _sort_bounds(second)


def _after(earlier: Any, result: Any) -> Any:
    """As a task, it waits for the key `earlier`."""
    return result


def repeatable_graph(data: Data, name: str) -> Any:
    """The graph of `data` in a layer called `name`, in which every run gives the rows in the same order.

    Each task that writes a partition of a shuffle to disk is made to wait for the one before it.
    """
    tasks = dict(data.__dask_graph__())
    for key, task in tasks.items():
        if _step(key).startswith(_DISK_WRITE) and key[1] > 0:
            tasks[key] = (_after, (key[0], key[1] - 1), task)
    graph_type = require("dask.highlevelgraph", "dask").HighLevelGraph
    return graph_type.from_collections(name, tasks, dependencies=())


def repeatable_array(array: Data) -> Data:
    if not any(_step(key).startswith(_DISK_WRITE) for key in array.__dask_graph__()):
        return array
    return type(array)(repeatable_graph(array, array.name), array.name, array.chunks, meta=array._meta)
