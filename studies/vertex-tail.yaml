# GLAST's tail suppression: flag the events whose vertex estimate is far off. Signal is the core,
# so a cut on the score drops the tail. The search prunes a single tree.
# The events come from junoopt's own simulation, which is not JUNO's official one.
task: classification
data:
  source: simulation
  train_events: 100000        # the four GLAST studies use these sizes, so they share a cache
  validation_events: 30000
  test_events: 30000
  # The estimate is the centre of charge times 1.2, the median true_r / R_cc. Its median error is
  # 0.39 m, and about 78% of events are within 1 m.
  target: sqrt((1.2 * x_cc - true_x)^2 + (1.2 * y_cc - true_y)^2 + (1.2 * z_cc - true_z)^2) < 1
features: paper
model:
  kind: tree
  min_events: 50
search:
  space:
    model.criterion: [gini, entropy]
    model.ccp_alpha: [0, 0.00001, 0.0001, 0.001]
objective: efficiency_0.01    # the share of the core that is kept along with 1% of the tail
