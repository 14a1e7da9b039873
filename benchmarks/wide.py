"""Ordinate's other features, each at a size and at ten times that size, on awkward tables."""

import statistics
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks import calls, inputs
from benchmarks.contest import duration, megabytes, timed
from benchmarks.service import ORDINATE, Service
from benchmarks.workbench import Workbench

HEADINGS = ["Feature", "Table", "Size", "Time", "Time at 10×", "Growth", "Extra memory", "At 10×"]
TRAINING_ROWS = 1000
SAMPLE_SECONDS = 0.01
NUMBERS = (inputs.wide, inputs.ill_conditioned)
FAMILIES = {
    "linear": {"kind": "linear"},
    "polynomial": {
        "kind": "linear",
        "basis": {"kind": "polynomial", "degree": 3, "interactions": False},
    },
    "gaussian": {"kind": "linear", "basis": {"kind": "gaussian", "centers": 100}},
    "bspline": {"kind": "linear", "basis": {"kind": "bspline"}},
    "lasso": {"kind": "linear", "penalty": {"kind": "lasso"}},
    "kernel-ridge": {"kind": "kernel_ridge"},
    "svr": {"kind": "svr"},
    "mlp": {"kind": "mlp"},
}

Table = Callable[[int], pl.DataFrame]
Work = Callable[[], object]


@dataclass(frozen=True)
class Scenario:
    bench: Workbench
    service: Service
    table: Table
    size: int

    def model_and_rows(self, family: str = "linear") -> tuple[str, pl.DataFrame]:
        """A model trained on a fixed number of rows, and `size` other rows."""
        table = self.table(TRAINING_ROWS + self.size)
        model = self.service.model(table.head(TRAINING_ROWS), estimator=FAMILIES[family])
        return model, table.tail(self.size)

    def saved(self, table: pl.DataFrame, suffix: str = "csv") -> Path:
        file = self.bench.folder / f"table.{suffix}"
        WRITERS[suffix](table, file)
        return file


@dataclass(frozen=True)
class Feature:
    prepare: Callable[[Scenario], Work]
    size: int
    tables: tuple[Table, ...] = (*NUMBERS, inputs.categorical, inputs.gappy)

    def rows(self, bench: Workbench, name: str, repeats: int) -> Iterator[list[str]]:
        """One row under HEADINGS for each table."""
        service = Service(bench)
        size = bench.size(self.size, least=50)
        for table in self.tables:
            small, small_memory = self._measure(Scenario(bench, service, table, size), repeats)
            large, large_memory = self._measure(Scenario(bench, service, table, 10 * size), repeats)
            times = [duration(small), duration(large), f"{large / small:.1f}×"]
            memory = [megabytes(small_memory), megabytes(large_memory)]
            yield [name, table.__name__.replace("_", "-"), f"{size:,}", *times, *memory]

    def _measure(self, scenario: Scenario, repeats: int) -> tuple[float, float]:
        """The median seconds, and the most memory added during an untimed first run."""
        work = self.prepare(scenario)
        before = scenario.service.memory()
        peak = before
        with ThreadPoolExecutor(1) as pool:
            first_run = pool.submit(work)
            while wait([first_run], timeout=SAMPLE_SECONDS).not_done:
                peak = max(peak, scenario.service.memory())
            first_run.result()
        seconds = statistics.median(timed(work)[0] for _ in range(repeats))
        return seconds, peak - before


def _write_messy(table: pl.DataFrame, file: Path) -> None:
    """As a European spreadsheet saves it, under a title."""
    text = table.write_csv(
        separator=";", decimal_comma=True, line_terminator="\r\n", null_value="NA"
    )
    file.write_text(f"Quarterly export\r\n\r\n{text}", encoding="utf-8-sig", newline="")


WRITERS: dict[str, Callable[[pl.DataFrame, Path], Any]] = {
    "csv": pl.DataFrame.write_csv,
    "parquet": pl.DataFrame.write_parquet,
    "json": pl.DataFrame.write_json,
    "jsonl": pl.DataFrame.write_ndjson,
    "xlsx": pl.DataFrame.write_excel,
    "messy": _write_messy,
}


