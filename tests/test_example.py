import pytest

from support import GPS, ROOT, coloured_noise, ringdown, run_json, set_options, with_signal, write_gwosc

SMALL = {"dataset.train_rows": 2000, "ensemble.background_windows": 500, "evaluation.study_rows": 16}


def test_a_third_task_goes_from_recipe_to_prediction(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "examples"), prepend=":")
    monkeypatch.chdir(tmp_path)
    tuned = run_json("tune", ROOT / "examples/ringdown/recipe.yaml", *set_options(SMALL))  # which generates
    trained = run_json("train", tuned["recipe"])
    assert tuned["fits"] == 4 and trained["metrics"]["efficiency"] > 0.7

    strain = write_gwosc(tmp_path, with_signal(coloured_noise(0), ringdown(250, 0.008, 20), 16))
    assert run_json("evaluate", trained["model"], "--noise", strain)["metrics"]["efficiency"] > 0.7
    ring, quiet = run_json("predict", trained["model"], strain, "--gps", GPS + 16, "--gps", GPS + 8)
    assert (ring["detected"], quiet["detected"]) == (True, False)
    assert ring["frequency_hz"] == pytest.approx(250, abs=12)
