"""How loud noise alone gets, and the p-values that follow."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from kilohertz.arrays import Array
from kilohertz.datasets.plan import Plan
from kilohertz.datasets.rows import make_rows, noise_stretches
from kilohertz.dsp.conditioning import condition
from kilohertz.inference.ensemble import Ensemble
from kilohertz.inference.network import Lineup, at_any_delay
from kilohertz.metrics.coincidence import coincident
from kilohertz.metrics.posterior import Evidence

MAX_DETECTORS = 4
NETWORKS = [
    Lineup(strong, total - strong) for total in range(2, MAX_DETECTORS + 1) for strong in range(1, total + 1)
]
# A window costs about ten times more at every delay, so networks get fewer, each in several pairings.
NETWORK_SHARE, FEWEST_NETWORK_WINDOWS, SLIDES = 0.1, 100, 3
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

    def local_p_value(self, log_odds: float, lineup: Lineup, off_source: Array, *, drifted: bool) -> float:
        """The bundle's p-value, or that from the data's own off-source windows if it is larger.

        After a drift the bundle cannot vouch for the tail, so it goes no lower than their number allows.
        """
        local = (np.sum(off_source >= log_odds) + drifted) / (len(off_source) + 1)
        return max(float(self.p_value(np.array(log_odds), lineup)), float(local))


def calibrate(ensemble: Ensemble, plan: Plan) -> Background:
    """Run noise that no member trained on. Other windows stand in for other detectors, as in time slides."""
    wanted = plan.recipe.ensemble.background_windows
    found: dict[Lineup, list[Array]] = {
        Lineup(): [
            ensemble.evidence(rows.windows).log_odds
            for own_plan, count in plan.independent_rows("background", wanted)
            for rows in make_rows(own_plan, "background", count)
        ]
    }
    if plan.recipe.dataset.detectors == "separate":
        cells = np.concatenate(list(_delayed(ensemble, plan)))
        rng, edges = plan.rng("background", 0, "slides"), plan.recipe.model.edges
        for _ in range(SLIDES):
            order = rng.permutation(len(cells))
            slid = [np.roll(order, turn) for turn in range(MAX_DETECTORS)]
            for rows in np.array_split(slid, -(-len(cells) // 64), axis=1):  # small enough for the cache
                detectors = [Evidence(cells[own], edges) for own in rows]
                for lineup in NETWORKS:
                    joint = coincident(detectors[: lineup.strong], detectors[lineup.strong : sum(lineup)])
                    found.setdefault(lineup, []).append(joint.log_odds)
    return Background(
        {key: np.sort(np.concatenate(parts)).astype(np.float32) for key, parts in found.items()}
    )


def _delayed(ensemble: Ensemble, plan: Plan) -> Iterator[Array]:
    """Noise windows' cell log odds, as each detector of a network gives them."""
    settings = plan.recipe.conditioning
    wanted = max(round(NETWORK_SHARE * plan.recipe.ensemble.background_windows), FEWEST_NETWORK_WINDOWS)
    for own_plan, count in plan.independent_rows("background", wanted):
        for block in own_plan.blocks(count):
            for stretch in noise_stretches(own_plan, "background", block, block, own_plan.detectors[0]):
                if len(starts := stretch.starts[:count]):
                    count -= len(starts)
                    offsets_s = (starts + settings.window.lead_samples) / settings.window.sample_rate_hz
                    yield at_any_delay(ensemble, condition(stretch.strain, settings), offsets_s).cell_log_odds
