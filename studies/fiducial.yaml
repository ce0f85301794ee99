# GLAST's background rejection: events in the fiducial volume against those from its edge, where
# the radioactivity of the vessel and the PMTs lands.
# The events come from junoopt's own simulation, which is not JUNO's official one.
task: classification
data:
  source: simulation
  train_events: 100000        # the four GLAST studies use these sizes, so they share a cache
  validation_events: 30000
  test_events: 30000
  fiducial_radius_m: null     # keep the edge: it is the background
  target: true_r < 17.2
  balance: true               # the edge holds only 8% of the simulated events
features: paper
model:
  kind: tree
  max_depth: 6
search:
  space:
    model.boost: [0, 10, 50]
objective: significance       # S/sqrt(S+B) at the best cut on the score
yields: {signal: 1000, background: 20000}   # an example: put in the counts that you expect
baseline: -ht_70p             # the best single feature: edge events have later first hits
