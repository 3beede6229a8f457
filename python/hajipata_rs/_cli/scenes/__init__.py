"""The commands on scenes, window by window.

`opening` gives rasters that cannot reach the network, and `scene` stacks them. `bands` says what each band
holds, `features` which of them a model takes, and `pixels` reads those. `labels` pairs them with a label
raster, polygons or points, and `outputs` writes the answers. Each verb has a module that joins these.
"""

from .assessing import assess
from .clustering import cluster
from .describing import band_values, summary
from .evaluating import reports
from .fitting import fit
from .formats import holds_raster, is_geotiff_name
from .predicting import predict

__all__ = [
    "assess",
    "band_values",
    "cluster",
    "fit",
    "holds_raster",
    "is_geotiff_name",
    "predict",
    "reports",
    "summary",
]
