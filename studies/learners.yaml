# yaml-language-server: $schema=study.schema.json
# Does the kind of model matter? Each learns the energy with its default settings, both over the
# first estimate and as it is. mlp needs the extra `networks`; take it out to run without.
name: learners
data:
  source: simulation        # junoopt's own, not JUNO's official one
  train_events: 50000
  validation_events: 20000
  test_events: 3000
features: paper
search:
  space:
    model.kind: [xgboost, lightgbm, forest, mlp]
    model.relative_to: [nHits, null]
objective: rmse
