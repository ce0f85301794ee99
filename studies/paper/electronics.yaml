# yaml-language-server: $schema=../study.schema.json
# The four electronics settings, with the recipe and sizes of arXiv:2106.02907.
# The events are from junoopt's own simulation, not JUNO's official one.
name: paper-electronics
data:
  source: simulation
  train_events: 1000000
  validation_events: 150000
  test_events: 10000
features: paper
model:
  relative_to: null         # the plain target: no first estimate, and no transform
  max_depth: 9
  learning_rate: 0.08
  n_estimators: 3000
  early_stopping_rounds: 5
search:
  compare:
    data.electronics: [none, tts, dn, tts+dn]
