import json
import shutil
from pathlib import Path

import pytest

from catalogues import collapse_entries, merger_entries, write_catalogue
from kilohertz import InputError, evaluate
from support import GPS, coloured_noise, mlflow_client, run_json, write_gwosc

MARKUP = "<img src=x onerror=document.title='ran'><script>document.title='ran'<b>$\\x$"
SHARED = {"Against SNR", "Ranking", "False alarms", "Interval coverage", "Against distance", "By detector"}
SHARED |= {"By waveform", "By glitch class", "Worst mistakes", "Learning curves", "Latency"}
OWN = {
    "postmerger": {"Beside the Cramér-Rao bound", "Separation and mean error", "Secondary modes"},
    "supernova": {"Classes", "At 1, 5 and 10 kpc", "Pure noise against 50 kpc"},
}
BASELINES = {
    "postmerger": ["Matched filter with veto", "Bayesian grid", "Lorentzian bank"],
    "supernova": ["Line search", "Ridge fit", "Binned regression", "SNR and duration only"],
}
FEW = {"evaluation.rows": 120, "evaluation.study_rows": 16}


def open_alone(browser, report, folder):
    """The page, away from the files beside it. It may ask for nothing else, and log no error."""
    page, complaints = browser.new_page(viewport={"width": 1200, "height": 800}), []
    url = Path(shutil.copy(report, folder / "alone.html")).as_uri()
    page.on("request", lambda request: request.url == url or complaints.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(url)
    assert complaints == []
    return page


def tables(report):
    return json.loads(Path(report).with_suffix(".json").read_text())["tables"]


@pytest.mark.parametrize("task", OWN)
def test_the_report_is_whole_in_a_browser(task, request, browser, tmp_path):
    result = request.getfixturevalue(f"{task}_run").result
    page = open_alone(browser, result["report"], tmp_path)
    assert page.locator("#verdict p").all_inner_texts() == result["verdict"]
    assert page.locator("table").first.bounding_box()["y"] < 400
    assert page.locator("table").first.locator("td:first-child").all_inner_texts() == [
        "Model",
        *BASELINES[task],
    ]
    assert set(page.locator("section h2").all_inner_texts()) == SHARED | OWN[task]
    widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
    assert len(widths) >= 8 and min(widths) > 400
    assert page.evaluate("document.documentElement.scrollWidth") <= 1200
    assert not {"nan", "None", "inf"} & set(page.locator("body").inner_text().split())


@pytest.mark.parametrize("task", OWN)
def test_the_json_holds_the_same_numbers_with_their_intervals(task, request):
    result = request.getfixturevalue(f"{task}_run").result
    numbers = tables(result["report"])
    found = numbers["comparison"][0]["Found at 1% false alarms"]
    assert found["low"] < found["value"] == result["metrics"]["efficiency"] < found["high"]
    by_snr = [row["Model"] for row in numbers["efficiency_by_snr"]]
    assert sum(each["value"] * each["count"] for each in by_snr) == pytest.approx(
        found["value"] * found["count"]
    )
    assert by_snr[0]["value"] < by_snr[-3]["value"]


@pytest.mark.parametrize("task", OWN)
def test_efficiency_falls_to_the_false_alarm_rate_with_distance(task, request):
    nearest, *_, farthest = tables(request.getfixturevalue(f"{task}_run").result["report"])[
        "efficiency_by_distance"
    ]
    assert nearest["Model"]["value"] > 0.5 and farthest["Model"]["low"] < 0.05


def test_the_blind_baseline_shows_that_labels_do_not_leak(supernova_run):
    accuracy = {
        row["Method"]: row["Accuracy"]["value"] for row in tables(supernova_run.result["report"])["classes"]
    }
    assert accuracy["SNR and duration only"] < 0.6 < accuracy["Model"]


def test_markup_in_a_file_name_stays_text_and_vetoed_time_is_no_livetime(postmerger_run, browser, tmp_path):
    strain = write_gwosc(tmp_path, coloured_noise(0), GPS, MARKUP[-12:], failed={"CBC_CAT1": range(10, 20)})
    strain = strain.rename(tmp_path / f"{MARKUP}.hdf5")
    result = evaluate(postmerger_run.result["model"], FEW, noise=[strain], output=tmp_path)
    page = open_alone(browser, result.report, tmp_path)
    assert page.title() != "ran" and page.locator("script, b, img[src=x]").count() == 0
    assert "<script>" in page.locator("pre").text_content()
    assert MARKUP[-12:] in page.locator("td").all_inner_texts()
    assert tables(result.report)["false_alarms"][0]["Noise windows claimed"]["count"] <= 17 / 0.109


def test_a_trained_models_conditioning_cannot_be_changed(postmerger_run, tmp_path):
    with pytest.raises(InputError, match="a trained model fixes this"):
        evaluate(postmerger_run.result["model"], {"conditioning.filter_s": 0.5}, output=tmp_path)


def test_a_model_can_be_scored_on_another_recipes_rows(postmerger_run, tmp_path):
    result = evaluate(postmerger_run.result["model"], FEW, recipe="postmerger/paper", output=tmp_path)
    assert [row["Family"] for row in tables(result.report)["efficiency_by_family"]] == ["three_mode"]


@pytest.mark.parametrize(
    ("task", "entries"), [("postmerger", merger_entries), ("supernova", collapse_entries)]
)
def test_simulations_in_real_noise(task, entries, request, real_data, browser, tmp_path):
    listed = entries(real_data)[::5]
    result = run_json(
        "evaluate",
        request.getfixturevalue(f"{task}_run").result["model"],
        *("--noise", *sorted(real_data.glob("strain/16k/[HL]-*1186*.hdf5"))),
        *("--waveforms", write_catalogue(tmp_path / "list.yaml", listed)),
        *("--output", tmp_path, "--set", "evaluation.rows=300", "--set", "evaluation.study_rows=16"),
    )
    assert "simulations" in result["verdict"][0] and "real noise" in result["verdict"][0]
    assert result["metrics"]["efficiency"] > 0.5
    numbers = tables(result["report"])
    assert {row["Group"] for row in numbers["error_by_group"]} == {
        each["group"] for each in listed if each.get("remnant", True)
    }
    assert [row["Detector"] for row in numbers["noise_by_detector"]] == ["H1", "L1"]
    assert (
        set(open_alone(browser, result["report"], tmp_path).locator("section h2").all_inner_texts())
        == SHARED | OWN[task]
    )
    assert "report/report.html" in [
        each.path for each in mlflow_client(result["tracking_uri"]).list_artifacts(result["run_id"], "report")
    ]
