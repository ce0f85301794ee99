"""A likelihood fit of each event's vertex, time and light, calibrated from training hits."""
