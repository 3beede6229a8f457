"""Pictures of the models. Each function returns a Matplotlib figure. Needs the `plot` extra."""

from ._polynomials import degrees, polynomial
from ._regions import decision_regions, density
from ._transforms import transforms

__all__ = ["decision_regions", "degrees", "density", "polynomial", "transforms"]
