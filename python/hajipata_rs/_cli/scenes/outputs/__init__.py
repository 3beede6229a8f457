"""The rasters that `predict` writes: `kinds` says what each holds, and `geotiffs` writes them together."""

from .geotiffs import write_outputs
from .kinds import confidence_output, map_output, probabilities_output
from .side_files import own_side_files

__all__ = ["confidence_output", "map_output", "own_side_files", "probabilities_output", "write_outputs"]
