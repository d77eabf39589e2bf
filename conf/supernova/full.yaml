# The compact supernova model at full size: a slope with its interval, three classes, and a no-signal outcome.
task: supernova
seed: 0

dataset:
  train_rows: 150000
  split: [75, 2, 3]
  injected_share: 0.55

noise:
  source: synthetic
  curves: [O3, O4, O3-Virgo, A+]
  random_lines: 20
  drift: 0.08
  wandering_share: 0.6

glitches:
  classes: sweeping
  positions: [0, 0.1, 0.17, 0.24, 0.35, 1]  # mostly where a ridge begins, since only there do they pass for one
  share_with_signal: 0.012  # low, so that a glitch loud enough to hide a signal ranks below quiet noise
  share_without_signal: 0.55

signals:
  kind: whole
  snr: [8, 11, 15, 20, 27, 36, 55, 120]
  snr_band_hz: [100, 1800]

augmentation:
  train: {time_shift_s: 0.01}  # neutrinos give the bounce's time to 10 ms

conditioning:
  window: {sample_rate_hz: 4096, samples: 4160, lead_samples: 64}
  band_hz: [80, 1880]
  butterworth_order: 12
  psd_segment_s: 1
  psd_median_bins: 7
  psd_line_ratio: 1.5
  filter_s: 1
  context_reach_s: [0.5, 1.5, 32]
  context_unrest_s: 0.25
  context_resolution_hz: 32

features: {kind: spectrogram}
model: {kind: compact, channels: 24, caution: 1.5}

training:
  epochs: 2
  batch_size: 32
  optimizer: adamw
  learning_rate: 0.0035
  warmup_share: 0.02
  clip_norm: 2

ensemble:
  seeds: [0, 1, 2, 3, 4]
  background_windows: 10000
  background_wandering_share: 0.1

# The paper's three stages and 175 fits, with a tenth of its epochs.
search:
  folds: 5
  train_rows: 20000
  stages:
    - optimizer: [sgd, rmsprop, adagrad, adadelta, adam, adamax, nadam]
    - batch_size: [25, 50, 75, 100]
      epochs: [2, 3, 4]
    - learning_rate: [0.0005, 0.001, 0.01, 0.1]
      momentum: [0, 0.2, 0.4, 0.6]
