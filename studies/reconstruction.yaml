# yaml-language-server: $schema=study.schema.json
# One model from hits to the vertex and the energy, each with a 68% interval. As with real events,
# the fiducial cut is on the fitted radius. Try it on a file of hits:
#   junoopt simulate hits.root --events 1000 --electronics tts+dn
#   junoopt predict reconstruction hits.root -o reconstructed.csv
name: reconstruction
data:
  source: simulation        # junoopt's own, not JUNO's official one
  train_events: 100000
  validation_events: 20000
  test_events: 2000         # at each of 20 fixed energies
  target: [true_x, true_y, true_z, true_energy]
  fiducial_by: R_fit
features: fit
model:
  quantiles: [0.16, 0.84]
