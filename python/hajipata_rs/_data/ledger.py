"""Moments that grow by one whole batch at a time.

A ledger holds the core's moments together with a `State`, which says what they are the moments of. A batch is
first read, which changes nothing. Then one call of the core adds it and replaces the state. No thread, signal
or fork can split that call, so there is no lock, and every snapshot is consistent.
"""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from .. import _core
from .._base.arguments import UNSET, Array, Data, choice, frozen
from .array_bands import record_of
from .categories import Categories, add_categories
from .classes import locate, union
from .data_arrays import axis_number
from .features import Features, describe_features, restore_features
from .kinds import is_data_array
from .labels import Labels
from .left_out import LeftOut, add_left_out, refuse_incomplete_rows, refuse_vanished_classes
from .rows import Reading, read_table, read_weights

Settings = dict[str, Any]

#: The classes of rows without labels.
ONE_CLASS = frozen(np.zeros(1, np.int64))


class UncountedCategoriesError(Exception):
    """The rows cannot be added before their categories are counted. No caller of the library sees this."""


class State:
    """All that is known of the moments at one time.

    Once a ledger holds it, only `model` and `derived` are filled in. Any other change makes a new one.
    """

    __slots__ = ("classes", "derived", "features", "findings", "left_out", "model", "settings")

    def __init__(
        self,
        features: Features,
        classes: Array = ONE_CLASS[:0],
        left_out: LeftOut | None = None,
        settings: Settings | None = None,
    ) -> None:
        #: Of width 0 until there are rows.
        self.features = features
        #: The sorted labels of the classes that have rows. Rows without labels are one class.
        self.classes = frozen(classes)
        self.left_out = left_out
        #: An estimator's settings at the update, which later calls of `set_params` must not change.
        self.settings = settings or {}
        #: The estimator's model, once it is built, and the arrays that were copied out of that.
        self.model: Any = None
        self.derived: dict[str, Any] = {}
        #: What the fit found besides the model.
        self.findings: dict[str, Any] = {}

    def require_rows(self, is_labelled: bool) -> None:
        """Refuse to fit unless there are rows, of every class that the labels held."""
        if self.left_out:
            refuse_vanished_classes(self.left_out, self.classes, self.features, is_labelled)
        if not len(self.classes):
            raise ValueError(
                "X has no rows to fit: it has 0 samples, or each is unlabelled or of weight zero"
            )


class Ledger:
    def __init__(self, moments: _core.Moments, state: State, purpose: str | None = None) -> None:
        """`purpose` is "model" or "rotation" if one will be made of the moments, and needs memory too."""
        self.core = _core.Ledger(moments, state)
        self.structure = moments.structure
        self.purpose = purpose

    @classmethod
    def empty(cls, structure: str, owner: str, purpose: str | None = None) -> Self:
        """`owner` is what error messages call the object that holds the ledger."""
        return cls(_core.Moments(structure, 0), State(Features(0, owner=owner)), purpose)

    @property
    def state(self) -> State:
        state: State = self.core.state
        return state

    def snapshot(self) -> tuple[_core.Moments, State]:
        return self.core.snapshot()

    def copy(self) -> Ledger:
        """Cheap: the numbers are shared until one of the two is updated."""
        return Ledger(*self.snapshot(), self.purpose)

    def copy_for(self, owner: str, settings: Settings | None = None, purpose: str | None = None) -> Ledger:
        """The same moments without the model, for another object."""
        moments, state = self.snapshot()
        features = state.features._replace(owner=owner)
        return Ledger(moments, State(features, state.classes, state.left_out, settings), purpose)

    def update(
        self,
        X: Data,
        y: Data,
        weights: Data,
        reading: Reading,
        settings: Settings | None = None,
        allowed: Array | None = None,
    ) -> None:
        """Add rows in memory. `y` is UNSET if they have no labels. A label outside `allowed` is an error."""
        features = self.state.features
        table = read_table(X, features if features.width else None, reading)
        # A batch with categories needs its own census, and a new ledger whose record has those weights.
        # Once a ledger has rows, the weights in its record are theirs, and would be added a second time.
        if table.uncounted or (features.categories and len(self.state.classes)):
            raise UncountedCategoriesError
        labels = None if y is UNSET else Labels("y", y, reading.unlabeled, table.shape)
        if labels and allowed is not None:
            locate("y", labels.classes, allowed)
        classes = labels.classes if labels else ONE_CLASS
        width = table.rows.width
        if self.purpose and len(classes) > len(self.state.classes):
            _core.require_room_to_fit(self.structure, width, len(classes), self.purpose == "rotation")
        numbers = labels.number(np.arange(len(classes))) if labels else None
        batch = _core.Batch(table.rows, numbers, read_weights(weights, table.shape))
        addition, present, lost = self.core.read(batch, len(classes))
        if is_data_array(X) and not features.width:
            features = record_of(X, axis_number(X, reading.axis), features.owner)
        else:
            features = Features(width, table.names, categories=features.categories)
        left_out = None
        if lost:
            positions, rows, gaps = zip(*lost, strict=True)
            left_out = LeftOut(classes[list(positions)], np.array(rows, np.int64), np.array(gaps, np.int64))
            if reading.missing == "use":
                refuse_incomplete_rows(left_out, features)
        classes = classes if len(present) == len(classes) else classes[present]
        self._commit(addition, State(features, classes, left_out), settings)

    def add(
        self, other: Ledger, settings: Settings | None = None, counted: tuple[Categories, ...] = ()
    ) -> None:
        """If the categories of `other` were `counted` over all its rows, those weights replace its own."""
        if other.structure != self.structure:
            raise ValueError(
                f"cannot add moments that keep {self.structure} and {other.structure} covariances"
            )
        moments, added = other.snapshot()
        if counted:
            added = State(added.features._replace(categories=counted), added.classes, added.left_out)
        self._commit(_core.Addition(moments), added, settings)

    def _commit(self, addition: _core.Addition, added: State, settings: Settings | None) -> None:
        if not len(added.classes) and added.left_out is None:
            # An empty batch does not settle which columns later ones must have.
            added = State(Features(0))
        # If another thread commits first, the classes are placed again among its classes.
        while True:
            before = self.state
            classes, ours, theirs = union(before.classes, added.classes)
            after = State(
                _joint_features(before.features, added.features),
                classes,
                add_left_out(before.left_out, added.left_out),
                settings,
            )
            if self.core.commit(before, after, addition, (ours.tolist(), theirs.tolist()), len(classes)):
                return

    def __add__(self, other: Ledger) -> Ledger:
        total = self.copy()
        total.add(other)
        return total

    def __reduce__(self) -> tuple[Any, ...]:
        """Only Dask pickles a bare ledger, between the workers of one fit. They need the rows' hashes."""
        moments, state = self.snapshot()
        archive = _core.Archive()
        description = describe_moments(moments, state, archive)
        if moments.class_count:
            moments.store_hashes(archive)
        return _receive, (description, archive.encode("null"), state.features.owner)


