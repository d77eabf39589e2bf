import numpy as np
import pytest
import torch
from scipy import signal

from kilohertz import load_recipe
from kilohertz.tasks.postmerger.baselines import all_baselines
from kilohertz.tasks.postmerger.precision import cramer_rao_hz
from kilohertz.tasks.postmerger.spectral_network import CubicUpsample
from kilohertz.tasks.postmerger.spectrogram import FREQUENCIES_HZ, spectrogram_power
from kilohertz.training.backend import Team
from kilohertz.training.torch_backend import make_ensemble, make_learner
from support import GAUSSIAN, first_rows, plan_of

PAPER = load_recipe("postmerger/paper")
TIME_S = PAPER.conditioning.window.times_s()


def spectra(waveforms):
    return np.abs(np.fft.rfft(waveforms.samples * (TIME_S >= 0), 16384))


def test_f_peak_is_the_highest_point_of_the_spectrum_after_the_merger():
    waveforms = load_recipe("postmerger/full").signals.draw(np.random.default_rng(0), 300, TIME_S)
    errors = np.abs(1500 + spectra(waveforms)[:, 1500:4500].argmax(axis=1) - waveforms.truth["f_peak_hz"])
    assert (
        np.mean(errors[waveforms.truth["family"] != "no_remnant"] < 1) > 0.97
    )  # a side mode may rarely be higher


def test_every_labelled_mode_of_the_paper_is_in_the_waveform():
    waveforms = PAPER.signals.draw(np.random.default_rng(0), 30, TIME_S)
    for row, spectrum in enumerate(spectra(waveforms)):
        peaks = signal.find_peaks(spectrum, distance=150, prominence=0.02 * spectrum.max())[0]
        for mode in ("f_peak_hz", "f_lower_mode_hz", "f_upper_mode_hz"):
            assert np.abs(peaks - waveforms.truth[mode][row]).min() < 15


def test_the_spectrogram_is_a_zero_padded_short_time_fourier_transform():
    windows = first_rows(plan_of("postmerger/paper"), 2).windows
    padded = 16384 * 16  # puts every wanted frequency on a bin
    expected = signal.spectrogram(windows.samples[0, 0, :1640], 16384, "hann", 164, 123, padded, False)[2]
    expected = expected[(FREQUENCIES_HZ * 16).astype(int)].T * 16384 / 2
    np.testing.assert_allclose(spectrogram_power(windows)[0], expected, atol=1e-5 * expected.max())
    features = PAPER.features.compute(windows)["spectrogram"]
    assert features.shape == (2, 4, 64, 37)
    assert (features[1].mean(), features[1].std()) == pytest.approx((0, 1), abs=1e-4)


def test_the_papers_cnn_has_its_size_and_its_losses():
    network = PAPER.model.build()
    assert sum(each.numel() for each in network.parameters()) == 6_353_867
    outputs = torch.tensor([[0.0, 0.5, 0.1, 0.9, 0, 0, *[0.001] * 5]] * 2, requires_grad=True)
    labels = {
        "f_peak_hz": [3002, np.nan],
        "f_lower_mode_hz": [1900, np.nan],
        "f_upper_mode_hz": [3800, np.nan],
    }
    batch = {name: torch.tensor(values) for name, values in labels.items()}
    loss = network.loss(outputs, batch["f_peak_hz"], batch)
    assert loss.item() == pytest.approx(0.25 * np.log(2) + (10 * 0.001**2 + 0.05 * 0.5) / 2, rel=1e-3)
    loss.backward()
    assert outputs.grad[0, 1] != 0 and outputs.grad[0, 8] != 0  # f_peak, and the upper mode's spread
    assert outputs.grad[0, 2] == 0 and not outputs.grad[1, 1:].any()  # out of band, and no signal


