"""One scalogram of 3,971 samples to 64 x 64, beside three libraries and the direct convolution."""

import numpy as np
from scipy import signal

from kilohertz.dsp.morlet import box_means, plan_scalogram, wavelet
from timing import Line, median_seconds, require, run_script

RATE, SAMPLES, WIDTH, PIXELS = 4096, 3971, 7, 64
HZ = np.linspace(10, 2000, 200)
COMPARED = slice(40)  # up to 1250 Hz. Near the Nyquist frequency each library cuts its wavelets differently.


def distance(image, expected):
    return float(np.linalg.norm(image - expected) / np.linalg.norm(expected))


def measure(peers_python):
    time_s = np.arange(SAMPLES) / RATE
    series = np.random.default_rng(1).standard_normal(SAMPLES) + 3 * signal.chirp(time_s, 100, 1, 1800)
    series = (series * signal.windows.tukey(SAMPLES, 0.1)).astype(np.float32)  # the libraries' edges differ
    to_rows, to_columns = box_means(len(HZ), PIXELS), box_means(SAMPLES, PIXELS).T
    wavelets = [wavelet(each, WIDTH, RATE) for each in HZ]

    def direct():
        power = np.abs([signal.convolve(series, each, "same") for each in wavelets]) ** 2
        return to_rows @ power @ to_columns * 2 / RATE

    transform = plan_scalogram(SAMPLES, RATE, (10, 2000), len(HZ), WIDTH, PIXELS)
    ours_s, image = median_seconds(lambda: transform(series), 200), transform(series)
    settings = {"hz": HZ, "rate": RATE, "width": WIDTH, "to_rows": to_rows, "to_columns": to_columns}
    peers = run_script(peers_python, "peers.wavelets", series=series, **settings)
    gaps = {"Direct convolution": distance(image, direct())}
    require(gaps["Direct convolution"] < 0.01, gaps)
    peers["Direct convolution seconds"] = median_seconds(direct, 10)
    for name in ("fCWT", "ssqueezepy", "PyWavelets"):
        gaps[name] = distance(peers[f"{name} image"][COMPARED], image[COMPARED])
    require(max(gaps.values()) < 0.15, gaps)
    for index, name in enumerate(sorted(gaps, key=lambda name: peers[f"{name} seconds"])):
        theirs_s = float(peers[f"{name} seconds"])
        yield Line(
            "The same" if index else "One scalogram",
            f"{1000 * ours_s:.2f} ms",
            f"{name}: {1000 * theirs_s:.1f} ms, so {theirs_s / ours_s:.1f} times",
            "4 times",
            theirs_s >= 4 * ours_s,
            f"Images differ by {gaps[name]:.1%}",
        )
