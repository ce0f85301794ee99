# yaml-language-server: $schema=../study.schema.json
# The last comparison of arXiv:2106.02907: its trees beside deep networks, all on the same events.
# The events are from junoopt's own simulation, not JUNO's official one.
name: paper-networks
data:
  source: simulation
  train_events: 100000
  validation_events: 30000
  test_events: 10000
features: paper             # for the trees and mlp. The other three see maps of the hits
search:
  space:
    model:
      - {relative_to: null, max_depth: 9, learning_rate: 0.08, n_estimators: 3000, early_stopping_rounds: 5}
      - {kind: xgboost}
      - {kind: mlp}
      - {kind: resnet}
      - {kind: vgg}
      - {kind: gnn}
