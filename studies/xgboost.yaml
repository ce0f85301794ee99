# yaml-language-server: $schema=study.schema.json
# Can tuning the trees beat the defaults? The smooth first estimate leaves them little to learn,
# so expect many trials to tie. Raise `trials` and run it again to go on.
name: xgboost
# start_from: features      # to tune on the selected features, once that study has run
data:
  source: simulation        # junoopt's own, not JUNO's official one
  train_events: 200000      # as in window.yaml, so that their scores can be compared
  validation_events: 30000
  test_events: 10000
search:
  method: tpe
  trials: 30
  minutes: 10               # no trial starts after this
  space:
    model.max_depth: {low: 3, high: 9}
    model.gamma: {low: 1e-3, high: 10, log: true}
    model.reg_lambda: {low: 0.1, high: 1000, log: true}
objective: rmse
