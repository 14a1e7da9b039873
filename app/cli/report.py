"""A model's record, as a short report."""

from typing import Any

from app.cli.terminal import print_json, print_table, warn_of

METRICS = {"n": "Rows", "rmse": "RMSE", "mae": "MAE", "r2": "R²"}


def print_record(record: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        print_json(record)
        return
    print_table((name, value) for name, value in _facts(record).items() if value)
    if metrics := record.get("metrics"):
        rows = [
            [part.capitalize(), *(errors[key] for key in METRICS)]
            for part, errors in metrics.items()
            if errors
        ]
        print()
        print_table(rows, ["", *METRICS.values()])
    warn_of(record["warnings"])


def _facts(record: dict[str, Any]) -> dict[str, str | None]:
    progress = f" ({record['progress']:.0%})" if record["status"] == "running" else ""
    diagnosis = record.get("diagnosis")
    error = record["error"]
    return {
        "Model": record["id"],
        "Name": record["name"],
        "Status": record["status"] + progress,
        "Target": record["target"],
        "Features": ", ".join(record["features"]),
        "Estimator": record["spec"]["estimator"]["kind"],
        "Verdict": diagnosis and f"{diagnosis['verdict']}: {diagnosis['message']}",
        "Error": error and error["message"],
    }
