# yaml-language-server: $schema=study.schema.json
# Depth and regularisation, by TPE. Raise `trials` and run it again to go on.
name: xgboost
# start_from: features      # to tune on the selected features, once that study has run
data:
  source: simulation        # junoopt's own, not JUNO's official one
  train_events: 100000
  validation_events: 30000
  test_events: 10000
model:
  first_estimate: line      # the default's smooth estimate leaves the trees too little to tune
search:
  method: tpe
  trials: 30
  minutes: 10               # no trial starts after this
  space:
    model.max_depth: {low: 3, high: 9}
    model.gamma: {low: 1e-3, high: 10, log: true}
    model.reg_lambda: {low: 0.1, high: 1000, log: true}
objective: rmse
