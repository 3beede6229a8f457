"""Draws the chart of the performance page from a run saved with `--benchmark-json`.

python benches/chart.py results.json docs/images/speed.png
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

COLOURS = {"pixels": "#0072B2", "sensors": "#E69F00", "spectra": "#009E73", "embeddings": "#CC79A7"}

runs = [
    run
    for run in json.loads(Path(sys.argv[1]).read_text())["benchmarks"]
    if run["name"].startswith("bench_headline")
]
ratios = {(run["params"]["workload"], run["params"]["name"]): run["extra_info"]["ratio"] for run in runs}
jobs = list(dict.fromkeys(job for _, job in ratios))
figure, ax = plt.subplots(figsize=(10, 4), layout="constrained")
for place, (workload, colour) in enumerate(COLOURS.items()):
    heights = [ratios.get((workload, job), np.nan) for job in jobs]
    bars = ax.bar(np.arange(len(jobs)) + 0.22 * (place - 1.5), heights, 0.21, color=colour, label=workload)
    ax.bar_label(bars, fmt="%.1f", fontsize=7)
ax.axhline(1, color="0.3", lw=0.8, ls=":")
ax.set_xticks(range(len(jobs)), jobs, fontsize=8)
ax.set(xlabel="job", ylabel="fastest peer's time / ours")
ax.legend(title="workload")
figure.savefig(sys.argv[2], dpi=90)
