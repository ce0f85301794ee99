"""Each wrapper fits the next on a changed job, and turns its model into one for the given job."""
