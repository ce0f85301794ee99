# yaml-language-server: $schema=study.schema.json
# How well is the vertex known? Trees learn each coordinate relative to the likelihood fit's, and
# it is scored in mm against the true energy and radius.
name: vertex
data:
  source: simulation        # junoopt's own, not JUNO's official one
  train_events: 100000
  validation_events: 20000
  test_events: 2000         # at each of 20 fixed energies
  target: [true_x, true_y, true_z]
  fiducial_radius_m: null   # a cut on the true radius would teach the trees to pull events inside
features: fit
