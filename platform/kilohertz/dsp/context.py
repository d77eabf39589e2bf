"""How each frequency behaves off-source, which tells a signal from a band whose power wanders."""

import numpy as np
from scipy import fft, ndimage

from kilohertz.arrays import Array
from kilohertz.config.conditioning import Conditioning
from kilohertz.dsp.spectrum import Psd, squared_magnitude

LOUDEST_FRAME = 25  # times the stationary power, so that one transient cannot dominate a mean
TREND_HZ = 500  # wider than any forest of lines
GAIN_RANGE = (0.1, 2)


def off_source_context(whitened: Array, psd: Psd, starts: Array, settings: Conditioning) -> Array:
    """[window, measure, frequency], from the frames that are clear of each window.

    The measures are the mean power within each reach, then the unrest and the gain if they are asked for.
    Stationary noise without lines gives 1 for each, and so does a reach that holds no frame.
    """
    rate = settings.window.sample_rate_hz
    frame = rate // settings.context_resolution_hz
    frames = whitened[: len(whitened) // frame * frame].reshape(-1, frame)
    power = np.minimum(squared_magnitude(fft.rfft(frames)) / frame, LOUDEST_FRAME)
    first = np.clip(starts // frame, 0, len(frames))
    last = np.clip(-(-(starts + settings.window.samples) // frame), 0, len(frames))
    totals, reaches = _running_totals(power), settings.context_reach_s
    on_source = totals[last] - totals[first]
    measures = len(reaches) + bool(settings.context_unrest_s) + settings.context_gain
    context = np.empty((len(starts), measures, power.shape[1]), np.float32)
    for index, reach_s in enumerate(reaches):
        reach = round(reach_s * rate) // frame
        early, late = np.maximum(first - reach, 0), np.minimum(last + reach, len(frames))
        count = (late - early - (last - first)).astype(np.float32)[:, None]
        context[:, index] = (totals[late] - totals[early] - on_source + 1) / (count + 1)
    if settings.context_unrest_s:
        span = max(round(settings.context_unrest_s * rate / frame), 1)
        context[:, len(reaches)] = _unrest(power, first, last, span)
    if settings.context_gain:
        context[:, -1] = _relative_gain(psd, fft.rfftfreq(frame, 1 / rate))
    return context


def _relative_gain(psd: Psd, grid_hz: Array) -> Array:
    """Whitening's mean gain around each frequency, over its trend."""
    own_hz, step_hz = psd.frequencies_hz, grid_hz[1]
    averaged = ndimage.uniform_filter1d(1 / np.sqrt(psd.values), int(step_hz / own_hz[1]) | 1)
    gain = np.interp(grid_hz, own_hz, averaged)
    trend = ndimage.median_filter(gain, int(TREND_HZ / step_hz) | 1, mode="nearest")
    return np.asarray(np.clip(gain / trend, *GAIN_RANGE))


def _unrest(power: Array, first: Array, last: Array, span: int) -> Array:
    """How far each frequency rises and falls with all the others, in averages over `span` frames.

    Bands that flare together leave the mean spectrum almost flat, since whitening has taken them out of it.
    """
    swings = ndimage.uniform_filter1d(np.log1p(power), span, axis=0)
    swings -= np.median(swings, axis=0)
    totals = _running_totals(swings * (swings.sum(axis=1, keepdims=True) - swings))
    first, last = np.maximum(first - span, 0), np.minimum(last + span, len(power))
    covariance = (totals[-1] - totals[last] + totals[first]) / (len(power) - last + first)[:, None]
    return np.asarray(np.exp(0.5 * np.arcsinh(covariance * span / 0.03 / power.shape[1])))


def _running_totals(values: Array) -> Array:
    totals = np.zeros((len(values) + 1, values.shape[1]), np.float32)
    for index, row in enumerate(values):  # np.cumsum walks down each column, which is five times slower
        np.add(totals[index], row, out=totals[index + 1])
    return totals
