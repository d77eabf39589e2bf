# The post-merger paper's system. docs/papers.md lists where and why it differs from the paper.
task: postmerger
seed: 0

dataset:
  train_rows: 413000
  split: [413, 88, 89]
  injected_share: 0.5
  waveforms: 590
  stretch_s: 60

noise:
  source: synthetic
  curves: [synthetic]
  drift: 0.15
  heavy_tail_share: 0.15
  scattering_per_hour: 3
  lines:
    # Mains, each with its wings
    - {frequency_hz: 60, height: 1000}
    - {frequency_hz: 60, width_hz: 2, height: 10}
    - {frequency_hz: 120, height: 300}
    - {frequency_hz: 120, width_hz: 2, height: 3}
    - {frequency_hz: 180, height: 100}
    - {frequency_hz: 180, width_hz: 2, height: 1}
    # Calibration
    - {frequency_hz: 36}
    - {frequency_hz: 37}
    - {frequency_hz: 332}
    - {frequency_hz: 1084}
    # Violin modes
    - {frequency_hz: 500, height: 1000}
    - {frequency_hz: 1000, height: 300}
    - {frequency_hz: 1500, height: 100}
    - {frequency_hz: 2000, height: 30}
    - {frequency_hz: 2500, height: 10}
    - {frequency_hz: 3000, height: 10}
    - {frequency_hz: 3500, height: 10}
    - {frequency_hz: 4000, height: 10}

glitches:
  classes: gravity_spy
  share_with_signal: 0.3
  share_without_signal: 0.5

signals:
  mix: {three_mode: 1}
  f_peak_hz: [2000, 4000]
  damping_time_s: [0.015, 0.08]
  # The paper's "SNR 5-20" is a ratio of raw energies. As a matched-filter SNR it is about 200-800.
  snr: [200, 800]
  snr_band_hz: [1000, 4500]

augmentation:
  train:
    psd_error: 0.3
    burst_share: 0.3
    time_warp: 0.06
    phase_shift_deg: 10
    amplitude_error: 0.1
    time_shift_s: 0.00305  # 50 samples
  validation:
    psd_error: 0.2
    burst_share: 0.15
    phase_shift_deg: 5
    amplitude_error: 0.1
    time_shift_s: 0.00061  # 10 samples

conditioning:
  window: {sample_rate_hz: 16384, samples: 1792, lead_samples: 128}
  band_hz: [2000, 4000]
  butterworth_order: 8
  psd_segment_s: 4
  psd_median_bins: 11
  psd_running_weight: 0.1
  psd_floor: 0.05
  gain_cap: 20
  filter_s: 1

features: {kind: spectrogram}
model: {kind: cnn, dropout: 0.3}

training:
  epochs: 100
  batch_size: 32
  optimizer: adamw
  learning_rate: 0.0001
  weight_decay: 0.00001
  schedule: cosine
  clip_norm: 1
  balanced_batches: true
  patience: 15

ensemble:
  seeds: [0, 1, 2, 3, 4]
  background_windows: 5000
