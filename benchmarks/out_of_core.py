"""Trains on a table that is never in memory, and reports the peak of private memory.

The table is one seeded piece many times over, so its exact fit is that of the piece.
"""

import argparse
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl

from benchmarks import inputs
from benchmarks.service import Service
from benchmarks.workbench import Failed, Workbench

PIECE_ROWS = 250_000
COLUMNS = 20
MEGABYTE = 2**20
SAMPLE_SECONDS = 0.05
CHECKED_ROWS = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000, help="needs 500 B of disk a row")
    options = parser.parse_args()
    copies = max(options.rows // PIECE_ROWS, 1)
    piece = inputs.linear(PIECE_ROWS, COLUMNS)
    print(f"{copies * PIECE_ROWS:,} rows of {COLUMNS} features, with 5-fold validation\n")
    print("| Step | Seconds | Peak private memory of the server and its workers |\n|---|--:|--:|")
    with Workbench(scale=1) as bench:
        file = bench.folder / "table.parquet"
        pl.concat([piece.lazy()] * copies).sink_parquet(file, compression="uncompressed")
        limit = file.stat().st_size // MEGABYTE + 1
        service = Service(bench, prefix=["env", f"ORDINATE_MAX_UPLOAD_MB={limit}"])
        with measuring("Upload as Parquet", service):
            dataset = service.upload_file(file)["id"]
        file.unlink()
        with measuring("Linear fit", service):
            model = service.train(dataset)
        check_against_memory(service, model["id"], piece)


@contextmanager
def measuring(step: str, service: Service) -> Iterator[None]:
    has_ended = threading.Event()
    measurements = [service.memory(private=True)]

    def watch() -> None:
        while not has_ended.wait(SAMPLE_SECONDS):
            measurements.append(service.memory(private=True))

    threading.Thread(target=watch, daemon=True).start()
    started = time.perf_counter()
    try:
        yield
    finally:
        has_ended.set()
    seconds = time.perf_counter() - started
    print(f"| {step} | {seconds:.1f} | {max(measurements) / MEGABYTE:,.0f} MB |", flush=True)


def check_against_memory(service: Service, model: str, piece: pl.DataFrame) -> None:
    features = piece.drop("y").to_numpy()
    target = piece["y"].to_numpy()
    terms = np.column_stack([features, np.ones(len(target))])
    weights, *_ = np.linalg.lstsq(terms, target)
    expected = terms[:CHECKED_ROWS] @ weights
    rows = features[:CHECKED_ROWS].tolist()
    answer = service.post(f"/models/{model}/predict", json={"rows": rows})
    difference = np.abs(answer.json()["predictions"] - expected).max()
    if not difference < 1e-9:
        raise Failed(f"Predictions differ by {difference:.1e} from least squares in memory.")
    print(f"\nPredictions are within {difference:.0e} of least squares in memory.")


if __name__ == "__main__":
    main()
