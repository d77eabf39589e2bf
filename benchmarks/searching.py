"""One window through the ensemble, and a scan beside a PyCBC bank."""

import tempfile
import time
from pathlib import Path

import numpy as np
from pycbc import filter as filtering
from pycbc import noise, psd, types

import kilohertz
from kilohertz.datasets.plan import make_plan
from kilohertz.datasets.rows import make_block
from timing import Line, median_seconds, require

RATE, SECONDS, GPS = 16384, 32, 1_300_000_000
LIVE_S = SECONDS - 5
INJECTED_HZ, INJECTED_S = 2713.4, 17.3


def design_noise(seconds):
    design = psd.from_string("aLIGOaLIGO175MpcT1800545", 4 * RATE + 1, 1 / 8, 10)
    strain = noise.noise_from_psd(seconds * RATE, 1 / RATE, design, seed=1)
    strain.start_time = GPS
    return strain, design


def bank(signals):
    """(Hz, damping time) pairs that lose at most 1.5% to each axis, and so match to 97%."""
    shortest_s, longest_s = signals.damping_time_s
    steps = int(np.ceil(np.log2(longest_s / shortest_s)))  # a factor of sqrt 2 in damping time loses 1.5%
    for damping_s in np.geomspace(shortest_s, longest_s, 2 * steps + 1)[1::2]:
        half_step_hz = np.sqrt(0.985**-2 - 1) / (np.pi * damping_s)
        for frequency_hz in np.arange(*signals.f_peak_hz, 2 * half_step_hz) + half_step_hz:
            yield frequency_hz, damping_s


def pycbc_search(strain, templates):
    """The seconds that its filtering takes, and the loudest (SNR, time, Hz). Making templates is free."""
    scaled = (strain * 1e21).astype(np.float32)
    started = time.perf_counter()
    spectrum = scaled.to_frequencyseries()
    estimate = psd.inverse_spectrum_truncation(
        psd.interpolate(scaled.psd(1), spectrum.delta_f), RATE, low_frequency_cutoff=1000
    )
    spectrum /= estimate
    template = types.FrequencySeries(types.zeros(len(spectrum), np.complex64), spectrum.delta_f)
    band = slice(1000 * SECONDS, 5000 * SECONDS)
    control = filtering.MatchedFilterControl(
        1000, 5000, 6, len(strain), spectrum.delta_f, np.complex64, [_analysed(spectrum)], template, False
    )
    spent, loudest = time.perf_counter() - started, (0, 0, 0)
    hz, inverse = spectrum.sample_frequencies.numpy()[band], 1 / estimate.numpy()[band]
    for frequency_hz, damping_s in templates:
        template.data[band] = 1 / (1 / damping_s + 2j * np.pi * (hz - frequency_hz))
        norm = 4 * spectrum.delta_f * np.abs(template.data[band]) ** 2 @ inverse
        started = time.perf_counter()
        _, scale, _, indices, peaks = control.matched_filter_and_cluster(0, norm, RATE // 10)
        spent += time.perf_counter() - started
        for index, peak in zip(indices, peaks, strict=True):
            loudest = max(loudest, (abs(peak) * scale, 2.5 + index / RATE, frequency_hz))
    return spent, loudest


def _analysed(spectrum):
    spectrum.analyze = slice(5 * RATE // 2, -5 * RATE // 2 + SECONDS * RATE)
    return spectrum


def measure():
    model = kilohertz.load_model("postmerger")
    window = make_block(make_plan(model.recipe), "test", 0).windows.take(slice(1))
    window_ms = 1000 * median_seconds(lambda: model.ensemble.evidence(window).quantile(0.5), 1000)
    yield Line("One window, five members", f"{window_ms:.2f} ms", "", "1 ms", window_ms <= 1)

    strain, design = design_noise(SECONDS)
    time_s = np.arange(RATE // 2) / RATE
    ring = np.exp(-time_s / 0.04) * np.sin(2 * np.pi * INJECTED_HZ * time_s)
    strain.data[round(INJECTED_S * RATE) :][: len(ring)] += (
        15 * np.sqrt(50 * design[round(8 * INJECTED_HZ)]) * ring
    )

    def scan():
        with tempfile.TemporaryDirectory() as scratch:
            return kilohertz.scan("postmerger", {"H1": strain}, Path(scratch, "events.hdf5"), cpus=1)

    ours_s, found = median_seconds(scan, 3), scan().loudest[0]
    templates = list(bank(model.recipe.signals))
    theirs_s, (_, their_time_s, their_hz) = pycbc_search(strain, templates)
    gap_s, gap_hz = abs(found["time"] - GPS - their_time_s), abs(found["f_peak_hz"] - their_hz)
    require(gap_s < 0.01 and gap_hz < 3, (found, their_time_s, their_hz))
    speed = f"{LIVE_S / ours_s:.0f} times real time"
    yield Line("`scan postmerger`", speed, "", "20 times", LIVE_S / ours_s >= 20)
    yield Line(
        "The same",
        speed,
        f"PyCBC, {len(templates):,} templates: {LIVE_S / theirs_s:.1f}, so {theirs_s / ours_s:.1f} times",
        "2 times",
        theirs_s >= 2 * ours_s,
        f"Loudest events are {1000 * gap_s:.0f} ms and {gap_hz:.1f} Hz apart",
    )
