"""A model's record, as a short report."""

from typing import Any

from app.cli.terminal import print_json, print_table, warn_of

METRICS = {"n": "Rows", "rmse": "RMSE", "mae": "MAE", "r2": "R²"}


def print_record(record: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        print_json(record)
        return
    print_table((name, value) for name, value in _facts(record).items() if value)
    if record.get("metrics"):
        print()
        _print_metrics(record["metrics"])
    warn_of(record["warnings"])


def _print_metrics(metrics: dict[str, Any]) -> None:
    rows = []
    for part, errors in metrics.items():
        if errors:
            rows.append([part.capitalize(), *(errors[key] for key in METRICS)])
    print_table(rows, ["", *METRICS.values()])


def _facts(record: dict[str, Any]) -> dict[str, str | None]:
    status = record["status"]
    if status == "running":
        status += f" ({record['progress']:.0%})"
    facts = {
        "Model": record["id"],
        "Name": record["name"],
        "Status": status,
        "Target": record["target"],
        "Features": ", ".join(record["features"]),
        "Estimator": record["spec"]["estimator"]["kind"],
    }
    diagnosis = record.get("diagnosis")
    if diagnosis:
        facts["Verdict"] = f"{diagnosis['verdict']}: {diagnosis['message']}"
    if record["error"]:
        facts["Error"] = record["error"]["message"]
    return facts
