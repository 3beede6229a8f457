"""A table that is never in memory whole: streamed in Python, then by the command. Needs the `cli` extra.

The argument is the number of batches of 100,000 rows. Memory use does not depend on it.
"""

import subprocess
import sys

import hajipata_rs as hp
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

rng = np.random.default_rng(0)
states, features = np.array(["idle", "running", "worn"]), ["heat", "noise", "vibration"]


def readings():
    state = rng.integers(3, size=100_000)
    values = {name: rng.normal(3 * state, 1 + state / 2) for name in features}
    return pa.record_batch(values | {"state": states[state]})


with pq.ParquetWriter("sensors.parquet", readings().schema) as writer:
    for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 10):
        writer.write_batch(readings())

model = hp.QDA()
for batch in pq.ParquetFile("sensors.parquet").iter_batches():
    model.partial_fit(batch.select(features), batch["state"])
print(model.summary(), end="\n\n", flush=True)

for command in (
    "fit sensors.parquet --label state -o machine.safetensors",
    "predict machine.safetensors sensors.parquet --keep state -o answers.parquet",
    "evaluate machine.safetensors sensors.parquet --label state",
):
    subprocess.run([sys.executable, "-m", "hajipata_rs", *command.split()], check=True)
print(
    "the command's model equals the streamed one:",
    np.allclose(hp.load("machine.safetensors").means_, model.means_),
)
