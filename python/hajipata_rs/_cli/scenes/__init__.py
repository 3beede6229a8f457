"""The commands on scenes, window by window.

`opening` gives rasters that cannot reach the network, and `scene` stacks them. `bands` says what each band
holds, `features` which of them a model takes, and `pixels` reads those. `labels` pairs them with a label
raster, polygons or points, and `outputs` writes the answers. Each verb has a module that joins these.
"""

from .assessing import assess
from .behind import files_behind
from .clustering import cluster
from .evaluating import reports
from .fitting import fit
from .formats import holds_raster, is_geotiff_name
from .outputs import own_side_files
from .predicting import predict

__all__ = [
    "assess",
    "cluster",
    "files_behind",
    "fit",
    "holds_raster",
    "is_geotiff_name",
    "own_side_files",
    "predict",
    "reports",
]
