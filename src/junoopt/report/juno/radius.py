"""How a regression's bias changes towards the detector's wall."""

from collections.abc import Iterator
from functools import partial

from junoopt.metrics.curves import Profile
from junoopt.report.drawing import Drawing
from junoopt.report.shown import ShownTrial
from junoopt.report.spectators import plot_bias


def bias_against_radius(trial: ShownTrial) -> Iterator[Drawing]:
    if curve := trial.curves.get("bias_against_radius"):
        profile = Profile(value=curve["radius"], bias=curve["bias"], bias_error=curve["bias_error"])
        plot = partial(plot_bias, trial, "True radius [m]", profile)
        yield Drawing(
            "bias-against-radius", "The mean residual in shells of the radius.", plot, 3.2
        )
