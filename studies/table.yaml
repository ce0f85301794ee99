# yaml-language-server: $schema=study.schema.json
# Signal against background in a table. table.csv holds 2,000 toy events that stand for no
# experiment: put in your own ROOT, Parquet, HDF5 or CSV file, and your own column names.
name: table
task: classification
data:
  source: table
  train: table.csv          # a fifth is kept for testing, and a fifth of the rest for validation
  target: origin == "signal"
  weight: weight
  select: pt > 1
  missing: -999
  spectators: [mass]        # watched for sculpting, and never learnt from
features: [pt, abs(eta), isolation, decay_length]
search:
  space:
    model.max_depth: [2, 3, 5]
