"""Scenes, window by window.

`opening` gives rasters that cannot reach the network, and `scene` stacks them. `bands` says what each band
holds, `features` which of them a model takes, and `pixels` reads those. `labels` pairs them with a label
raster, polygons or points, and `outputs` writes the answers. `feeding` and `answers` join these for the
verbs.
"""

from .answers import for_predict
from .assessing import assess
from .behind import files_behind
from .feeding import for_cluster, for_evaluate, for_fit
from .formats import holds_raster, is_geotiff_name
from .outputs import own_side_files

__all__ = [
    "assess",
    "files_behind",
    "for_cluster",
    "for_evaluate",
    "for_fit",
    "for_predict",
    "holds_raster",
    "is_geotiff_name",
    "own_side_files",
]
