"""What a regression's axes are called."""

from junoopt.metrics.curves import Target
from junoopt.report.juno import energy
from junoopt.report.shown import with_unit


def quantity_name(target: Target) -> str:
    if energy.is_energy(target):
        return energy.ENERGY_NAME
    return target["name"].removeprefix("true_").removeprefix("the ")


def value_label(target: Target, which: str = "True") -> str:
    return with_unit(f"{which} {quantity_name(target)}", target["unit"])


def residual_unit(target: Target) -> str:
    return "%" if target["is_relative"] else target["unit"]


def residual_label(target: Target) -> str:
    text = "(predicted − true) / true" if target["is_relative"] else "predicted − true"
    return with_unit(text, residual_unit(target))
