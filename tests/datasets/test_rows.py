from dataclasses import replace

import numpy as np
import pytest
from pycbc.filter import sigma
from pycbc.types import FrequencySeries, TimeSeries

from kilohertz.config.rows import Strengths
from kilohertz.datasets.augmentation import miswhiten, place
from kilohertz.datasets.plan import signal_times_s
from kilohertz.task import Waveforms
from kilohertz.tasks.postmerger.waveforms import Mergers, spectral_peak_hz
from support import GAUSSIAN, GPS, coloured_noise, design_psd, first_rows, plan_of, write_gwosc

RINGDOWNS = {"signals.mix": {"damped_sinusoid": 1, "remnant": 0, "no_remnant": 0}}


def without_signals(plan):
    dataset = plan.recipe.dataset.model_copy(update={"injected_share": 0})
    return replace(plan, recipe=plan.recipe.model_copy(update={"dataset": dataset}))


def injected(plan, count):
    """The rows, and what was added to their noise."""
    rows = first_rows(plan, count)
    return rows, rows.windows.samples - first_rows(without_signals(plan), count).windows.samples


def test_no_two_noise_windows_are_alike_across_blocks_detectors_and_splits():
    plan = plan_of("postmerger/full", GAUSSIAN, {"noise.curves": ["H1=O4", "L1=O4"]})
    plans = [without_signals(plan), *without_signals(plan).by_detector()]
    parts = [
        first_rows(each, 500, split) for each, split in zip(plans, ["train", "test", "test"], strict=True)
    ]
    parts += [first_rows(plans[0], 300, split) for split in ("validation", "test", "background")]
    correlations = np.corrcoef(np.concatenate([part.windows.samples[:, 0] for part in parts]))
    assert np.abs(correlations - np.eye(len(correlations))).max() < 0.25


def test_snr_15_filters_to_15():
    plan = plan_of(
        "postmerger/full", GAUSSIAN, RINGDOWNS, {"signals.snr": [15, 15], "noise.curves": ["O3", "ET"]}
    )
    rows, added = injected(plan, 247 * 4)
    data, template = (each[rows.truth["is_signal"], 0] for each in (rows.windows.samples, added))
    filtered = np.sum(data * template, axis=1) / np.linalg.norm(template, axis=1)
    assert len(filtered) > 200
    assert filtered.mean() == pytest.approx(15, abs=0.3)
    assert filtered.std() == pytest.approx(1, abs=0.15)


def test_no_window_holds_part_of_a_neighbours_signal_even_across_blocks():
    lasting = {"signals.damping_time_s": [0.5, 0.5], "signals.snr": [300, 300]}
    rows, added = injected(plan_of("postmerger/full", GAUSSIAN, RINGDOWNS, lasting), 247 * 2)
    assert np.array_equal(added.any(axis=(1, 2)), rows.truth["is_signal"])


class LateRingdown(Mergers):
    def draw(self, rng, count, time_s):
        age_s = time_s - (time_s[-1] - 0.01)
        samples = np.tile(
            np.float32(np.exp(-age_s / 0.08) * np.sin(2 * np.pi * 3000 * age_s) * (age_s > 0)), (count, 1)
        )
        truth = {"family": np.full(count, "late"), "f_peak_hz": np.full(count, 3000.0)}
        return Waveforms(samples, samples, np.full(count, 1e-20), truth)


def test_a_signal_cut_off_by_the_window_is_labelled_by_what_is_inside():
    plan = plan_of(
        "postmerger/full", GAUSSIAN, {"augmentation.train.time_shift_s": 0, "signals.distance": [2, 2]}
    )
    plan = replace(
        plan, recipe=plan.recipe.model_copy(update={"signals": LateRingdown(**dict(plan.recipe.signals))})
    )
    rows, added = injected(plan, 100)
    inside = (
        plan.recipe.signals.draw(None, 1, signal_times_s(plan.recipe)).samples[0].astype(float) * 1e-20 / 2
    )
    expected = sigma(
        TimeSeries(np.pad(inside, (0, 65536 - len(inside))), 1 / 16384),
        FrequencySeries(design_psd().values, 0.25),
        1000,
        4500,
    )
    is_signal = rows.truth["is_signal"]
    np.testing.assert_allclose(rows.truth["snr"][is_signal], expected, rtol=0.01)
    np.testing.assert_allclose(np.linalg.norm(added[is_signal, 0], axis=1), expected, rtol=0.04)
    assert not added[~is_signal].any()  # and the next window holds none of the rest


def test_a_merger_is_counted_from_its_remnant_and_an_impostor_is_no_signal():
    plan = plan_of(
        "postmerger/full", GAUSSIAN, {"signals.snr": [10, 10], "augmentation.train.time_shift_s": 0}
    )
    rows, added = injected(plan, 500)
    family, late = rows.truth["family"], plan.recipe.conditioning.window.times_s() >= 0.0005
    loudness = np.linalg.norm(added[:, 0, late], axis=1)
    assert np.median(loudness[family == "remnant"]) == pytest.approx(10, rel=0.05)
    after_merger = plan.recipe.conditioning.window.times_s() >= 0.0025
    ringing = np.linalg.norm(added[family == "no_remnant", 0][:, after_merger], axis=1)  # of the band-pass
    assert np.median(ringing) < 1.5
    assert set(family[~rows.truth["is_signal"]]) == {"noise", "no_remnant"}
    assert not rows.truth["snr"][family == "no_remnant"].any()
    early = np.linalg.norm(added[:, 0, ~late], axis=1)
    assert np.median(early[family == "no_remnant"]) == pytest.approx(
        np.median(early[family == "remnant"]), rel=0.3
    )


