"""The classifiers that assume no correlation between features, so that each covariance is a diagonal."""

from __future__ import annotations

from typing import Any

from .._base.arguments import Floats
from .gaussian_classifier import StreamingClassifier


class NaiveBayes(StreamingClassifier):
    """Gaussian naive Bayes: variances for each class, and no correlations. The settings are as in `QDA`.

    >>> hp.NaiveBayes().fit(X, y).variances_.shape
    (3, 4)
    """

    __module__ = "hajipata_rs"
    _family = "diag"
    _structures = ("diagonal", "full")

    def __init__(
        self, priors: Any = None, costs: Any = None, ddof: float = 0, missing: str = "raise"
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.ddof = ddof
        self.missing = missing

    @property
    def variances_(self) -> Floats:
        """The variances in use, (K, d)."""
        return self._derived("variances", lambda model: model.covariances().reshape(-1, model.width))


class NearestMean(StreamingClassifier):
    """One variance for all features and classes. With its default of equal priors, the nearest mean wins.

    >>> hp.NearestMean().fit([[0], [1], [10]], ["low", "low", "high"]).predict([[5], [6]])
    array(['low', 'high'], dtype='<U4')
    """

    __module__ = "hajipata_rs"
    _family = "tied_spherical"
    _structures = ("diagonal", "pooled", "full")
    _default_priors = "equal"

    def __init__(self, priors: Any = None, costs: Any = None, missing: str = "raise") -> None:
        self.priors = priors
        self.costs = costs
        self.missing = missing

    @property
    def variance_(self) -> float:
        """σ²: the mean of the pooled variances."""
        return float(self._fitted()[0].covariances().max())
