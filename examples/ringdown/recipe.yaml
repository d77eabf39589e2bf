task: ringdown:Ringdown

dataset: {train_rows: 8000}
noise: {curves: [O4]}
signals: {frequency_hz: [100, 500], quality: [2, 12], snr: [5, 10, 30], snr_band_hz: [30, 900]}

conditioning:
  window: {sample_rate_hz: 2048, samples: 256, lead_samples: 32}
  band_hz: [30, 900]
  psd_segment_s: 1
  filter_s: 1

features: {}
model: {channels: 16}
training: {epochs: 3}
ensemble: {seeds: [0, 1], background_windows: 2000}
search:
  folds: 2
  stages: [{learning_rate: [0.001, 0.01]}]
