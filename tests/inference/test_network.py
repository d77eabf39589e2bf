"""Several detectors, with the shipped post-merger model. PyCBC supplies the geometry of the injections."""

import numpy as np
import pytest
from astropy.utils import iers
from gwpy.timeseries import TimeSeries
from pycbc.detector import Detector

from kilohertz import InputError, load_model
from kilohertz.detector.geometry import Sky
from support import GPS, coloured_noise, ringdown, with_signal

RATE = 16384
SKY = {"ra": 3.45, "dec": -0.41}
iers.conf.auto_download = False


@pytest.fixture(scope="module")
def model():
    return load_model("postmerger")


def as_series(strains):
    return {name: TimeSeries(strain, t0=GPS, sample_rate=RATE) for name, strain in strains.items()}


def network(names, offsets_s, snr, frequency_hz=2900):
    """Circularly polarised ringdowns from SKY, with this SNR in the first detector."""
    strains, frequencies = {}, np.fft.rfftfreq(32 * RATE, 1 / RATE)
    template = np.fft.rfft(ringdown(frequency_hz, 0.012, snr), 32 * RATE)
    responses = {
        name: complex(*Detector(name).antenna_pattern(*SKY.values(), 0.3, GPS + 16)) for name in names
    }
    for seed, name in enumerate(names):
        arrivals_s = [
            at + Detector(name).time_delay_from_earth_center(*SKY.values(), GPS + at) for at in offsets_s
        ]
        delayed = sum(np.exp(-2j * np.pi * frequencies * at) for at in arrivals_s)
        signal = np.fft.irfft(template * delayed * responses[name] / abs(responses[names[0]]))
        strains[name] = coloured_noise(20 + seed) + signal
    return as_series(strains)


@pytest.mark.parametrize("name", ["H1", "L1", "V1"])
def test_delays_and_antenna_patterns_equal_pycbcs(name):
    sky, site = Sky(*SKY.values()), Detector(name)
    assert sky.antenna(name, GPS) == pytest.approx(site.antenna_pattern(*SKY.values(), 0, GPS), abs=1e-3)
    assert sky.delays_s(name, [GPS])[0] == pytest.approx(
        site.time_delay_from_earth_center(*SKY.values(), GPS), abs=2e-6
    )


def test_a_delayed_signal_is_found_and_the_sky_position_helps(model):
    offsets_s = np.arange(4, 28, 1.5)
    strains = network(["H1", "L1"], offsets_s, 6.5)
    blind, aimed, misaimed = (
        np.array([each.detected for each in model.predict(strains, GPS + offsets_s, **sky)])
        for sky in ({}, SKY, {"ra": SKY["ra"] - np.pi, "dec": -SKY["dec"]})
    )
    assert aimed.sum() >= blind.sum() >= 12 > 4 >= misaimed.sum()


def test_the_null_stream_cancels_a_loud_signal_and_keeps_a_glitch(model):
    strains = network(["H1", "L1", "V1"], [10], 40)
    for name in strains:  # the same ringing in each, with no regard for the antenna patterns
        at = 20 + Detector(name).time_delay_from_earth_center(*SKY.values(), GPS + 20)
        strains[name].value[:] = with_signal(strains[name].value, ringdown(2400, 0.012, 40), at)
    wave, impostor = model.predict(strains, [GPS + 10, GPS + 20], **SKY)
    assert (wave.detected, wave.null_leak) == (True, 0)
    assert wave.f_peak_hz == pytest.approx(2900, abs=2)
    assert impostor.null_p_value < 0.001 < 0.01 < wave.null_p_value


@pytest.mark.parametrize("sky", [{}, SKY])
def test_ringing_in_one_detector_is_no_detection(model, sky):
    offsets_s, spoiled = np.arange(4, 28, 2), coloured_noise(30)
    for index, at in enumerate(offsets_s):
        at += Detector("H1").time_delay_from_earth_center(*SKY.values(), GPS + at) if sky else 0
        spoiled = with_signal(spoiled, ringdown(2100 + 150 * index, 0.02, 10 * 1.3**index), at)
    answers = model.predict(as_series({"H1": spoiled, "L1": coloured_noise(31)}), GPS + offsets_s, **sky)
    assert min(each.detector_log_odds["H1"] for each in answers) > 10
    assert sum(each.detected for each in answers) <= 1


def test_a_much_less_sensitive_detector_vetoes_nothing(model):
    strains = {
        "H1": with_signal(coloured_noise(32), ringdown(2500, 0.02, 10), 16),
        "V1": 4 * coloured_noise(33),
    }
    (answer,) = model.predict(as_series(strains), GPS + 16)
    assert (answer.detected, answer.detectors) == (True, ["H1", "V1"])


@pytest.mark.parametrize("sky", [{}, SKY])
def test_p_values_of_a_networks_noise_are_never_too_small(model, sky):
    strains = as_series({"H1": coloured_noise(34), "L1": coloured_noise(35)})
    answers = model.predict(strains, GPS + np.arange(3, 29, 0.15), **sky)
    assert 0.02 < np.mean([each.p_value <= 0.2 for each in answers]) < 0.26


@pytest.mark.parametrize(
    ("options", "message"),
    [({"ra": 1}, "both ra and dec"), ({"ra": 197.45, "dec": -23.38}, "radians"), (SKY, "known detectors")],
)
def test_a_sky_position_that_cannot_serve_is_refused(model, options, message):
    with pytest.raises(InputError, match=message):
        model.predict(as_series({"Mine": coloured_noise(0, 16)}), GPS + 8, **options)


def test_the_plot_shows_the_highest_ranked_times_and_overwrites_nothing(model, tmp_path):
    strains, path = network(["H1", "L1"], [16], 12), tmp_path / "plot.svg"
    model.predict(strains, GPS + np.arange(4, 28, 4), plot=path, **SKY)
    drawn = path.read_text()
    assert [drawn.count(f"<!-- {title} -->") for title in ("Whitened power", "Posterior", "Background")] == [
        4
    ] * 3
    assert f"GPS {GPS + 16}.0000, H1 L1: detected" in drawn
    with pytest.raises(InputError, match="exists"):
        model.predict(strains, GPS + 16, plot=path)
