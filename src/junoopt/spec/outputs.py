"""The names of a regression's outputs."""

import re

from junoopt.runtime import PREDICTION


def target_outputs(targets: list[str]) -> list[str]:
    """Such as prediction_true_x. Where expressions would share a name, all are numbered."""
    if len(targets) < 2:
        return [PREDICTION]
    words = [re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_") for text in targets]
    if len({word.lower() for word in words if word}) < len(words):
        words = [f"{word}_{number}".lstrip("_") for number, word in enumerate(words)]
    return [f"{PREDICTION}_{word}" for word in words]


def quantile_name(share: float) -> str:
    """q16 for 0.16, and q2_5 for 0.025."""
    return f"q{100 * share:.12g}".replace(".", "_")


def quantiles_among(outputs: list[str]) -> list[float]:
    """The `model.quantiles` of a regression with these outputs."""
    found = (re.fullmatch(rf"{outputs[0]}_q(\d+(_\d+)?)", name) for name in outputs)
    return [float(each[1].replace("_", ".")) / 100 for each in found if each]
