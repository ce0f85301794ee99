# yaml-language-server: $schema=study.schema.json
# How many training events are enough? Each sample is the start of the next larger one, and all
# are scored on the same events, so the table shows which sizes tie.
name: training-size
data:
  source: simulation        # junoopt's own, not JUNO's official one
  validation_events: 30000
  test_events: 10000
search:
  space:
    data.train_events: [10000, 20000, 50000, 100000, 200000]
