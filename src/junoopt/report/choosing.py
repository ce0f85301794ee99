"""The one figure that a user asks for, on their axes."""

from dataclasses import replace
from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from junoopt.errors import InputError
from junoopt.report.catalogue import EXPLAINING, OF_A_STUDY, OF_A_TRIAL, overlay_drawings
from junoopt.report.drawing import Drawing
from junoopt.report.overlay import Overlay
from junoopt.report.shown import ShownTrial, chosen_trial

if TYPE_CHECKING:
    from junoopt.report.explaining.influence import Explanation
    from junoopt.results import RoundResult


def find_drawing(
    result: "RoundResult",
    kind: str,
    number: int | None,
    about: str | int | None,
    explanation: "Explanation | None" = None,
) -> Drawing:
    if not (drawings := _drawings(result, kind, number, explanation)):
        every = (*OF_A_TRIAL, *EXPLAINING, *OF_A_STUDY)
        kinds = [each for each in every if _drawings(result, each, number, explanation)]
        has = ", ".join(kinds).replace("-", "_") or "none yet"
        raise InputError(f"{result.study} has no figure {kind.replace('-', '_')}. It has: {has}.")
    by_subject = {drawing.about: drawing for drawing in drawings}
    if about is None:
        return (
            by_subject.get(result.champion.alias, drawings[0])
            if kind in OF_A_STUDY
            else drawings[0]
        )
    if about not in by_subject:
        known = ", ".join(repr(each) for each in by_subject if each is not None)
        hint = f"It has one for: {known}." if known else "It has just one, for all events."
        raise InputError(f"{result.study} has no {kind.replace('-', '_')} for {about!r}. {hint}")
    return by_subject[about]


def find_overlay(results: list["RoundResult"], target: str | None) -> Drawing:
    drawings = [it for it in overlay_drawings(Overlay.of(results)) if it.name.startswith("compare")]
    for drawing in drawings:
        if target in (None, drawing.about):
            return drawing
    names = " and ".join(result.study for result in results)
    raise InputError(f"{names} have no curves to overlay{f' for {target!r}' if target else ''}.")


def plot_on(axes: Axes | None, drawing: Drawing) -> Axes:
    if axes is None:
        from matplotlib import pyplot

        # Outside our style, whose end would undo what a notebook's first figure sets up.
        return drawing.fill(pyplot.figure())
    if not isinstance(axes, Axes):
        raise InputError(f"ax: should be one Matplotlib Axes, not a {type(axes).__name__}.")
    drawing.plot(axes)
    return axes


def _drawings(
    result: "RoundResult", kind: str, number: int | None, explanation: "Explanation | None"
) -> list[Drawing]:
    if kind in OF_A_STUDY:
        return list(OF_A_STUDY[kind](result))
    if (trial := chosen_trial(result, number)) is None:
        return []
    shown = replace(ShownTrial.of(result, trial), explanation=explanation)
    return list((OF_A_TRIAL | EXPLAINING)[kind](shown))
