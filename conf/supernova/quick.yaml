# The compact supernova model at a size for a laptop and a few minutes.
extends: supernova/full
dataset:
  train_rows: 16000
  split: [8, 1, 1]
model: {channels: 8}
training:
  epochs: 4
  batch_size: 50
  optimizer: adam
  learning_rate: 0.005
ensemble:
  background_windows: 2000
search:
  train_rows: 1600
evaluation:
  study_rows: 100