def upload(scenario: Scenario, suffix: str) -> Work:
    file = scenario.saved(scenario.table(scenario.size), suffix)
    return partial(scenario.service.upload_file, file)


def train(scenario: Scenario, family: str) -> Work:
    dataset = scenario.service.upload(scenario.table(scenario.size))
    return partial(scenario.service.train, dataset, estimator=FAMILIES[family])


def post_rows(
    scenario: Scenario,
    path: str = "/models/{}/predict",
    family: str = "linear",
    encode: calls.Encoder = calls.as_lists,
) -> Work:
    model, rows = scenario.model_and_rows(family)
    url = scenario.service.url + path.format(model)
    if not path.endswith("score"):
        rows = rows.drop("y")
    return encode(url, rows).send


def predict_file(scenario: Scenario) -> Work:
    model, rows = scenario.model_and_rows()
    request = {"content": rows.write_csv().encode(), "headers": {"Accept": "text/csv"}}
    return partial(scenario.service.post, f"/models/{model}/predict?keep=y", **request)


def read(scenario: Scenario, path: str) -> Work:
    model = scenario.service.model(scenario.table(scenario.size))
    return partial(scenario.service.get, f"/models/{model}/{path}")


def list_models(scenario: Scenario) -> Work:
    """The first page, then a search by name, in a store filled up to `size` models."""
    service = scenario.service
    model = service.model(scenario.table(50))
    exported = service.get(f"/models/{model}/export").content
    for _ in range(scenario.size - _count_models(service)):
        service.post("/models/import", content=exported)
    return lambda: (service.get("/models"), service.get("/models?name=unused"))


def _count_models(service: Service) -> int:
    page = service.get("/models").json()
    count = len(page["items"])
    while page["next"]:
        page = service.get("/models", params={"cursor": page["next"]}).json()
        count += len(page["items"])
    return count


def cli_train(scenario: Scenario) -> Work:
    return _command(
        scenario, "train", scenario.saved(scenario.table(scenario.size)), "--target", "y"
    )


def cli_predict(scenario: Scenario) -> Work:
    model, rows = scenario.model_and_rows()
    return _command(scenario, "predict", model, scenario.saved(rows))


def _command(scenario: Scenario, *words: str | Path) -> Work:
    return partial(scenario.bench.run, [ORDINATE, *words, "--url", scenario.service.url])


EXPLAIN = "/models/{}/predict?explain=true"
INFER = "/v2/models/{}/infer"
CASES = {
    **{f"upload-{suffix}": Feature(partial(upload, suffix=suffix), 10_000) for suffix in WRITERS},
    "upload-json": Feature(partial(upload, suffix="json"), 3000),  # under the limit on JSON
    "upload-xlsx": Feature(partial(upload, suffix="xlsx"), 1000),
    **{f"train-{family}": Feature(partial(train, family=family), 500) for family in FAMILIES},
    **{
        f"predict-{family}": Feature(partial(post_rows, family=family), 2000) for family in FAMILIES
    },
    "predict-objects": Feature(partial(post_rows, encode=calls.as_objects), 2000),
    "predict-file": Feature(predict_file, 10_000),
    "score": Feature(partial(post_rows, path="/models/{}/score"), 2000),
    "interval": Feature(partial(post_rows, path="/models/{}/predict?interval=0.9"), 2000),
    "explain": Feature(partial(post_rows, path=EXPLAIN), 1000),
    "explain-shapley": Feature(partial(post_rows, path=EXPLAIN, family="kernel-ridge"), 5),
    "v2-json": Feature(partial(post_rows, path=INFER, encode=calls.as_tensor), 2000, NUMBERS),
    "v2-binary": Feature(
        partial(post_rows, path=INFER, encode=calls.as_binary_tensor), 2000, NUMBERS
    ),
    "coefficients": Feature(partial(read, path="coefficients"), 10_000),
    **{
        f"plot-{name}": Feature(partial(read, path=f"plots/{name}.png"), 10_000)
        for name in ("mse-history", "fit", "residuals", "effects")
    },
    "list-models": Feature(list_models, 1000, (inputs.linear,)),
    "cli-train": Feature(cli_train, 10_000),
    "cli-predict": Feature(cli_predict, 10_000),
}
