"""The endings of compressed text files."""

from __future__ import annotations

import os

#: pyarrow's name for the format of each.
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".br": "brotli"}


def split_compression(path: str) -> tuple[str, str | None]:
    """The name without the ending of a compression, and that compression."""
    stem, ending = os.path.splitext(path)
    return (stem, COMPRESSIONS[ending.lower()]) if ending.lower() in COMPRESSIONS else (path, None)
