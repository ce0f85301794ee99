# GLAST's "good energy" tree: is the simple estimate, charge over a constant, within 5%?
# It compares one tree with one for each of three energy ranges, each with and without boosting.
# The events come from junoopt's own simulation, which is not JUNO's official one.
task: classification
data:
  source: simulation
  train_events: 100000        # the four GLAST studies use these sizes, so they share a cache
  validation_events: 30000
  test_events: 30000
  # 1563 is the median nHits per MeV in the fiducial volume. About 71% of events are good.
  target: abs(nHits / 1563 / true_energy - 1) < 0.05
features: paper
model:
  kind: tree
  criterion: gini
  min_events: 100
search:
  space:
    model.ranges: [null, {nHits: [0, 6500, 12000]}]   # about a third of the events in each
    model.boost: [0, 30]
