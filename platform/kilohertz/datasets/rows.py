"""One block of rows: noise, then signals, then disturbances. A pure function of the plan."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from kilohertz.arrays import Array, Columns, log_uniform, take
from kilohertz.config.rows import STORED_SPLITS, Split
from kilohertz.datasets.augmentation import miswhiten, place, white_bursts
from kilohertz.datasets.injection import Channel, Whitening
from kilohertz.datasets.plan import Plan, signal_times_s
from kilohertz.detector.glitches import CLASSES, draw_glitches
from kilohertz.detector.noise import Stretch
from kilohertz.dsp.conditioning import Windows, condition
from kilohertz.task import Waveforms

FIRST_UNIQUE_ID = 10**6  # above every pool's ids
NO_WAVEFORM = "noise"
NO_GLITCH = "none"


@dataclass(frozen=True)
class Rows:
    windows: Windows
    truth: Columns

    def take(self, rows: Array | slice) -> "Rows":
        return Rows(self.windows.take(rows), take(self.truth, rows))


def make_rows(plan: Plan, split: Split, count: int, blocks: range | None = None) -> Iterator[Rows]:
    """The first `count` rows of a split, block by block; or only those of them in `blocks`."""
    for block in plan.blocks(count) if blocks is None else blocks:
        yield make_block(plan, split, block).take(slice(count - block * plan.block_rows))


def make_block(plan: Plan, split: Split, block: int) -> Rows:
    detectors, turn = plan.detectors, block
    if plan.channels == 1:
        turn, index = divmod(block, len(detectors))
        detectors = [detectors[index]]
    channels = [_noise(plan, split, block, turn, detector) for detector in detectors]
    numbers = block * plan.block_rows + np.arange(plan.block_rows)
    truth = {"row": numbers, "detector": np.full(len(numbers), "+".join(detectors)), "gps": channels[0].gps}
    truth["wanders"] = np.any([channel.wanders for channel in channels], axis=0)
    if split != "background":
        truth |= _add_signals(plan, split, block, numbers, channels)
    windows = Windows.join([channel.windows for channel in channels], as_detectors=True)
    if split != "background":
        truth["glitch"] = _disturb(plan, split, block, windows, truth["family"] != NO_WAVEFORM)
        truth["has_glitch"] = truth["glitch"] != NO_GLITCH
    return Rows(windows, truth)


def noise_stretches(plan: Plan, split: Split, block: int, turn: int, detector: str) -> list[Stretch]:
    """The strain behind a block, which is that detector's `turn`-th."""
    rng = plan.rng(split, block, f"noise {plan.noise.detectors.index(detector)}")
    return plan.noise.draw(detector, split, range(turn * plan.block_rows, (turn + 1) * plan.block_rows), rng)


def _noise(plan: Plan, split: Split, block: int, turn: int, detector: str) -> Channel:
    settings = plan.recipe.conditioning
    windows, gps, wanders, whitenings, first = [], [], [], [], 0
    for stretch in noise_stretches(plan, split, block, turn, detector):
        conditioned = condition(stretch.strain, settings)
        windows.append(conditioned.windows(stretch.starts))
        gps.append(
            stretch.start_gps
            + (stretch.starts + settings.window.lead_samples) / settings.window.sample_rate_hz
        )
        wanders.append(np.full(len(stretch.starts), stretch.wanders))
        rows = range(first, first + len(stretch.starts))
        whitenings.append(Whitening(rows, conditioned.taps, stretch.true_psd or conditioned.psd))
        first = rows.stop
    return Channel(Windows.join(windows), np.concatenate(gps), np.concatenate(wanders), whitenings)


