"""Model files and specs of version 1, rewritten as version 2. Nothing else knows their shape.

Version 1 had a kind of predictor for each family, and `auto` had members of its own.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Arrays = dict[str, NDArray[Any]]

_EXP = {"kind": "elementwise", "function": "exp"}


def upgraded_model(model: Json, arrays: Arrays) -> Json:
    """The same predictions, as steps. It adds the arrays that they need to `arrays`."""
    predictor = model["predictor"]
    is_log = model["spec"]["target_transform"] == "log"
    return model | {
        "spec": upgraded_spec(model["spec"], model["report"]["rows"]["train"]),
        "predictor": {"steps": _Steps(arrays).of(predictor)},
        "output": {"steps": [_EXP] if is_log else []},
        "linear": _linear_form(predictor) if predictor["kind"] == "linear" else None,
    }


def upgraded_spec(spec: Json, rows: int | None) -> Json:
    """`rows` is how many it was trained on. Without it, penalties are left to be chosen again."""
    estimator = spec["estimator"]
    if not estimator.get("members"):
        return spec
    members = [
        {
            "estimator": _estimator(member, rows),
            "target_transform": "shifted_log" if member["target"] == "log" else "none",
            "weight": member["weight"],
        }
        for member in estimator["members"]
    ]
    return spec | {"estimator": estimator | {"members": members}}


def _estimator(member: Json, rows: int | None) -> Json:
    if member["family"] == "mlp":
        decay = {"alpha": 0.3 / rows} if rows else {}
        return decay | {
            "kind": "mlp",
            "scaling": "robust",
            "ramps": member["pieces"],
            "hidden": [member["width"]] * 2,
            "epochs": member["epochs"],
            "learning_rate": 0.004,
            "early_stopping": "cross_validated",
            "networks": 5,
        }
    alpha = member["shift"] / rows if rows else None
    if member["family"] == "kernel_ridge":
        return {
            "kind": "kernel_ridge",
            "scaling": "robust",
            "kernel": member["kernel"],
            "gamma": 1.0,
            "scales": member["scales"],
            "alpha": alpha,
            "landmarks": 4000,
        }
    ridge = {"kind": "linear", "penalty": {"kind": "ridge", "alpha": alpha}}
    if member["family"] == "spline":
        return ridge | {"scaling": "robust", "ramps": 32}
    return ridge


def _linear_form(predictor: Json) -> Json:
    return {
        "terms": predictor["terms"],
        "variance": predictor["variance"],
        "intercept": predictor["intercept"],
        "covariance": predictor["inference"],
    }


class _Steps:
    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays

    def of(self, predictor: Json) -> list[Json]:
        kind = predictor["kind"]
        if kind == "blend":
            branches = list(map(self._component, predictor["components"]))
            return [_weighted_sum(branches, predictor["weights"], predictor["bias"])]
        variance = self._arrays[predictor["variance"]]
        unit = np.sqrt(np.where(variance > 0, variance, np.inf))
        standardise = {"kind": "standardise", "center": predictor["mean"], "unit": self._new(unit)}
        if kind == "kernel":
            function = predictor["function"] | {"kind": "kernel_sum", "bias": predictor["bias"]}
            return [standardise, function]
        if kind == "mlp":
            return [standardise, *self._network(predictor["network"])]
        dense = self._dense(predictor["weights"], predictor["bias"])
        return [*_expansion(predictor["expansion"]), standardise, dense]

    def _component(self, component: Json) -> list[Json]:
        functions = list(map(self._function, component["functions"]))
        mean = _weighted_sum(functions, [1 / len(functions)] * len(functions), bias=0.0)
        return [*self._view(component["view"]), mean, *self._to_target(component["target"])]

    def _view(self, view: Json) -> list[Json]:
        steps: list[Json] = [{"kind": "select", "columns": view["columns"]}]
        if view["taming"]:
            low, high, origin, unit = map(self._new, self._arrays[view["taming"]])
            steps.append({"kind": "clip", "low": low, "high": high})
            steps.append({"kind": "standardise", "center": origin, "unit": unit})
            steps.append({"kind": "elementwise", "function": "arcsinh"})
        # Two steps and not one division, which would round otherwise.
        steps.append(self._rescale(1.0, -self._arrays[view["mean"]]))
        steps.append(self._rescale(self._arrays[view["factor"]], 0.0))
        if len(self._arrays[view["ramp_columns"]]):
            ramps = {
                "kind": "ramps",
                "inputs": len(self._arrays[view["columns"]]),
                "columns": view["ramp_columns"],
                "middles": view["ramp_starts"],
                "slopes": view["ramp_slopes"],
            }
            steps.append(ramps)
        return steps

    def _function(self, function: Json) -> list[Json]:
        if "kernel" in function:
            return [function | {"kind": "kernel_sum"}]
        if "hidden" in function:
            return self._network(function)
        return [self._dense(function["slopes"], function["intercept"])]

    def _network(self, network: Json) -> list[Json]:
        steps = []
        for layer in network["hidden"]:
            steps.append({"kind": "dense", "weights": layer["weights"], "bias": layer["biases"]})
            steps.append({"kind": "elementwise", "function": network["activation"]})
        return [*steps, self._dense(network["weights"], network["bias"])]

    def _to_target(self, target: Json) -> list[Json]:
        restore = self._rescale(target["sd"], target["mean"])
        if target["shift"] is None:
            return [restore]
        cap = {"kind": "clip", "low": self._new(-np.inf), "high": self._new(target["ceiling"])}
        return [cap, restore, _EXP, self._rescale(1.0, -target["shift"])]

    def _dense(self, weights: str, bias: float) -> Json:
        return {"kind": "dense", "weights": weights, "bias": self._new(bias)}

    def _rescale(self, factor: float | NDArray[Any], shift: float | NDArray[Any]) -> Json:
        return {"kind": "rescale", "factor": self._new(factor), "shift": self._new(shift)}

    def _new(self, values: float | NDArray[Any]) -> str:
        """The name under which the values now stand among the arrays."""
        name = f"upgraded{len(self._arrays)}"
        self._arrays[name] = np.array(values, dtype=np.float64)
        return name


def _expansion(expansion: Json) -> list[Json]:
    if expansion["kind"] == "none":
        return []
    step = dict(expansion)
    step["inputs"] = step.pop("width")
    return [step]


def _weighted_sum(branches: list[list[Json]], weights: list[float], bias: float) -> Json:
    pipelines = [{"steps": steps} for steps in branches]
    return {"kind": "weighted_sum", "branches": pipelines, "weights": weights, "bias": bias}
