"""The package's exception and warnings, and the error for a missing optional library."""

from __future__ import annotations

import functools
import importlib
import sys
from typing import Any, TypeVar

_Problem = TypeVar("_Problem", bound=Exception)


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
