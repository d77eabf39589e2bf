"""How loud noise alone gets, and the p-values that follow."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from kilohertz.arrays import Array
from kilohertz.datasets.plan import Plan
from kilohertz.datasets.rows import make_rows
from kilohertz.inference.ensemble import Ensemble
from kilohertz.metrics.posterior import combine

MAX_DETECTORS = 4
DRIFT_SHARE, DRIFT_SIGNIFICANCE = 0.05, 1e-3


@dataclass(frozen=True)
class Background:
    """Ascending log odds of noise windows, for each number of detectors combined."""

    log_odds: dict[int, Array]

    @property
    def windows(self) -> int:
        return len(self.log_odds[1])

    def p_value(self, log_odds: Array, detectors: int = 1) -> Array:
        noise = self.log_odds[detectors]
        return np.asarray((len(noise) - np.searchsorted(noise, log_odds) + 1) / (len(noise) + 1))

    def local_p_value(self, log_odds: float, detectors: int, off_source: Array, overlap: float) -> float:
        """The bundle's p-value, or that from the data's own off-source windows if it is larger.

        Where those windows are plainly louder than the bundle's, the bundle cannot vouch for the tail, and
        the p-value goes no lower than their number allows. Each sample is in `overlap` of them.
        """
        loud = np.sum(self.p_value(off_source, detectors) < DRIFT_SHARE)
        chance = bdtrc(round(loud / overlap) - 1, round(len(off_source) / overlap), DRIFT_SHARE)
        local = (np.sum(off_source >= log_odds) + (chance < DRIFT_SIGNIFICANCE)) / (len(off_source) + 1)
        return float(max(self.p_value(np.array(log_odds), detectors), local))


def calibrate(ensemble: Ensemble, plan: Plan) -> Background:
    """Run noise that no member trained on. Other windows stand in for other detectors, as in time slides."""
    found: dict[int, list[Array]] = {count: [] for count in range(1, MAX_DETECTORS + 1)}
    for own_plan, count in plan.independent_rows("background", plan.recipe.ensemble.background_windows):
        for rows in make_rows(own_plan, "background", count):
            evidence = ensemble.evidence(rows.windows)
            order = np.arange(len(evidence.log_odds))
            slid = [
                evidence.take(np.roll(order, len(order) * turn // MAX_DETECTORS))
                for turn in range(MAX_DETECTORS)
            ]
            for detectors, parts in found.items():
                parts.append(combine(slid[:detectors]).log_odds)
    return Background(
        {count: np.sort(np.concatenate(parts)).astype(np.float32) for count, parts in found.items()}
    )
