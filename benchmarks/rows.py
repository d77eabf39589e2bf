"""Rows a second, beside the paper's method and ml4gw."""

import numpy as np
from scipy import ndimage, signal

from kilohertz import load_recipe
from kilohertz.datasets.plan import make_plan
from kilohertz.datasets.rows import make_block
from kilohertz.datasets.shards import Shard, shard_table
from kilohertz.detector.curves import load_curve
from timing import Line, median_seconds, require, run_script

RATE, WINDOW, LEAD = 16384, 1792, 128
TIME_S = (np.arange(WINDOW) - LEAD) / RATE
RING = {"frequency_hz": 2900, "damping_s": 0.02, "snr": 15}
ENVELOPE = np.exp(-TIME_S / RING["damping_s"]) * (TIME_S >= 0)
CURVE = load_curve("O4", (1000, 4500))
# What the peers do: one kind of signal in every row, in Gaussian noise.
PLAIN = {
    "noise": {"curves": ["O4"], "random_lines": 0, "drift": 0, "wandering_share": 0},
    "glitches": {"share_with_signal": 0, "share_without_signal": 0},
    "signals.mix": {"damped_sinusoid": 1, "remnant": 0, "no_remnant": 0},
    "signals.f_peak_hz": [RING["frequency_hz"]] * 2,
    "signals.damping_time_s": [RING["damping_s"]] * 2,
    "signals.snr": [RING["snr"]] * 2,
    "augmentation.train.time_shift_s": 0,
    "dataset.injected_share": 0.999,
}
ROW_S = 2  # of noise for each of the paper's rows. With less, the row's own signal spoils its PSD.
BAND_PASS = signal.butter(8, (2000, 4000), "bandpass", fs=RATE, output="sos")
ROW_HZ = np.fft.rfftfreq(ROW_S * RATE, 1 / RATE)
ROW_ASD = np.interp(ROW_HZ, CURVE.frequencies_hz, CURVE.asd) * (ROW_HZ >= 100)


def papers_row(rng):
    """Its steps for one row: noise, injection, a median Welch PSD, whitening, band-pass and spectrogram."""
    strain = np.fft.irfft(np.fft.rfft(rng.standard_normal(ROW_S * RATE)) * ROW_ASD * (RATE / 2) ** 0.5)
    ring = ENVELOPE * np.sin(2 * np.pi * RING["frequency_hz"] * TIME_S)
    floor = np.interp(RING["frequency_hz"], ROW_HZ, ROW_ASD)
    strain[RATE:][:WINDOW] += ring * RING["snr"] * floor / np.sqrt(2 * ring @ ring / RATE)
    grid_hz, psd = signal.welch(strain, RATE, nperseg=RATE // 8, average="median")
    psd = np.interp(ROW_HZ, grid_hz, ndimage.median_filter(psd, 11))
    whitened = np.fft.irfft(np.fft.rfft(strain) / np.sqrt(psd * RATE / 2))
    window = signal.sosfiltfilt(BAND_PASS, whitened[RATE - 256 :][: WINDOW + 512])[256:-256]
    grid_hz, _, power = signal.spectrogram(window[:1640], RATE, "hann", 164, 123, nfft=2100, detrend=False)
    level = np.log1p(power[np.searchsorted(grid_hz, 2000) :][:256] * RATE / 2)
    return window, (level - level.mean()) / level.std()


def recovered_snr(windows):
    """The mean matched-filter SNR, against the noise that is left beside the signal's frequency."""

    def power_at(frequency_hz):
        return np.abs(windows @ (ENVELOPE * np.exp(2j * np.pi * frequency_hz * TIME_S))) ** 2

    gaps_hz = np.array([-550, -500, -450, 450, 500, 550])
    on, off = (np.mean([power_at(RING["frequency_hz"] + gap) for gap in own]) for own in ([0], gaps_hz))
    leak = np.mean(1 / (1 + (np.pi * gaps_hz * RING["damping_s"]) ** 2))  # of the signal, into the gaps
    return float(np.sqrt(2 * (on - off) / (off - leak * on)))


def our_rate(name, overrides=None, blocks=12):
    plan = make_plan(load_recipe(name, overrides))
    shard = Shard("train", range(blocks), blocks * plan.block_rows)
    return shard.rows / median_seconds(lambda: shard_table(plan, shard), 5)


def measure(peers_python):
    rng = np.random.default_rng(0)
    paper = 100 / median_seconds(lambda: [papers_row(rng) for _ in range(100)], 5)
    ml4gw = run_script(peers_python, "peers.ml4gw_rows", hz=CURVE.frequencies_hz, asd=CURVE.asd, **RING)
    plain = make_plan(load_recipe("postmerger/full", PLAIN))
    snrs = {
        "ours": recovered_snr(make_block(plain, "train", 0).windows.samples[:, 0]),
        "paper": recovered_snr(np.array([papers_row(rng)[0] for _ in range(247)])),
        "ml4gw": recovered_snr(ml4gw["windows"]),
    }
    require(all(abs(snr / RING["snr"] - 1) < 0.07 for snr in snrs.values()), snrs)

    def beside(work, ours, name, label, theirs, factor):
        agreement = f"SNR 15 filters to {snrs['ours']:.1f} and {snrs[name]:.1f}"
        peer = f"{label}: {theirs:,.0f}/s, so {ours / theirs:.1f} times"
        return Line(work, f"{ours:,.0f}/s", peer, f"{factor} times", ours >= factor * theirs, agreement)

    default = our_rate("postmerger/full", blocks=48)
    yield Line("Default post-merger rows", f"{default:,.0f}/s", "", "10,000/s", default >= 10_000)
    yield beside("The same", default, "paper", "The paper's method", paper, 30)
    yield beside("The same", default, "ml4gw", "ml4gw", float(ml4gw["rows_per_s"]), 2)
    rate = our_rate("postmerger/paper", blocks=4)
    yield beside("Rows with the paper's spectrogram", rate, "paper", "The paper's method", paper, 15)
