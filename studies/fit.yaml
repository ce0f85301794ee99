# yaml-language-server: $schema=study.schema.json
# What does a likelihood fit of the vertex add to the paper's 78 features? The fit is calibrated on
# the first 4,000 training events, and its calibration is stored with the model.
name: fit
data:
  source: simulation        # junoopt's own, not JUNO's official one
  train_events: 50000
  validation_events: 20000
  test_events: 10000
features: fit
search:
  compare:
    features: [paper, fit]
