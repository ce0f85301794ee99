from junoopt.juno.metrics.resolution import ResolutionCurve  # noqa: F401
