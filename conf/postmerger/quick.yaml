# The default post-merger job at a size for a laptop and a few minutes.
extends: postmerger/full
dataset:
  train_rows: 40000
  split: [80, 8, 12]
model: {channels: 16}
training:
  learning_rate: 0.005
ensemble:
  background_windows: 6000
search:
  train_rows: 6000
evaluation:
  study_rows: 240
