"""The curves of a trial.json of format 1, which stays as it is in its MLflow run."""

from typing import cast

from junoopt.metrics.curves import Curves
from junoopt.records import TrialDetails


def current_curves(details: TrialDetails) -> Curves:
    curves, settings = dict(details.curves), details.settings
    if settings["task"] == "regression" and not curves.keys() & {"target", "by_target"}:
        name = settings["data"]["target"]
        is_energy = settings["data"]["source"] != "table" and name == "true_energy"
        curves["target"] = {"name": name, "unit": "MeV" if is_energy else "", "is_relative": True}
    if "roc" in curves and "signal_class" not in curves:
        curves["signal_class"] = "signal"
        if yields := settings.get("yields"):  # which the stored contamination takes no account of
            roc = curves["roc"] = dict(curves["roc"])
            kept = zip(roc["signal_efficiency"], roc["background_efficiency"], strict=True)
            counts = [(yields["signal"] * max(s, 0), yields["background"] * b) for s, b in kept]
            roc["contamination"] = [b / (s + b) if b > 0 else 0 for s, b in counts]
    return cast(Curves, curves)
