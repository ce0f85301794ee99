# yaml-language-server: $schema=study.schema.json
# How long a time window should the features use? Seven trials, one for each length.
name: window
data:
  source: simulation        # junoopt's own, not JUNO's official one
  train_events: 200000      # uniform in energy and volume
  validation_events: 30000  # these pick the winner
  test_events: 10000        # at each of 20 fixed energies; these only judge
  electronics: tts+dn       # transit time spread and dark noise
features: paper             # the 78 of arXiv:2106.02907
model:
  kind: xgboost
search:
  method: grid
  space:
    data.window_ns: [75, 125, 175, 250, 500, 750, 1500]
objective: rmse