def _receive(description: dict[str, Any], contents: bytes, owner: str) -> Ledger:
    return Ledger(*restore_moments(description, _core.Archive.decode(contents)[0], owner))


def _joint_features(ours: Features, theirs: Features) -> Features:
    if ours.width and theirs.width and ours.width != theirs.width:
        raise ValueError(f"cannot add moments of {ours.width} and {theirs.width} features")
    if ours.names and theirs.names and ours.names != theirs.names:
        raise ValueError(f"cannot add moments of the columns {ours.names} and {theirs.names}")
    meanings = [[(band.name, band.scale, band.offset) for band in each.used_bands] for each in (ours, theirs)]
    if all(meanings) and meanings[0] != meanings[1]:
        raise ValueError("cannot add moments of bands that differ in their names, order, scales or offsets")
    categories = ours.categories or theirs.categories
    if ours.width and theirs.width:
        categories = add_categories(ours.categories, theirs.categories)
    width, names, bands = ours.width or theirs.width, ours.names or theirs.names, ours.bands or theirs.bands
    return Features(width, names, bands, ours.owner, categories)


def describe_moments(moments: _core.Moments, state: State, archive: _core.Archive) -> dict[str, Any]:
    """Put the arrays of a snapshot in `archive`, and return the rest."""
    if moments.class_count:
        moments.store(archive)
    description: dict[str, Any] = {
        "covariance": moments.structure,
        "classes": state.classes,
        **describe_features(state.features),
    }
    if state.left_out:
        description["left_out"] = state.left_out._asdict()
    return description


def restore_moments(
    description: dict[str, Any], archive: _core.Archive, owner: str
) -> tuple[_core.Moments, State]:
    structure = choice("covariance", description["covariance"], "full", "pooled", "diagonal")
    moments = _core.Moments.restore(archive) or _core.Moments(structure, 0)
    if (moments.structure, (moments.class_count,)) != (structure, description["classes"].shape):
        raise ValueError("its moments are not those that it describes")
    left_out = description.get("left_out")
    width = moments.width or (np.shape(left_out["gaps"])[1] if left_out else 0)
    features = restore_features(description, width, owner)
    return moments, State(features, description["classes"], LeftOut.restore(left_out, width))


def lacks_moments(moments: _core.Moments, state: State) -> bool:
    """Whether the model came without moments, as one that was made from parameters does."""
    return state.model is not None and not moments.class_count
