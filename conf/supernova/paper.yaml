# The supernova paper's system. docs/papers.md lists where and why it differs from the paper.
task: supernova
seed: 0

dataset:
  train_rows: 5795  # of 9,198: 70% to fit, of which 10% validates, and 30% to test
  split: [63, 7, 30]
  injected_share: 1
  waveforms: 600
  detectors: separate  # "together" puts H1, L1 and V1 in the three channels
  stretch_s: 128
  spacing_s: 8

# For real noise: --set noise.source=real --set "noise.files=[strain/*.hdf5]"
noise:
  source: synthetic
  curves: [H1=O3, L1=O3, V1=O3-Virgo]

signals:
  kind: oscillator
  snr: [20, 40, 55, 70, 100]  # drawn apart from the slope, up to the paper's cut at 100
  snr_band_hz: [100, 1800]

augmentation:
  train: {time_shift_s: 0.01}

conditioning:
  window: {sample_rate_hz: 4096, samples: 3971, lead_samples: 41}
  band_hz: [100, 1800]
  butterworth_order: 8
  psd_segment_s: 4
  filter_s: 3

features: {kind: scalogram, band_hz: [10, 2000], rows: 200, width: 7}
model: {kind: resnet50}

# The paper's settings before its search.
training:
  epochs: 40
  batch_size: 50
  optimizer: adam
  learning_rate: 0.0005
  schedule: constant
  monitor: accuracy

ensemble:
  seeds: [0]
  background_windows: 1800

search:
  folds: 5
  stages:
    - optimizer: [sgd, rmsprop, adagrad, adadelta, adam, adamax, nadam]
    - batch_size: [25, 50, 75, 100]
      epochs: [20, 30, 40]
    - learning_rate: [0.0005, 0.001, 0.01, 0.1]
      momentum: [0, 0.2, 0.4, 0.6]

evaluation:
  study_rows: 300
