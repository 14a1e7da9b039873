"""Times the same fits on a loopback cluster with one Dask worker and with two.

It starts the servers of `make test-cluster`. Each worker has one thread and reads from S3.
"""

import argparse
import statistics
from collections import defaultdict
from functools import partial
from typing import Any

from benchmarks import inputs
from benchmarks.contest import timed
from benchmarks.service import parquet
from tests.cluster.servers import Cluster
from tests.server import Server

COLUMNS = 20
FITS: dict[str, dict[str, Any]] = {
    "Linear": {},
    "Quadratic, 230 terms": {"estimator": {"kind": "linear", "basis": {"degree": 2}}},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with Cluster(workers=2) as cluster:
        cluster.start()
        replica = cluster.enter_context(cluster.replica(**cluster.new_store()))
        dataset = replica.upload(parquet(inputs.linear(options.rows, COLUMNS)))
        replica.train(dataset)  # imports and connections, on both workers
        two = time_fits(replica, dataset, options.repeats)
        cluster.workers[1].kill()
        one = time_fits(replica, dataset, options.repeats)
    print(f"{options.rows:,} rows of {COLUMNS} features, with 5-fold validation\n")
    print("| Fit | One worker | Two workers | Speed-up |\n|---|--:|--:|--:|")
    for fit in FITS:
        print(f"| {fit} | {one[fit]:.2f} s | {two[fit]:.2f} s | {one[fit] / two[fit]:.2f}× |")


def time_fits(replica: Server, dataset: dict[str, Any], repeats: int) -> dict[str, float]:
    """The median seconds of each fit, from its request to its answer."""
    seconds = defaultdict(list)
    for _ in range(repeats):
        for fit, recipe in FITS.items():
            taken, _ = timed(partial(replica.train, dataset, **recipe))
            seconds[fit].append(taken)
    return {fit: statistics.median(times) for fit, times in seconds.items()}


if __name__ == "__main__":
    main()
