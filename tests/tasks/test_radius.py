import csv
import json

import numpy as np
import pytest
from gwpy.timeseries import TimeSeries
from scipy import stats

from kilohertz import InputError, load_model, radius
from kilohertz.tasks.postmerger.radius import OWN_SCATTER_KM, SCATTER_KM, relation_km
from support import GPS, coloured_noise, ringdown, run_json, with_signal


def measured(f_peak_hz, sigma_hz=0):
    reach_hz = 1.645 * sigma_hz
    return {
        "f_peak_hz": f_peak_hz,
        "f_peak_low_hz": f_peak_hz - reach_hz,
        "f_peak_high_hz": f_peak_hz + reach_hz,
    }


def width(result):
    return (result.radius_high_km - result.radius_low_km) / 3.29


def test_one_event_has_the_relations_scatter_and_many_keep_its_common_part():
    one, many = (radius([measured(2800)] * count, 1.2) for count in (1, 25))
    assert (one.radius_km, width(one)) == pytest.approx((float(relation_km(2800, 1.2)), 0.39), abs=0.002)
    assert width(many) == pytest.approx(np.sqrt(0.39**2 - 0.28**2 * 24 / 25), abs=0.002)


def test_the_interval_covers_injections_drawn_with_that_scatter():
    rng, falling_hz, covered = np.random.default_rng(0), np.arange(3300, 2050, -1), []
    model, offsets_s = load_model("postmerger"), np.arange(4, 29, 2.5)
    for seed, sources in enumerate(rng.uniform((12.4, 1.15), (13.8, 1.25), (10, 10, 2))):
        strain = coloured_noise(seed)
        for at, (true_km, mass) in zip(offsets_s, sources, strict=True):
            implied_km = true_km + rng.normal(0, SCATTER_KM)
            f_peak_hz = np.interp(implied_km, relation_km(falling_hz, mass), falling_hz)
            strain = with_signal(strain, ringdown(f_peak_hz, 0.008, 10), at)
        series = TimeSeries(strain, t0=GPS, sample_rate=16384, name="H1:STRAIN")
        for answer, (true_km, mass) in zip(model.predict(series, GPS + offsets_s), sources, strict=True):
            result = radius([answer.as_dict()], mass)
            covered.append(result.radius_low_km < true_km < result.radius_high_km)
    assert 82 <= sum(covered) <= 97


def test_the_command_reads_predictions_undoes_redshift_and_weighs_equations_of_state(tmp_path):
    (tmp_path / "event.json").write_text(json.dumps([measured(2800 / 1.05) | {"detected": True}]))
    options = ("--chirp-mass", 1.2, "--redshift", 0.05, "--eos", "soft=12", "--eos", "stiff=13.2")
    odds = run_json("radius", tmp_path / "event.json", *options)["eos_probabilities"]
    soft, stiff = stats.norm.pdf([12, 13.2], relation_km(2800, 1.2), 0.39)
    assert odds["soft"] / odds["stiff"] == pytest.approx(soft / stiff, rel=0.01)


@pytest.mark.parametrize(
    ("prediction", "mass", "message"),
    [
        (measured(4000), 1.4, "f_peak in kHz is 4"),
        (measured(2800), 2.7, "chirp mass is 2.7"),
        (measured(2000), 1.6, "over the chirp mass"),
        (measured(2800) | {"detected": False}, 1.2, "nothing was detected"),
        ({"slope_hz_per_s": 1500}, 1.2, "lacks f_peak_hz"),
        (measured(2800), [1.2, 1.3], "one for each"),
    ],
)
def test_it_refuses_to_extrapolate_or_to_guess(prediction, mass, message):
    with pytest.raises(InputError, match=message):
        radius([prediction], mass)


def test_the_scatter_is_that_of_the_published_full_gr_runs(real_data):
    def table(name):
        return list(csv.DictReader((real_data / "postmerger/tables" / name).read_text().splitlines()))

    radii = {row["eos"].lower(): row["R1.6_km_V20"] for row in table("eos_properties_published.csv")}
    errors = {}
    for row in table("vretinaris2020_frequencies.csv"):
        if row["catalogue"] == "CoRe":
            m1, m2, eos = float(row["m1"]), float(row["m2"]), row["eos"].lower()
            found_km = relation_km(1000 * float(row["f_peak_khz"]), (m1 * m2) ** 0.6 / (m1 + m2) ** 0.2)
            errors.setdefault(eos, []).append(found_km - float(radii[eos]))
    pooled = np.concatenate(list(errors.values()))
    within = sum(len(own) * np.var(own) for own in errors.values()) / (len(pooled) - len(errors))
    assert np.sqrt([np.mean(pooled**2), within]) == pytest.approx([SCATTER_KM, OWN_SCATTER_KM], abs=0.005)