def test_injections_do_not_depend_on_the_files_start_time(tmp_path):
    samples = []
    for start in (0, GPS):
        (tmp_path / str(start)).mkdir()
        path = write_gwosc(tmp_path / str(start), coloured_noise(0, 96), start)
        rows, added = injected(
            plan_of("postmerger/full", GAUSSIAN, {"noise.source": "real", "noise.files": [str(path)]}), 50
        )
        assert np.linalg.norm(added[rows.truth["is_signal"], 0], axis=1).min() > 3
        samples.append(rows.windows.samples)
    np.testing.assert_array_equal(*samples)


def test_a_pool_is_split_by_waveform_and_used_evenly():
    plan = plan_of("postmerger/paper")
    ids = {split: set(pool.truth["waveform_id"]) for split, pool in plan.pools.items()}
    assert [len(each) for each in ids.values()] == [413, 88, 89]
    assert len(set.union(*ids.values())) == 590
    truth = first_rows(plan, 88 * 8, "validation").truth
    assert truth["is_signal"].mean() == 0.5
    used, counts = np.unique(truth["waveform_id"][truth["is_signal"]], return_counts=True)
    assert set(used) == ids["validation"] and set(counts) == {4}


def test_the_papers_glitch_and_burst_rates():
    plan = plan_of("postmerger/paper")
    for split, burst_share in (("train", 0.3), ("validation", 0.15)):
        truth = first_rows(plan, 1500, split).truth
        glitched = np.array([name not in ("none", "white_burst") for name in truth["glitch"]])
        assert glitched[truth["is_signal"]].mean() == pytest.approx(0.3, abs=0.05)
        assert glitched[~truth["is_signal"]].mean() == pytest.approx(0.5, abs=0.05)
        assert np.mean([name.startswith("white_burst") for name in truth["glitch"]]) == pytest.approx(
            burst_share, abs=0.04
        )


def test_labels_follow_a_time_warp_and_the_signal_follows_a_shift():
    plan = plan_of("postmerger/paper")
    window, before = plan.recipe.conditioning.window, plan.pools["test"]
    after = place(before, plan.recipe.augmentation.train, window, np.random.default_rng(0))
    speed = after.truth["f_peak_hz"] / before.truth["f_peak_hz"]
    assert 0.94 <= speed.min() < 0.95 and 1.05 < speed.max() <= 1.06
    np.testing.assert_allclose(after.truth["damping_time_s"] * speed, before.truth["damping_time_s"])
    measured = spectral_peak_hz(after.samples, 16384, np.tile([1500, 4500], (len(speed), 1)))
    np.testing.assert_allclose(measured, after.truth["f_peak_hz"], atol=1)
    onsets_s = window.times_s()[
        np.argmax(np.abs(after.samples) > 0.15 * np.abs(after.samples).max(axis=1, keepdims=True), axis=1)
    ]
    np.testing.assert_allclose(onsets_s, after.truth["time_shift_s"], atol=3e-4)


def test_a_phase_shift_turns_the_signal_by_at_most_its_limit():
    plan = plan_of("postmerger/paper")
    turned, plain = (
        place(
            plan.pools["test"],
            Strengths(phase_shift_deg=limit),
            plan.recipe.conditioning.window,
            np.random.default_rng(0),
        ).samples
        for limit in (10, 0)
    )
    cosines = np.sum(turned * plain, axis=1) / np.linalg.norm(turned, axis=1) / np.linalg.norm(plain, axis=1)
    assert 9 < np.degrees(np.arccos(cosines.min())) < 10.2


def test_a_psd_error_stays_within_its_limit():
    noise = np.random.default_rng(0).standard_normal((50, 1, 1792))
    wrong = miswhiten(noise, 0.3, 16384, np.random.default_rng(1))
    assert 0.25 < np.abs(np.abs(np.fft.rfft(noise) / np.fft.rfft(wrong)) ** 2 - 1).max() < 0.301


def test_three_detectors_together_share_the_signal_but_not_the_noise():
    plan = plan_of("supernova/paper", {"dataset.detectors": "together", "dataset.waveforms": 12})
    rows, added = injected(plan, 16)
    assert plan.recipe.features.stored(rows.windows)["scalogram"].shape == (16, 3, 64, 64)
    loudness = np.linalg.norm(added, axis=2)
    np.testing.assert_allclose(np.linalg.norm(loudness, axis=1), rows.truth["snr"], rtol=0.15)
    assert (loudness[:, 2] < loudness[:, 0]).all()  # Virgo is less sensitive
    assert (
        np.corrcoef(added[0, :2])[0, 1]
        > 0.95
        > 0.1
        > abs(np.corrcoef((rows.windows.samples - added)[0, :2])[0, 1])
    )
