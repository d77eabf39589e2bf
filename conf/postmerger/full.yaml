# The default post-merger model at full size: 413,000 training, 88,000 validation and 89,000 test rows.
task: postmerger
seed: 0

dataset:
  train_rows: 413000
  split: [413, 88, 89]
  injected_share: 0.72

noise:
  source: synthetic
  curves: [O3, O4, A+, ET, CE, O3-Virgo]
  random_lines: 20
  drift: 0.08
  wandering_share: 0.5

glitches:
  share_with_signal: 0.04
  share_without_signal: 0.33

signals:
  mix: {damped_sinusoid: 0.27, remnant: 0.55, no_remnant: 0.18}
  f_peak_hz: [1600, 4300]
  damping_time_s: [0.01, 0.09]
  snr: [4.3, 5, 5.6, 6.3, 7, 8, 9, 10.5, 12, 14, 16, 19, 24, 40, 100, 400]
  snr_band_hz: [1000, 4500]

augmentation:
  train: {time_shift_s: 0.0022}  # the inspiral gives the merger's time to 2 ms

conditioning:
  window: {sample_rate_hz: 16384, samples: 1792, lead_samples: 128}
  band_hz: [1250, 5000]
  butterworth_order: 16
  psd_segment_s: 2
  psd_median_bins: 15
  psd_line_ratio: 1.8
  filter_s: 2
  context_reach_s: [0.3, 1.5, 32]
  context_gain: true
  context_resolution_hz: 16

features: {kind: baseband}
model: {kind: spectral, channels: 32}

training:
  epochs: 2
  batch_size: 64
  optimizer: adamw
  learning_rate: 0.003
  warmup_share: 0.02
  clip_norm: 2
  patience: 2

ensemble:
  seeds: [0, 1, 2, 3, 4]
  background_windows: 30000

search:
  folds: 3
  train_rows: 60000
  stages:
    - optimizer: [sgd, rmsprop, adam, nadam]
    - batch_size: [32, 64, 128]
    - learning_rate: [0.002, 0.005, 0.015]
