"""How the terminal and the page write scores."""

from collections.abc import Iterator, Mapping
from math import floor, log10
from typing import Literal

from junoopt.records import BaselineScores, Coverage, MetricFacts
from junoopt.spec.outputs import quantile_name

QUARTERED_BY: dict[Literal["by_predicted", "by_width", "by_true"], str] = {
    "by_predicted": "prediction",
    "by_width": "width",
    "by_true": "true value",
}


def interval_name(interval: Coverage) -> str:
    low, high = interval["low"], quantile_name(interval["high"])
    return f"below {high}" if low is None else f"{quantile_name(low)} to {high}"


def baseline_lines(baseline: BaselineScores, metrics: Mapping[str, MetricFacts]) -> Iterator[str]:
    name = baseline["name"]
    if gap := baseline.get("difference"):
        metric, gain, error = gap["metric"], gap["gain"], gap["error"]
        verdict = "is better than" if gain > 0 else "is worse than"
        verdict = "ties with" if abs(gain) <= 2 * (error or 0) else verdict
        yield (
            f"The model {verdict} the baseline {name}: on the same {gap['events']:,} test events, "
            f"{metrics[metric].label if metric in metrics else metric} {digits(gap['model'])} "
            f"against {digits(gap['baseline'])}, a gain of {with_error(gain, error)}."
        )
    if lacks := baseline.get("lacks"):
        yield f"The baseline {name} has no value for {lacks}, which its scores leave out."


def digits(value: float | None, count: int = 4) -> str:
    return "" if value is None else f"{value:#.{count}g}".rstrip(".")


def score_text(scores: Mapping[str, float | None], name: str) -> str:
    """With its error, where the scores hold one."""
    error = scores.get(f"{name}_error")
    return with_error(scores.get(name), error) if error else digits(scores.get(name))


def with_error(value: float | None, error: float | None, sign: str = "") -> str:
    """Both to the error's second digit."""
    if value is None:
        return ""
    if not error:
        return f"{value:{sign}.2g}"
    power = floor(log10(max(abs(value), error)))
    power = 0 if -5 < power < 6 else power
    value, error = value / 10**power, error / 10**power
    decimals = max(0, 1 - floor(log10(error)))
    text = f"{value:{sign}.{decimals}f} ± {error:.{decimals}f}"
    return f"({text})e{power:+03}" if power else text
