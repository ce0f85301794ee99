# yaml-language-server: $schema=study.schema.json
# Which of the 78 features are needed? Adds the most useful one at a time, and stops once
# all 78 together do hardly better. The registered model uses only those selected.
name: features
# start_from: window        # to take the window that won, once that study has run
data:
  source: simulation        # junoopt's own, not JUNO's official one
  train_events: 200000      # as in window.yaml, so that their scores can be compared
  validation_events: 30000
  test_events: 10000
features: paper
search:
  method: greedy
  epsilon: 0.0001           # MeV of validation RMSE: about what these events can resolve
  screen: true              # a cheap screen picks the few candidates to refit at each step
objective: rmse
