"""The JUNO detector: geometry, light, electronics, features and hit files."""
