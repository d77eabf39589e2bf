"""A recipe with its inputs opened, divided into blocks of rows.

A block is the unit of randomness, so content depends on neither workers nor shard size.
"""

from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from kilohertz.arrays import Array
from kilohertz.config.rows import STORED_SPLITS, Split
from kilohertz.datasets.catalogue import load_simulations, split_by_group
from kilohertz.detector.noise import NoiseSource, window_starts
from kilohertz.detector.real import RealNoise
from kilohertz.detector.synthetic import SyntheticNoise
from kilohertz.storage.places import Uri
from kilohertz.storage.records import fingerprint
from kilohertz.task import Recipe, Waveforms
from kilohertz.version import __version__

CONTENT_SECTIONS = {"task", "seed", "dataset", "noise", "glitches", "signals", "augmentation"}
SECTIONS = CONTENT_SECTIONS | {"conditioning", "features"}


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    noise: NoiseSource
    detectors: list[str]
    pools: dict[Split, Waveforms]  # empty if every row has a waveform of its own
    block_rows: int
    stream: int = 0  # an evaluation's extra studies each take another, and so get other random numbers

    @property
    def settings(self) -> dict[str, Any]:
        """The parts of the recipe that decide the rows."""
        return self.recipe.model_dump(mode="json", include=SECTIONS)

    @property
    def id(self) -> str:
        catalogue = [
            pool.truth["checksum"].tolist() for pool in self.pools.values() if "checksum" in pool.truth
        ]
        return fingerprint([self.settings, self.noise.identity, catalogue, __version__])

    @property
    def channels(self) -> int:
        return len(self.detectors) if self.recipe.dataset.detectors == "together" else 1

    def by_detector(self) -> list["Plan"]:
        """One plan for each detector that has rows of its own."""
        return [self] if self.channels > 1 else [replace(self, detectors=[name]) for name in self.detectors]

    def independent_rows(self, split: Split, wanted: int) -> list[tuple["Plan", int]]:
        """`wanted` rows shared among the detectors, less any that would overlap in real noise."""
        plans = self.by_detector()
        available = (
            min(self.noise.distinct_windows(name, split) for name in plan.detectors) for plan in plans
        )
        return [
            (plan, int(min(wanted // len(plans), rows))) for plan, rows in zip(plans, available, strict=True)
        ]

    def rng(self, split: Split, block: int, purpose: str) -> np.random.Generator:
        """A plan narrowed to one detector numbers its blocks anew, so its detectors are part of the key."""
        chosen = [self.noise.detectors.index(name) for name in self.detectors]
        return random_stream(self.recipe.seed, split, block, f"{purpose} {self.stream} {chosen}")

    def blocks(self, rows: int) -> range:
        return range(-(-rows // self.block_rows))


def random_stream(seed: int, split: Split, block: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng([seed, get_args(Split).index(split), block, *purpose.encode()])


def signal_times_s(recipe: Recipe) -> Array:
    """The window's times, extended by the largest time shift."""
    window = recipe.conditioning.window
    shift_s = max(recipe.augmentation.of(split).time_shift_s for split in STORED_SPLITS)
    return window.times_s(pad=round(shift_s * window.sample_rate_hz))


def make_plan(
    recipe: Recipe, *, whole_noise: bool = False, whole_catalogues: bool = False, inputs: Uri | None = None
) -> Plan:
    """Open the noise and fix the waveform pools. The test split gets all of an input that is `whole`.

    Local noise files are copied to `inputs`, for workers that cannot see this disk.
    """
    dataset, window = recipe.dataset, recipe.conditioning.window
    spacing = round((dataset.spacing_s or window.duration_s) * window.sample_rate_hz)
    starts = window_starts(dataset.stretch_s * window.sample_rate_hz, window, spacing)
    noise: NoiseSource
    if recipe.noise.source == "real":
        noise = RealNoise.open(recipe.noise, dataset, window, spacing, inputs, test_only=whole_noise)
    else:
        noise = SyntheticNoise.open(recipe.noise, recipe.conditioning, dataset.stretch_s, starts)
    if dataset.detectors == "together":
        recipe.check_channels(noise.detectors)
    return Plan(recipe, noise, noise.detectors, make_pools(recipe, test_only=whole_catalogues), len(starts))


def make_pools(recipe: Recipe, *, test_only: bool) -> dict[Split, Waveforms]:
    if recipe.dataset.catalogues:
        simulations = load_simulations(recipe, signal_times_s(recipe))
        return {"test": simulations} if test_only else split_by_group(simulations, recipe)
    pools: dict[Split, Waveforms] = {}
    if recipe.dataset.waveforms:
        first = 0
        for split, count in recipe.dataset.share_out(recipe.dataset.waveforms).items():
            pools[split] = recipe.signals.draw(
                random_stream(recipe.seed, split, 0, "pool"), count, signal_times_s(recipe)
            )
            pools[split].truth["waveform_id"] = first + np.arange(count)
            first += count
    return pools