def _add_signals(plan: Plan, split: Split, block: int, numbers: Array, channels: list[Channel]) -> Columns:
    recipe, signals = plan.recipe, plan.recipe.signals
    rng_for = partial(plan.rng, split, block)
    strengths = recipe.augmentation.of(split)
    # Counting injections off, not drawing them, makes the share exact and uses a pool evenly.
    injections_before, injections_after = (
        np.stack([numbers, numbers + 1]) * recipe.dataset.injected_share
    ).astype(int)
    rows = np.flatnonzero(injections_after > injections_before)
    waveforms = _waveforms(plan, split, injections_before[rows], rng_for("waveform"))
    waveforms = place(waveforms, strengths, recipe.conditioning.window, rng_for("placement"))

    rng = rng_for("loudness")
    unit_snr = np.linalg.norm(
        [each.snr(waveforms.counted, rows, signals.snr_band_hz) for each in channels], axis=0
    )
    if signals.distance:
        amplitudes = waveforms.strain_scale / log_uniform(rng, signals.distance, len(rows))
    else:
        amplitudes = log_uniform(rng, signals.snr, len(rows)) / unit_snr
    amplitudes *= 1 + strengths.amplitude_error * rng.uniform(-1, 1, len(rows))
    for channel in channels:
        channel.inject(waveforms.samples, amplitudes, rows)

    is_signal = np.isfinite(waveforms.truth[recipe.quantity.key()])
    labels = waveforms.truth | {
        "is_signal": is_signal,
        "snr": np.where(is_signal, amplitudes * unit_snr, 0),
        recipe.quantity.distance_key: waveforms.strain_scale / amplitudes,
    }
    unique_ids = FIRST_UNIQUE_ID + STORED_SPLITS.index(split) * 10**10 + numbers
    absent = {"waveform_id": unique_ids, "family": NO_WAVEFORM, "is_signal": False, "snr": 0.0}
    return {"waveform_id": unique_ids} | {
        name: _spread(values, rows, len(numbers), absent.get(name)) for name, values in labels.items()
    }


def _waveforms(plan: Plan, split: Split, serials: Array, rng: np.random.Generator) -> Waveforms:
    if plan.pools:
        return plan.pools[split].take(serials % len(plan.pools[split].samples))
    return plan.recipe.signals.draw(rng, len(serials), signal_times_s(plan.recipe))


def _spread(values: Array, rows: Array, count: int, absent: object) -> Array:
    """A full column that holds `values` at `rows`."""
    is_text = values.dtype.kind in "UO"
    column = np.empty(count, object if is_text else values.dtype)
    column[:] = ("" if is_text else np.nan) if absent is None else absent
    column[rows] = values
    return column


def _disturb(plan: Plan, split: Split, block: int, windows: Windows, injected: Array) -> Array:
    """Add glitches, bursts and PSD errors, and return the name of each row's glitch."""
    recipe, settings, samples = plan.recipe, windows.settings, windows.samples
    rng, strengths = plan.rng(split, block, "disturbance"), recipe.augmentation.of(split)
    count, names = len(samples), np.full(len(samples), NO_GLITCH, object)
    victim = rng.integers(plan.channels, size=count)  # glitches are local to one detector

    rows = np.flatnonzero(rng.random(count) < strengths.burst_share)
    if len(rows):
        samples[rows, victim[rows]] += white_bursts(len(rows), strengths, settings, rng)
        names[rows] = "white_burst"

    classes = CLASSES[recipe.glitches.classes](settings)
    shares = np.where(injected, recipe.glitches.share_with_signal, recipe.glitches.share_without_signal)
    chosen = np.where(rng.random(count) < shares, rng.integers(len(classes), size=count), -1)
    for index, (name, morphology) in enumerate(classes.items()):
        rows = np.flatnonzero(chosen == index)
        if len(rows):
            samples[rows, victim[rows]] += draw_glitches(
                morphology, len(rows), settings, rng, recipe.glitches.positions
            )
            names[rows] = np.where(names[rows] == NO_GLITCH, name, names[rows] + f"+{name}")

    if strengths.psd_error:
        samples[:] = miswhiten(samples, strengths.psd_error, settings.window.sample_rate_hz, rng)
    return names
