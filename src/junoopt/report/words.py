"""What scores and targets are called, and their units. Figures and the page share these."""

from typing import Any

NAMES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "mape": "MAPE",
    "a_tilde": "ã",
    "auc": "AUC",
    "logloss": "log loss",
    "efficiency_0.01": "efficiency at 1% background",
    "efficiency_0.1": "efficiency at 10% background",
    "efficiency_0.3": "efficiency at 30% background",
    "significance": "S/√(S+B)",
}


def is_juno_energy(settings: dict[str, Any]) -> bool:
    """Whether the target is known to be visible energy in MeV, under every condition."""
    data, compared = settings["data"], settings.get("search", {}).get("compare", {})
    may_differ = compared.keys() & {"data", "data.source", "data.target"}
    return data["source"] != "table" and data["target"] == "true_energy" and not may_differ


def unit_of(score: str, settings: dict[str, Any]) -> str:
    if score in ("mape", "a_tilde"):
        return "%"
    return "MeV" if score in ("rmse", "mae") and is_juno_energy(settings) else ""


def score_label(score: str, settings: dict[str, Any]) -> str:
    unit = unit_of(score, settings)
    return NAMES[score] + (f" [{unit}]" if unit else "")


def target_label(settings: dict[str, Any], which: str = "True") -> str:
    return f"{which} visible energy [MeV]" if is_juno_energy(settings) else f"{which} value"
