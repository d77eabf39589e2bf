import itertools

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, confusion_matrix, roc_auc_score

from kilohertz.inference.background import Background
from kilohertz.inference.network import Lineup
from kilohertz.metrics.coincidence import coincident
from kilohertz.metrics.intervals import area_under_roc, quantile, share
from kilohertz.metrics.posterior import Evidence, mixture
from kilohertz.tasks.supernova.class_scores import quadratic_kappa

EDGES = np.linspace(0, 100, 1001)
CENTRES = (EDGES[1:] + EDGES[:-1]) / 2


def gaussian(mean, width, log_odds):
    return Evidence(np.float32(stats.norm.logpdf(CENTRES, mean, width) + np.log(0.1) + log_odds)[None], EDGES)


def test_a_gaussian_posterior_has_its_odds_and_quantiles():
    evidence = gaussian(40, 3, 700)
    assert evidence.log_odds[0] == pytest.approx(700)
    assert evidence.quantile(0.05)[0] == pytest.approx(stats.norm.ppf(0.05, 40, 3), abs=0.01)
    assert evidence.probability_below(43)[0] == pytest.approx(stats.norm.cdf(1), abs=1e-3)


def test_a_mixture_has_the_mean_of_the_odds():
    mixed = mixture([gaussian(20, 3, 2), gaussian(70, 3, 0)], [0.25, 0.75])
    assert mixed.log_odds[0] == pytest.approx(np.log(0.25 * np.e**2 + 0.75), abs=1e-4)
    assert mixed.probability_below(50)[0] == pytest.approx(np.e**2 / (np.e**2 + 3), abs=1e-4)


def test_two_detectors_add_evidence_only_where_they_agree():
    agreeing, differing = (coincident([gaussian(40, 3, 20), gaussian(mean, 3, 20)]) for mean in (40, 80))
    overlap = 100 / (2 * np.sqrt(np.pi) * 3)
    assert agreeing.log_odds[0] == pytest.approx(20 + np.log(overlap / 2), abs=0.01)
    assert agreeing.quantile(stats.norm.cdf(1))[0] == pytest.approx(40 + 3 / np.sqrt(2), abs=0.02)
    assert differing.log_odds[0] < 0


def test_three_detectors_sum_over_each_subset_of_two_or_more():
    detectors = [gaussian(40, 5, 3), gaussian(45, 9, 1), gaussian(60, 20, -1)]
    factors = [1000 * np.exp(each.cell_log_odds[0].astype(float)) for each in detectors]
    subsets = [seen for seen in itertools.product((0, 1), repeat=3) if sum(seen) >= 2]
    priors = [0.8 ** sum(seen) * 0.2 ** (3 - sum(seen)) for seen in subsets]
    products = [np.prod(np.compress(seen, factors, axis=0), axis=0).mean() for seen in subsets]
    expected = np.average(products, weights=priors) / (1 + np.exp([3, 1, -1]).sum())
    assert coincident(detectors).log_odds[0] == pytest.approx(np.log(expected), abs=1e-3)


def test_a_weak_detector_can_neither_claim_nor_veto():
    signal, noise, glitch = gaussian(40, 3, 20), gaussian(50, 30, -5), gaussian(80, 3, 90)
    assert coincident([signal, noise]).log_odds[0] < 0
    for weak in (noise, glitch):
        assert coincident([signal], [weak]).log_odds[0] == pytest.approx(20, abs=0.3)
    assert coincident([noise], [glitch]).log_odds[0] < -4


@pytest.mark.parametrize("found", [0, 7, 50])
def test_a_share_has_the_clopper_pearson_interval(found):
    measured, expected = share(np.arange(50) < found), stats.binomtest(found, 50).proportion_ci(0.9)
    assert (measured.low, measured.high) == pytest.approx(tuple(expected))


def test_a_share_near_an_end_is_not_rounded_to_it():
    assert [str(share(np.arange(100_000) < found)).split()[0] for found in (2, 99_998)] == [
        "0.0020%",
        "99.9980%",
    ]


def test_intervals_of_quantiles_and_roc_areas_cover():
    rng = np.random.default_rng(0)
    quantiles = [quantile(rng.standard_normal(300), 0.68) for _ in range(300)]
    areas = [area_under_roc(rng.normal(1, 1, 200), rng.standard_normal(300)) for _ in range(300)]
    for measured, truth in ((quantiles, stats.norm.ppf(0.68)), (areas, stats.norm.cdf(1 / np.sqrt(2)))):
        assert 0.85 < np.mean([each.low <= truth <= each.high for each in measured]) < 0.96


def test_roc_area_and_kappa_equal_scikit_learns():
    rng = np.random.default_rng(1)
    truth = rng.integers(3, size=500)
    named = np.clip(truth + rng.integers(-1, 2, 500), 0, 2)
    assert area_under_roc(named[truth == 2], named[truth < 2]).value == pytest.approx(
        roc_auc_score(truth == 2, named)
    )
    assert quadratic_kappa(confusion_matrix(truth, named)).value == pytest.approx(
        cohen_kappa_score(truth, named, weights="quadratic")
    )


BACKGROUND = Background({Lineup(): np.linspace(0, 1, 9999)})


def local_p_value(log_odds, off_source):
    drifted = BACKGROUND.has_drifted(off_source, Lineup(), 1)
    return BACKGROUND.local_p_value(log_odds, Lineup(), off_source, drifted=drifted)


def test_a_p_value_never_falls_below_what_its_background_allows():
    assert local_p_value(1e9, np.linspace(0, 1, 99)) == 1e-4


def test_louder_off_source_data_sets_the_p_value():
    restless = np.linspace(0, 10, 99)
    assert local_p_value(5, restless) == pytest.approx(0.5, abs=0.02)
    assert local_p_value(1e9, restless) == 0.01
