"""What a cut on a classifier's score keeps, and which cut is best."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from junoopt.metrics.curves import MeritScan
from junoopt.records import WorkingPoint
from junoopt.report.axes import (
    DASHES,
    GUIDE,
    add_legend,
    brief,
    colour,
    literal,
    make_logarithmic,
    set_labels,
    shortened,
    upper_and_lower,
)
from junoopt.report.drawing import Drawing
from junoopt.report.shown import ShownTrial

HIGH_EFFICIENCY = 0.9
"""At 10% of the background."""


def efficiency(trial: ShownTrial) -> Iterator[Drawing]:
    if "roc" not in trial.curves:
        return
    yields = trial.details.settings.get("yields") or {}
    # A background's yield alone, as for Punzi's figure, says nothing of the mixture.
    is_expected = trial.record.test.get("significance") is not None and yields
    mixture = "the expected yields" if is_expected else "the test events' own weights"
    caption = (
        "Efficiency against the bad fraction, in both of its meanings. The background among the "
        f"kept events is under {mixture}."
    )
    if "roc_by_class" in trial.curves:
        caption += f" The signal is {trial.curves['signal_class']}, and all the rest is background."
    yield Drawing("efficiency", caption, partial(_plot_efficiency, trial))


def merit(trial: ShownTrial) -> Iterator[Drawing]:
    """For all events, and then for each range."""
    caption = (
        "The figure of merit and both efficiencies against the cut{}, on test events. The cut was "
        "chosen on validation events, so it need not be at this curve's peak."
    )
    if (scan := trial.curves.get("merit")) and (point := trial.record.working_point):
        where = ", the same in all ranges" if trial.ranges else ""
        yield Drawing("merit", caption.format(where), partial(_plot_merit, scan, point, ""), 4.6)
    for number, scan in enumerate(trial.curves.get("merit_by_range", [])):
        if scan and (point := trial.record.ranges[number]["working_point"]):
            where = trial.ranges[number]
            plot = partial(_plot_merit, scan, point, f"{shortened(where, 40)}. ")
            yield Drawing(
                f"merit-{number}", caption.format(f" for {where}"), plot, 4.6, about=number
            )


def _plot_efficiency(trial: ShownTrial, axes: Axes) -> None:
    curve = trial.curves["roc"]
    kept, background = np.array(curve["signal_efficiency"]), curve["background_efficiency"]
    # A good classifier's curves would lie along the right edge.
    is_by_loss = np.interp(0.1, np.maximum.accumulate(background), kept) > HIGH_EFFICIENCY

    def place(efficiency: Any) -> np.ndarray:
        return 1 - np.array(efficiency) if is_by_loss else np.array(efficiency)

    set_labels(axes, "Signal lost: 1 − efficiency" if is_by_loss else "Signal efficiency")
    set_labels(axes, y="Bad fraction")
    lines = [
        ("Background among the kept events", "-", kept, curve["contamination"]),
        ("Background that is kept", "--", kept, background),
    ]
    for name, curves in trial.curves.get("baselines", {}).items():
        if roc := curves.get("roc"):
            label = literal(f"Background that {shortened(name, 20)} keeps")
            lines.append(
                (label, ":", np.array(roc["signal_efficiency"]), roc["background_efficiency"])
            )
    for label, dashes, x, values in lines:
        bad = np.ma.masked_less_equal(values, 0)
        axes.plot(place(x), bad, dashes, label=label, marker="." * (len(x) < 30))
    lowest = min(value for *_, values in lines for value in values if value > 0)
    lowest = min(lowest / 1.5, 0.05)
    make_logarithmic(axes.yaxis, lowest, 1)
    axes.set_ylim(lowest, 1.1)
    least = min(place(kept[kept < 1 - 1e-9]).min(initial=1) / 1.5, 0.01) if is_by_loss else 0
    most = 1.01
    if is_by_loss:  # no further than where the last background event goes
        ends = (place(x)[np.array(values) > 0].max(initial=0) for *_, x, values in lines)
        most = min(most, max(2 * max(ends), 10 * least))
        make_logarithmic(axes.xaxis, least, most, most_ticks=7)
    axes.set_xlim(least, most)
    cut, point = trial.record.test.get("cut"), trial.record.working_point
    if cut is not None and (passes := np.array(curve["cut"]) >= cut).any():
        at = point["signal_efficiency"] if point else kept[passes][-1]
        axes.axvline(float(np.clip(place(at), least, most)), label=f"Cut at {cut:.8g}", **GUIDE)
    add_legend(axes)


def _plot_merit(scan: MeritScan, point: WorkingPoint, heading: str, axes: Axes) -> None:
    upper, lower = upper_and_lower(axes)
    set_labels(upper, y=scan["labels"][scan["metric"]], title=heading + _outcome(point))
    name, cuts, cut = f"cut on {shortened(point['output'])}", np.array(scan["cut"]), point["cut"]
    if _is_steep(1 - cuts):
        name, cuts, cut = f"1 − {name}", 1 - cuts, 1 - cut
    set_labels(lower, name[0].upper() + name[1:], "Efficiency")
    # The cuts fall, and one between two scores keeps what the higher score does.
    (line,) = upper.step(cuts, scan["values"][scan["metric"]], where="post", label="_each cut")
    upper.plot(cut, point["value"], "o", color=line.get_color(), label="_the chosen cut")
    efficiencies = {
        "Signal efficiency": scan["signal_efficiency"],
        "Background efficiency": scan["background_efficiency"],
    }
    for number, (label, kept) in enumerate(efficiencies.items()):
        lower.step(cuts, kept, DASHES[number], where="post", color=colour(number), label=label)
    for panel in (upper, lower):
        panel.axvline(cut, **GUIDE)
    if _is_steep(cuts):
        make_logarithmic(lower.xaxis, cuts.min(), cuts.max(), most_ticks=6)
    add_legend(upper, handles=lower.get_legend_handles_labels()[0])


def _is_steep(values: np.ndarray) -> bool:
    """Under cross-section weights the scores crowd at 0 or at 1."""
    return values.min() > 0 and np.median(values) < 0.05 * values.max()


def _outcome(point: WorkingPoint) -> str:
    counts = {"S": point["signal"], "B": point["background"]}
    known = (f"{name} = {brief(count, 4)}" for name, count in counts.items() if count is not None)
    return (
        f"Cut at {point['cut']:.8g}: {', '.join(known)}\n"
        f"It keeps {100 * point['signal_efficiency']:.3g}% of the signal and "
        f"{100 * point['background_efficiency']:.3g}% of the background"
    )
