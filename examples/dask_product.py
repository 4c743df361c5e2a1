"""Multiplies two matrices on a Dask cluster whose workers have offblas. See docs/dask.md."""

# Dask has no type annotations for these functions.
# mypy: allow-untyped-calls

import argparse

import dask.array as da
import numpy as np
from dask.distributed import Client


def summary() -> str:
    """Runs in a Dask worker, and says where that worker's calls have run."""
    import offblas

    return str(offblas.summary())


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scheduler", help="such as tcp://127.0.0.1:8786")
parser.add_argument(
    "chunk", nargs="?", type=int, default=4000, help="the order of a chunk"
)
options = parser.parse_args()

with Client(options.scheduler) as client:
    client.wait_for_workers(2, timeout=300)
    order = 3 * options.chunk
    a = da.random.default_rng(1).random((order, order), chunks=options.chunk)
    # The sum of the elements of a @ a can also be found without multiplying matrices.
    found, expected = da.compute((a @ a).sum(), (a.sum(axis=0) * a.sum(axis=1)).sum())
    assert np.isclose(found, expected, rtol=1e-10)
    for address, text in client.run(summary).items():
        print(f"{address}\n{text}\n")
