"""The commands on scenes, window by window.

`commands` joins the other modules. `opening` gives a raster that cannot reach the network. `bands` says what
each of its bands holds, `matching` which of them a model takes, and `pixels` reads those. `labels` pairs them
with a label raster, and `maps` writes the answers.
"""

from .commands import cluster, fit, predict, reports
from .opening import is_raster

__all__ = ["cluster", "fit", "is_raster", "predict", "reports"]
