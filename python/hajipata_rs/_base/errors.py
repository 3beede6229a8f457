"""The package's exceptions and warnings, and the error for a missing optional library."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

_Problem = TypeVar("_Problem", bound=Exception)


class Row(NamedTuple):
    """A row that a message mentions. Its `number` is None if that is unknown."""

    number: int | None
    title: str | None = None

    def __str__(self) -> str:
        return self.title or f"row {self.number}"


class Column(NamedTuple):
    """A column that a message mentions."""

    position: int
    title: str

    def __str__(self) -> str:
        return self.title


class DataError(ValueError):
    """A fault in the data, with the `row`, the `column` and the class's `label` where it lies.

    Each is None where it does not apply. Rows and columns count from 0, and pixels count as rows.

    >>> try:
    ...     hp.mean([[1, 2], [3, np.inf]])
    ... except hp.DataError as error:
    ...     print(error.row, error.column, error.label)
    ...     print(error.located(101, "line 103", columns=["width", "height"]))
    1 1 None
    X has infinity at line 103, height
    """

    __module__ = "hajipata_rs"

    def __init__(self, *phrases: str | Row | Column, label: Any = None, advice: str | None = None) -> None:
        """The message is the `phrases`, and then any `advice` on missing values."""
        super().__init__("".join(map(str, phrases)) + (f". {advice}" if advice else ""))
        self.row = next((phrase.number for phrase in phrases if isinstance(phrase, Row)), None)
        self.column = next((phrase.position for phrase in phrases if isinstance(phrase, Column)), None)
        self.label = label
        self._phrases = phrases
        self._advice = advice

    def located(
        self,
        row: int | None,
        place: str | None = None,
        columns: Sequence[str] | None = None,
        advice: str | None = None,
    ) -> DataError:
        """The same fault, for a caller who passed a part of its data, and knows that this is its `row`.

        The message calls the row `place`, and the columns by these titles. If it says what to do about
        missing values, it gives this `advice` instead.
        """

        def renamed(phrase: str | Row | Column) -> str | Row | Column:
            if isinstance(phrase, Row):
                return Row(row, place)
            if isinstance(phrase, Column) and columns:
                return Column(phrase.position, columns[phrase.position])
            return phrase

        advice = self._advice and (advice or self._advice)
        return DataError(*map(renamed, self._phrases), label=self.label, advice=advice)


class NotFittedError(ValueError, AttributeError):
    """A model was used before it had enough data.

    >>> try:
    ...     hp.QDA().predict(X)
    ... except hp.NotFittedError as error:
    ...     print(error)
    This QDA is not fitted yet: call fit first
    """

    __module__ = "hajipata_rs"


class DataConversionWarning(UserWarning):
    """An argument was reshaped to the form that a call needs.

    >>> import warnings
    >>> warnings.filterwarnings("ignore", category=hp.DataConversionWarning)
    >>> hp.LDA().fit(X, y[:, None]).classes_
    array([0, 1, 2])
    """

    __module__ = "hajipata_rs"


class ConvergenceWarning(UserWarning):
    """A fit reached `max_iter` before it converged.

    >>> import warnings
    >>> warnings.filterwarnings("ignore", category=hp.ConvergenceWarning)
    >>> hp.GaussianMixture(3, max_iter=1).fit(X).converged_
    False
    """

    __module__ = "hajipata_rs"


@functools.cache
def _joined(ours: type[Exception], theirs: type[Exception]) -> type[Any]:
    def reduce(self: Exception) -> tuple[Any, ...]:
        return compatible, (ours, *self.args)

    return type(ours.__name__, (ours, theirs), {"__module__": ours.__module__, "__reduce__": reduce})


def compatible(kind: type[_Problem], message: str) -> _Problem:
    """An instance of `kind` that is also scikit-learn's class of that name, if scikit-learn is in use."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), kind.__name__, None)
    ours: Any = kind
    problem: _Problem = (_joined(ours, theirs) if theirs else ours)(message)
    return problem


def require(module: str, extra: str) -> Any:
    """Import an optional library, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as cause:
        library = module.partition(".")[0]
        raise ImportError(
            f"this needs {library}: run `pip install {library}`, or install hajipata_rs with its "
            f'"{extra}" extra (`pip install ".[{extra}]"` in its source folder)'
        ) from cause
