"""What a released version stored, every later one must open. Never regenerate these files."""

from pathlib import Path

import pytest
from gwpy.timeseries import TimeSeries

from kilohertz import load_model, verify
from support import GPS, coloured_noise

STORED = Path(__file__).parent / "version-1"


def test_a_dataset_opens_whole():
    verified = verify(STORED / "dataset")
    assert (verified.problems, verified.rows["train"]) == ([], 32)


@pytest.mark.parametrize(
    ("task", "log_odds", "estimate"), [("postmerger", -1.245, 2956.1), ("supernova", -0.19, 2024.6)]
)
def test_a_bundle_gives_the_answer_that_it_gave_when_stored(task, log_odds, estimate):
    strain = TimeSeries(coloured_noise(0), t0=GPS, sample_rate=16384, name="H1:STRAIN")
    (answer,) = load_model(STORED / task).predict(strain, GPS + 16)
    assert answer.log_odds == pytest.approx(log_odds, abs=0.01)
    assert answer.estimate == pytest.approx(estimate, rel=1e-3)