def test_monte_carlo_dropout_is_off_by_default_and_repeatable_when_on():
    features = {"spectrogram": np.random.default_rng(0).standard_normal((2, 4, 64, 37))}
    weights = make_learner(PAPER, PAPER.training, 0, Team()).weights()
    assert make_ensemble(PAPER, [weights])(features).shape == (1, 2, 11)
    recipe = load_recipe("postmerger/paper", {"model.dropout_passes": 3})
    ensemble = make_ensemble(recipe, [weights])
    np.testing.assert_array_equal(ensemble(features), ensemble(features))
    assert (recipe.model.evidence(ensemble(features)).extras["f_peak_epistemic_hz"] > 0).all()


def test_the_cnns_members_pool_by_their_mean_and_their_spread():
    outputs = np.array(
        [[[logit, share, 0, 0, 0, 0, *[0.01] * 5]] for logit, share in ((0, 0.49), (np.log(9), 0.51))]
    )
    evidence = PAPER.model.evidence(outputs)
    assert evidence.log_odds[0] == pytest.approx(np.log(0.7 / 0.3), abs=1e-4)
    assert evidence.quantile(0.8413)[0] == pytest.approx(3000 + np.sqrt(20**2 + 2 * 20**2), abs=0.2)


def test_interpolation_is_exact_for_a_parabola():
    fine = CubicUpsample(4)(-((torch.arange(48.0)[None] - 20.25) ** 2))
    torch.testing.assert_close(
        fine[0, 4:-8], -((torch.arange(192) / 4 - 20.25) ** 2)[4:-8], atol=1e-3, rtol=1e-5
    )


def test_the_bound_equals_that_from_a_numerical_fisher_matrix():
    time_s = np.arange(1638) / 16384

    def waveform(amplitude, frequency, damping, phase):
        return amplitude * np.exp(-time_s / damping) * np.sin(2 * np.pi * frequency * time_s + phase)

    point, steps = np.array([1, 3000, 0.05, 0.3]), np.diag([1e-6, 1e-4, 1e-7, 1e-6])
    slopes = np.array(
        [(waveform(*(point + step)) - waveform(*(point - step))) / (2 * step.sum()) for step in steps]
    )
    expected = np.sqrt(np.linalg.inv(slopes @ slopes.T)[1, 1])
    assert cramer_rao_hz(np.linalg.norm(waveform(*point)), 0.05, 0.1) == pytest.approx(expected, rel=0.005)


def test_the_baselines_are_no_straw_men():
    ringdowns = {
        "signals.mix": {"damped_sinusoid": 1, "remnant": 0, "no_remnant": 0},
        "signals.f_peak_hz": [2100, 3900],
    }
    rows = first_rows(
        plan_of(
            "postmerger/full",
            GAUSSIAN,
            ringdowns,
            {"signals.snr": [15, 15], "glitches.share_without_signal": 1},
        ),
        500,
    )
    truth, is_signal = rows.truth, rows.truth["is_signal"]
    answers = all_baselines(rows.windows, truth["f_peak_hz"])
    bound_hz = cramer_rao_hz(truth["snr"][is_signal], truth["damping_time_s"][is_signal], 0.1)
    errors = {
        method: np.abs(own["estimate"] - truth["f_peak_hz"])[is_signal] for method, own in answers.items()
    }
    assert np.quantile(errors["Matched filter with veto"] / bound_hz, 0.68) < 1.2
    assert np.quantile(errors["Bayesian grid"] / bound_hz, 0.68) < 1.2
    assert np.median(errors["Lorentzian bank"]) < 50
    assert np.mean(np.abs(answers["Bayesian grid"]["rank"][is_signal] - 0.5) < 0.45) == pytest.approx(
        0.9, abs=0.06
    )
    vetoed, raw = (answers[method]["statistic"] for method in ("Matched filter with veto", "Bayesian grid"))
    assert np.median(vetoed[is_signal]) == pytest.approx(14.5, abs=1)
    assert np.mean(vetoed[~is_signal] > 10) < 0.02 < 0.15 < np.mean(raw[~is_signal] > 40)
