# yaml-language-server: $schema=study.schema.json
# What do transit time spread (tts) and dark noise (dn) cost? These are conditions, not choices:
# each gets its own model, as models:/electronics@electronics-dn and so on.
name: electronics
# start_from: xgboost       # to take the window, features and trees that won, once that study has run
data:
  source: simulation        # junoopt's own, not JUNO's official one
  train_events: 200000
  validation_events: 30000
  test_events: 10000
  electronics: tts+dn       # the real detector's, so its model is the champion
search:
  compare:
    data.electronics: [none, tts, dn, tts+dn]
