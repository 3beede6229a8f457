"""What `--json` prints."""

from __future__ import annotations

import json
import math
from typing import Any

import numpy as np

from .. import Report


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "mM":
        return list(map(str, value))
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(values: dict[str, Any] | list[dict[str, Any]]) -> None:
    print(json.dumps(_plain(values), default=str))


def report_values(report: Report) -> dict[str, Any]:
    rows = report.confusion.sum()
    names = ("accuracy", "kappa", "classes", "confusion", "recall", "precision", "no_data")
    return {"rows": rows, "errors": rows - report.confusion.trace()} | {
        name: getattr(report, name) for name in names
    }
