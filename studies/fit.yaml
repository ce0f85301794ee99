# yaml-language-server: $schema=study.schema.json
# Does a likelihood fit give a better energy than the paper's 78 features? The fit is calibrated on
# the first 4,000 training events, and its calibration is stored with the model.
name: fit
data:
  source: simulation        # junoopt's own, not JUNO's official one
  train_events: 100000
  validation_events: 30000
  test_events: 10000        # at each of 20 fixed energies
features: fit               # the champion
search:
  compare:
    features: [fit, paper]
