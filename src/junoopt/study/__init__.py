"""The loop: ask the search, send the trial, record the result, register the best."""
