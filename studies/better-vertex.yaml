# GLAST's "vertex or track" tree: which of two estimates is nearer the truth? Here, signal means
# that the centre of charge gives a better vertex than the centre of first-hit time.
# The events come from junoopt's own simulation, which is not JUNO's official one.
task: classification
data:
  source: simulation
  train_events: 100000        # the four GLAST studies use these sizes, so they share a cache
  validation_events: 30000
  test_events: 30000
  # Both centres lie too far in, so each is stretched by its median true_r / R.
  # Charge is the better in about 76% of events.
  target: >-
    (1.2 * x_cc - true_x)^2 + (1.2 * y_cc - true_y)^2 + (1.2 * z_cc - true_z)^2
    < (1.206 * x_cht - true_x)^2 + (1.206 * y_cht - true_y)^2 + (1.206 * z_cht - true_z)^2
features: paper
model:
  kind: tree
  boost: 30
  max_depth: 8
search:
  space:
    model.top_features: [7, 14, null]   # rank all 78, then train again on the best; null keeps all
