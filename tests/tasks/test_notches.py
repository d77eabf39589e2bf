"""Whitening cuts notches into a signal at each line, and the matched filters allow for them."""

import numpy as np
import pytest
import torch

from kilohertz import InputError, load_recipe
from kilohertz.tasks.postmerger.baseband import LOWEST_HZ
from support import GAUSSIAN, first_rows, plan_of

FOREST = GAUSSIAN | {
    "noise.lines": [{"frequency_hz": hz, "width_hz": 2, "height": 1000} for hz in range(2400, 2461, 20)]
}
COARSE_HZ, FINE_HZ = (LOWEST_HZ + np.arange(0, 3072, step) for step in (16, 4))


def spectra_of(plan, windows):
    features = {name: torch.tensor(own) for name, own in plan.recipe.features.compute(windows).items()}
    return plan.recipe.model.build().front_end(features)


def test_each_filter_has_unit_power_in_noise_inside_a_forest_of_lines():
    plan = plan_of("postmerger/full", FOREST)
    spectra = spectra_of(plan, first_rows(plan, 1000, "background").windows)
    for power, grid_hz in ((spectra.coarse, COARSE_HZ), (spectra.fine, FINE_HZ)):
        inside = power[:, :, (grid_hz > 2380) & (grid_hz < 2480)].mean(dim=(0, 2))
        np.testing.assert_allclose(inside, 1, atol=0.12)


@pytest.mark.parametrize("true_hz", [2385, 2475])
def test_a_forest_pushes_a_ringdowns_peak_away_unless_it_is_allowed_for(true_hz):
    mix = {"damped_sinusoid": 1, "remnant": 0, "no_remnant": 0}
    signals = {"f_peak_hz": [true_hz] * 2, "damping_time_s": [0.01] * 2, "snr": [200] * 2, "mix": mix}
    errors_hz = {}
    for allowed_for in (False, True):
        plan = plan_of(
            "postmerger/full", FOREST, {"signals": signals, "conditioning.context_gain": allowed_for}
        )
        rows = first_rows(plan, 40)
        power = spectra_of(plan, rows.windows).fine[rows.truth["is_signal"], 1]  # the 10 ms decay
        errors_hz[allowed_for] = abs(FINE_HZ[power.argmax(dim=1)].mean() - true_hz)
    assert errors_hz[True] < errors_hz[False] / 2 and errors_hz[False] > 4


def test_the_compact_supernova_model_refuses_the_gain():
    with pytest.raises(InputError, match="context_gain: must be False"):
        load_recipe("supernova/full", {"conditioning.context_gain": True})
