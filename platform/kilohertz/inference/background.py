"""How loud noise alone gets, and the p-values that follow."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from kilohertz.arrays import Array
from kilohertz.datasets.plan import Plan, make_plan
from kilohertz.datasets.rows import make_rows, noise_stretches
from kilohertz.dsp.conditioning import Conditioned, condition
from kilohertz.inference.ensemble import Ensemble
from kilohertz.inference.network import COHERENT, Lineup, at_any_delay, with_sky
from kilohertz.metrics.coincidence import coincident
from kilohertz.metrics.posterior import Evidence

MAX_DETECTORS = 4
NETWORKS = [
    Lineup(strong, total - strong) for total in range(2, MAX_DETECTORS + 1) for strong in range(1, total + 1)
]
# A window costs about ten times more at every delay, so networks get fewer, each in several pairings.
NETWORK_SHARE, FEWEST_NETWORK_WINDOWS, SLIDES = 0.1, 100, 3
CACHED_ROWS = 64
LIGO_PAIR = np.array([(1, 0), (0.95, 0.3)])  # F+ and Fx of two detectors that are nearly aligned
DRIFT_SHARE, DRIFT_SIGNIFICANCE = 0.05, 1e-3


@dataclass(frozen=True)
class Background:
    """Ascending log odds of noise, for each line-up of detectors."""

    log_odds: dict[Lineup, Array]

    @property
    def windows(self) -> int:
        return len(self.log_odds[Lineup()])

    def p_value(self, log_odds: Array, lineup: Lineup | None = None) -> Array:
        noise = self.log_odds[lineup or Lineup()]
        return np.asarray((len(noise) - np.searchsorted(noise, log_odds) + 1) / (len(noise) + 1))

    def has_drifted(self, off_source: Array, lineup: Lineup, overlap: float) -> bool:
        """Whether these windows are plainly louder than the bundle's. Each sample is in `overlap` of them."""
        loud = np.sum(self.p_value(off_source, lineup) < DRIFT_SHARE)
        chance = bdtrc(round(loud / overlap) - 1, round(len(off_source) / overlap), DRIFT_SHARE)
        return bool(chance < DRIFT_SIGNIFICANCE)

    def local_p_value(self, log_odds: Array, lineup: Lineup, off_source: Array, *, drifted: bool) -> Array:
        """The bundle's p-value, or that from the data's own off-source windows if it is larger.

        After a drift the bundle cannot vouch for the tail, so it goes no lower than their number allows.
        """
        louder = len(off_source) - np.searchsorted(np.sort(off_source), log_odds)
        local = (louder + drifted) / (len(off_source) + 1)
        return np.asarray(np.maximum(self.p_value(log_odds, lineup), local))


def calibrate(ensemble: Ensemble, plan: Plan) -> Background:
    """Run noise that no member trained on. Other windows stand in for other detectors, as in time slides."""
    recipe, wanted = plan.recipe, plan.recipe.ensemble.background_windows
    if (share := recipe.ensemble.background_wandering_share) is not None and recipe.noise.wandering_share:
        noise = recipe.noise.model_copy(update={"wandering_share": share})
        plan = make_plan(recipe.model_copy(update={"noise": noise}))
    found = {
        Lineup(): [
            ensemble.evidence(rows.windows).log_odds
            for own_plan, count in plan.independent_rows("background", wanted)
            for rows in make_rows(own_plan, "background", count)
        ]
    }
    if recipe.dataset.detectors == "separate":
        delayed, found[COHERENT] = [], []
        for stretch, offsets_s in _stretches(
            plan, max(round(NETWORK_SHARE * wanted), FEWEST_NETWORK_WINDOWS)
        ):
            delayed.append(at_any_delay(ensemble, stretch, offsets_s).cell_log_odds)
            if len(offsets_s) > 1:
                pair_s = np.array([offsets_s, np.roll(offsets_s, len(offsets_s) // 2)])
                found[COHERENT].append(with_sky(ensemble, [stretch] * 2, pair_s, LIGO_PAIR).evidence.log_odds)
        found |= _slides(
            Evidence(np.concatenate(delayed), recipe.model.edges), plan.rng("background", 0, "slides")
        )
    return Background(
        {key: np.sort(np.concatenate([[], *parts])).astype(np.float32) for key, parts in found.items()}
    )


def _stretches(plan: Plan, wanted: int) -> Iterator[tuple[Conditioned, Array]]:
    """Whitened noise, with times to analyse in it."""
    settings = plan.recipe.conditioning
    for own_plan, count in plan.independent_rows("background", wanted):
        for block in own_plan.blocks(count):
            for stretch in noise_stretches(own_plan, "background", block, block, own_plan.detectors[0]):
                if len(starts := stretch.starts[:count]):
                    count -= len(starts)
                    offsets_s = (starts + settings.window.lead_samples) / settings.window.sample_rate_hz
                    yield condition(stretch.strain, settings), offsets_s


def _slides(noise: Evidence, rng: np.random.Generator) -> dict[Lineup, list[Array]]:
    found: dict[Lineup, list[Array]] = {lineup: [] for lineup in NETWORKS}
    for _ in range(SLIDES):
        order = rng.permutation(len(noise.cell_log_odds))
        for first in range(0, len(order), CACHED_ROWS):
            rows = slice(first, first + CACHED_ROWS)
            detectors = [noise.take(np.roll(order, turn)[rows]) for turn in range(MAX_DETECTORS)]
            for lineup, parts in found.items():
                strong, weak = detectors[: lineup.strong], detectors[lineup.strong :][: lineup.weak]
                parts.append(coincident(strong, weak).log_odds)
    return found
