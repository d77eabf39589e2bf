import numpy as np
import pytest
from scipy import signal

from kilohertz.dsp.morlet import plan_scalogram

RATE, SAMPLES = 4096, 3971
TIME_S = np.arange(SAMPLES) / RATE


def direct_scalogram(series):
    """The paper's equations 8 and 9 at all 200 x 3,971 points, then the mean over each pixel."""
    rows = []
    for frequency in np.linspace(10, 2000, 200):
        sigma = 7 / (2 * np.pi * frequency)
        lags = np.arange(-int(3.5 * sigma * RATE), int(3.5 * sigma * RATE) + 1) / RATE
        wavelet = np.exp(-(lags**2) / (2 * sigma**2) + 2j * np.pi * frequency * lags) / np.sqrt(
            sigma * np.sqrt(np.pi)
        )
        rows.append(2 * np.abs(signal.convolve(series, wavelet, "same")) ** 2 / RATE)
    by_row = np.repeat(rows, 64, axis=0).reshape(64, 200, SAMPLES).mean(axis=1)
    return np.repeat(by_row, 64, axis=1).reshape(64, 64, SAMPLES).mean(axis=2)


NOISE = np.random.default_rng(0).standard_normal(SAMPLES)
SERIES = {
    "white noise": NOISE,
    "chirp in noise": NOISE + 3 * signal.chirp(TIME_S, 100, 1, 1800),
    "tone": np.sin(2 * np.pi * 1234 * TIME_S),
    "click": np.eye(1, SAMPLES, 2000)[0],
}


@pytest.mark.parametrize("name", SERIES)
def test_the_scalogram_is_within_one_percent_of_the_direct_convolution(name):
    expected = direct_scalogram(SERIES[name])
    image = plan_scalogram(SAMPLES, RATE, (10, 2000), 200, 7, 64)(SERIES[name])
    assert np.abs(image - expected).max() < 0.01 * expected.max()
    assert np.linalg.norm(image - expected) < 0.01 * np.linalg.norm(expected)
