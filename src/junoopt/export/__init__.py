"""Models for other runtimes. Each writer gives the final prediction, or refuses."""
