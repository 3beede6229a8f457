"""Fast Gaussian classifiers, covariance, whitening, densities and polynomial regression.

In the shapes of arrays, n counts rows, d features, and K classes or components.

The examples in every docstring start from these lines:

>>> import numpy as np
>>> import hajipata_rs as hp
>>> y = np.arange(3).repeat(100)
>>> X = np.random.default_rng(0).standard_normal((300, 4)) + 8 * y[:, None]
"""

import typing as _typing

from ._base.errors import ConvergenceWarning, DataConversionWarning, DataError, NotFittedError
from ._base.runtime import get_threads, runtime_info, set_threads
from ._core import VERSION as __version__
from ._data.bands import Band
from ._data.batches import Batches
from ._data.features import Features
from ._models.diagonal import NaiveBayes, NearestMean
from ._models.discriminants import LDA, QDA
from ._models.gaussian import Gaussian
from ._models.mda import MDA
from ._models.mixture import GaussianMixture
from ._models.moments import ClassMoments, Moments
from ._models.polynomial import PolynomialRegression, compare_degrees
from ._models.rda import RDA
from ._models.statistics import correlation, covariance, mean, symmetric_eigen
from ._models.transforms import Decorrelator, Standardizer, Whitener
from ._results.boundary import Boundary
from ._results.classification import NO_DATA, REJECTED, Classification
from ._results.evaluation import evaluate
from ._results.report import Report
from ._store.stored import load

__all__ = [
    "LDA",
    "MDA",
    "NO_DATA",
    "QDA",
    "RDA",
    "REJECTED",
    "Band",
    "Batches",
    "Boundary",
    "ClassMoments",
    "Classification",
    "ConvergenceWarning",
    "DataConversionWarning",
    "DataError",
    "Decorrelator",
    "Features",
    "Gaussian",
    "GaussianMixture",
    "Moments",
    "NaiveBayes",
    "NearestMean",
    "NotFittedError",
    "PolynomialRegression",
    "Report",
    "Standardizer",
    "Whitener",
    "__version__",
    "compare_degrees",
    "correlation",
    "covariance",
    "evaluate",
    "get_threads",
    "load",
    "mean",
    "runtime_info",
    "set_threads",
    "symmetric_eigen",
]


if _typing.TYPE_CHECKING:
    from . import plot as plot
else:
    # A type checker that saw this function would accept any name.
    def __getattr__(name: str) -> object:
        """Import `plot`, and with it Matplotlib, on first use."""
        if name == "plot":
            import importlib

            return importlib.import_module(".plot", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), "plot"})
