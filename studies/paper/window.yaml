# yaml-language-server: $schema=../study.schema.json
# The window scan, with the recipe and sizes of arXiv:2106.02907.
# The events are from junoopt's own simulation, not JUNO's official one.
name: paper-window
data:
  source: simulation
  train_events: 200000
  validation_events: 30000
  test_events: 10000
features: paper
model:
  relative_to: null         # the plain target: no first estimate, and no transform
  max_depth: 9
  learning_rate: 0.08
  n_estimators: 3000
  early_stopping_rounds: 5
search:
  space:
    data.window_ns: [75, 125, 175, 250, 500, 750, 1500]
