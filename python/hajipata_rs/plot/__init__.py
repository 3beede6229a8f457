"""Pictures of the models. Each function returns a Matplotlib figure. Needs the `plot` extra."""

from ._maps import map
from ._polynomials import degrees, polynomial
from ._regions import decision_regions, density
from ._spectra import spectra
from ._transforms import transforms

__all__ = ["decision_regions", "degrees", "density", "map", "polynomial", "spectra", "transforms"]
