"""How each frequency behaves off-source, which tells a signal from a band whose power wanders."""

import numpy as np
from scipy import fft, ndimage

from kilohertz.arrays import Array
from kilohertz.config.conditioning import Conditioning
from kilohertz.dsp.spectrum import squared_magnitude

LOUDEST_FRAME = 25  # times the stationary power, so that one transient cannot dominate a mean


def off_source_context(whitened: Array, starts: Array, settings: Conditioning) -> Array:
    """[window, measure, frequency], from the frames that are clear of each window.

    The measures are the mean power within each reach, then the unrest if it is asked for. Stationary
    whitened noise gives 1 for each, and so does a reach that holds no frame.
    """
    rate = settings.window.sample_rate_hz
    frame = rate // settings.context_resolution_hz
    frames = whitened[: len(whitened) // frame * frame].reshape(-1, frame)
    power = np.minimum(squared_magnitude(fft.rfft(frames)) / frame, LOUDEST_FRAME)
    first = np.clip(starts // frame, 0, len(frames))
    last = np.clip(-(-(starts + settings.window.samples) // frame), 0, len(frames))
    totals, reaches = _running_totals(power), settings.context_reach_s
    on_source = totals[last] - totals[first]
    context = np.empty(
        (len(starts), len(reaches) + bool(settings.context_unrest_s), power.shape[1]), np.float32
    )
    for index, reach_s in enumerate(reaches):
        reach = round(reach_s * rate) // frame
        early, late = np.maximum(first - reach, 0), np.minimum(last + reach, len(frames))
        count = (late - early - (last - first)).astype(np.float32)[:, None]
        context[:, index] = (totals[late] - totals[early] - on_source + 1) / (count + 1)
    if settings.context_unrest_s:
        context[:, -1] = _unrest(power, first, last, max(round(settings.context_unrest_s * rate / frame), 1))
    return context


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
