"""Positrons in JUNO, from gammas to PMT hits. This is not JUNO's official simulation."""

from junoopt.juno.simulation.events import simulate

__all__ = ["simulate"]
