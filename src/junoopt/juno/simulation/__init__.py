"""Positrons in JUNO, from gammas to PMT hits. This is not JUNO's official simulation."""
