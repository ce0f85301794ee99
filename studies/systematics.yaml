# yaml-language-server: $schema=study.schema.json
# What if the detector is not as it was in training? Each model is trained once, and then scored on
# its own test events under each shift in turn. Changing `stress` later trains nothing again.
name: systematics
data:
  source: simulation        # junoopt's own, not JUNO's official one
  train_events: 100000
  validation_events: 20000
  test_events: 1000         # paired events give small errors on a change
search:
  compare:
    features: [fit, paper]
stress:
  data.detector.trigger_offset_ns: [20, 100]
  data.detector: [{trigger_offset_ns: 100, trigger_jitter_ns: 25}]
  data.detector.dark_scale: [0.7, 1.3]
  data.detector.tts_scale: [1.2]
  data.detector.light_scale: [0.98]
  data.detector.charge_spread: [0.3]
  data.detector.dead_share: [0.01]
  data.detector.efficiency: [uneven]
