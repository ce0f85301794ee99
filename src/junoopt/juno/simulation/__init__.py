"""Positrons in JUNO, from gammas to PMT hits. This is not JUNO's official simulation."""

from junoopt.juno.simulation.events import further_light, simulate

__all__ = ["further_light", "simulate"]
