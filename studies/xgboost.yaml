# yaml-language-server: $schema=study.schema.json
# Do the depth, gamma and lambda of the trees matter? The first point of the grid is the default
# model, so the champion is at least as good on validation events. The smooth first estimate leaves
# the trees little to learn: expect many ties, which the table marks.
name: xgboost
# start_from: features      # to tune on the selected features, once that study has run
data:
  source: simulation        # junoopt's own, not JUNO's official one
  train_events: 200000      # as in window.yaml, so that their scores can be compared
  validation_events: 30000
  test_events: 10000
search:
  space:                    # the first value of each is its default
    model.max_depth: [5, 3, 8]
    model.gamma: [0, 3, 30]
    model.reg_lambda: [1, 30, 1000]
objective: rmse
