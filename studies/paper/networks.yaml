# yaml-language-server: $schema=../study.schema.json
# The last comparison of arXiv:2106.02907: its trees beside deep networks, all on the same events.
# The events are from junoopt's own simulation, not JUNO's official one.
# It needs the extra `networks`.
name: paper-networks
data:
  source: simulation
  train_events: 100000
  validation_events: 30000
  test_events: 10000
features: paper             # for the trees and mlp; the other three see maps of the hits
objective: a_tilde
search:
  compare:
    model.kind: [xgboost, mlp, resnet, vgg, gnn]
  space:                    # the paper's recipe
    model.relative_to: {values: [null], when: {model.kind: xgboost}}
    model.max_depth: [9]
    model.learning_rate: {values: [0.08], when: {model.kind: xgboost}}
    model.n_estimators: [3000]
    model.early_stopping_rounds: {values: [5], when: {model.kind: xgboost}}
