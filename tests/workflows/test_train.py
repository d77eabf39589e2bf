import json
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from kilohertz import load_model
from servers import free_port
from support import (
    BIN,
    GPS,
    ROOT,
    TINY,
    all_runs,
    coloured_noise,
    kill_group,
    mlflow_client,
    run_command,
    run_json,
    set_options,
    start_command,
    wait_until,
    write_gwosc,
)


def test_a_killed_run_keeps_its_epochs_and_finishes(postmerger_run):
    before, after = postmerger_run.at_kill.histories, postmerger_run.histories
    assert not all(each["ending"] for each in before.values())
    for member, history in before.items():
        assert after[member]["epochs"][: len(history["epochs"])] == history["epochs"]  # timings too
    assert [len(each["epochs"]) for each in after.values()] == [3] * 4
    assert len({each["epochs"][-1]["validation_loss"] for each in after.values()}) == 4


def test_mlflow_has_one_parent_and_four_children_and_none_is_left_running(postmerger_run):
    result = postmerger_run.result
    runs, client = all_runs(result["tracking_uri"], "postmerger"), mlflow_client(result["tracking_uri"])
    assert {run.info.run_id for run in runs} == {run.info.run_id for run in postmerger_run.at_kill.runs}
    assert any("validation_loss" in run.data.metrics for run in postmerger_run.at_kill.runs)  # as they happen
    children = [run for run in runs if run.data.tags.get("mlflow.parentRunId") == result["run_id"]]
    assert (len(runs), len(children), {run.info.status for run in runs}) == (5, 4, {"FINISHED"})
    for child in children:
        logged = [
            (each.step, each.value)
            for each in client.get_metric_history(child.info.run_id, "validation_loss")
        ]
        epochs = postmerger_run.histories[f"seed-{child.data.params['seed']}"]["epochs"]
        assert logged == [(step, each["validation_loss"]) for step, each in enumerate(epochs, 1)]
    parent = client.get_run(result["run_id"])
    assert (parent.data.params["dataset.train_rows"], parent.data.metrics) == ("5000", result["metrics"])
    assert result["dataset"].endswith(parent.inputs.dataset_inputs[0].dataset.digest)
    assert len(client.list_artifacts(result["run_id"], "report/plots")) >= 6


def test_everything_lands_in_the_relative_output_folder(postmerger_run):
    assert [path.name for path in postmerger_run.output.parent.iterdir()] == ["out dir"]
    assert all(
        Path(postmerger_run.result[key]).is_relative_to(postmerger_run.output) for key in ("model", "report")
    )


def test_even_a_small_ensemble_learns(postmerger_run, supernova_run):
    metrics = postmerger_run.result["metrics"]
    assert metrics["efficiency"] > 0.8 and metrics["error_68"] < 20 and 0.8 < metrics["coverage_90"] < 0.98
    assert (
        supernova_run.result["metrics"]["efficiency"] > 0.6
        and supernova_run.result["metrics"]["error_68"] < 0.25
    )


def test_a_finished_run_is_reused_and_ends_with_a_table_and_next_steps(postmerger_run):
    again = run_command(*postmerger_run.command, cwd=postmerger_run.output.parent)
    assert "Starting Ray" not in again.stderr
    assert "Matched filter with veto" in again.stdout and "kilohertz ui --output 'out dir'" in again.stdout


def test_the_model_loads_by_uri_here_and_in_mlflow(postmerger_run, postmerger_model, tmp_path):
    result, path = postmerger_run.result, write_gwosc(tmp_path, coloured_noise(0))
    expected = postmerger_model.predict(path, GPS + 9)[0].log_odds
    assert (
        load_model(result["model_uri"], output=postmerger_run.output).predict(path, GPS + 9)[0].log_odds
        == expected
    )
    script = (
        "import sys, kilohertz.tracking, mlflow; mlflow.set_tracking_uri(sys.argv[1]);"
        "model = mlflow.pyfunc.load_model(sys.argv[2]);"
        f"print(model.predict({{'strain': [sys.argv[3]], 'gps': [{GPS + 9}]}})['log_odds'][0])"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script, result["tracking_uri"], result["model_uri"], path], cwd=tmp_path
    )
    assert float(printed) == pytest.approx(expected, abs=1e-3)


def first_reply(server, request):
    """Its JSON, from a server that is still starting, and that must listen on loopback only."""
    replies, opener = [], urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def answers():
        with suppress(ConnectionError, urllib.error.URLError):
            replies.append(json.load(opener.open(request, timeout=60)))
        return replies

    try:
        wait_until(answers, server)
        family = [psutil.Process(server.pid), *psutil.Process(server.pid).children(recursive=True)]
        assert {each.laddr.ip for process in family for each in process.net_connections()} == {"127.0.0.1"}
    finally:
        kill_group(server)
    return replies[0]


def test_ui_serves_the_runs_on_loopback_only(postmerger_run):
    port = free_port()
    url = f"http://127.0.0.1:{port}/api/2.0/mlflow/runs/get?run_id={postmerger_run.result['run_id']}"
    server = start_command("ui", "--output", postmerger_run.output, "--port", port)
    assert first_reply(server, url)["run"]["info"]["status"] == "FINISHED"


def test_a_registered_model_answers_through_mlflow_models_serve(postmerger_run, postmerger_model, tmp_path):
    result, port = postmerger_run.result, free_port()
    client = mlflow_client(result["tracking_uri"])
    client.create_registered_model("remnants")
    client.create_model_version("remnants", result["model_uri"], result["run_id"])
    path, times = str(write_gwosc(tmp_path, coloured_noise(0))), [GPS + 16.123456, GPS + 9.5]
    server = subprocess.Popen(
        ["mlflow", "models", "serve", "-m", "models:/remnants/1", "--env-manager", "local", "-p", str(port)],
        env=os.environ
        | {"PATH": f"{BIN}:{os.environ['PATH']}", "MLFLOW_TRACKING_URI": result["tracking_uri"]},
        start_new_session=True,
    )
    body = json.dumps({"dataframe_records": [{"strain": path, "gps": gps} for gps in times]}).encode()
    url, headers = f"http://127.0.0.1:{port}/invocations", {"Content-Type": "application/json"}
    served = first_reply(server, urllib.request.Request(url, body, headers))["predictions"]
    assert [each["gps"] for each in served] == times
    expected = [each.log_odds for each in postmerger_model.predict(path, times)]
    assert [each["log_odds"] for each in served] == pytest.approx(expected, abs=1e-3)


def test_when_every_member_diverges_the_status_is_1_and_there_is_no_model(tmp_path):
    failed = run_command(
        "train",
        "postmerger/quick",
        "--output",
        tmp_path,
        *set_options(TINY | {"training.learning_rate": 1e6}),
    )
    assert (failed.returncode, failed.stderr.splitlines()[-1]) == (
        1,
        "kilohertz: every member diverged: lower training.learning_rate",
    )
    assert not list(tmp_path.glob("runs/*/model"))
    assert {run.info.status for run in all_runs(f"sqlite:///{tmp_path}/mlflow.db", "postmerger")} == {
        "FAILED"
    }


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_closes_its_records_and_leaves_no_process(stop, tmp_path):
    endless = TINY | {"training.epochs": 5000, "training.patience": None}
    process = start_command("train", "postmerger/quick", "--output", tmp_path, *set_options(endless))
    try:
        wait_until(lambda: list(tmp_path.glob("runs/*/seed-0/history.json")), process)
        started = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(stop)
        assert process.wait(60) == 130
        alive = psutil.wait_procs(started, timeout=15)[1]
        assert not [each for each in alive if each.status() != psutil.STATUS_ZOMBIE]
    finally:
        kill_group(process)
    assert {run.info.status for run in all_runs(f"sqlite:///{tmp_path}/mlflow.db", "postmerger")} == {
        "KILLED"
    }


COMPARE_WITH_ONNX = """
import sys, numpy as np, onnxruntime, kilohertz, support
model = kilohertz.load_model(sys.argv[1])
windows = support.first_rows(support.make_plan(model.recipe), 2).windows
features = {name: each.astype(np.float32) for name, each in model.recipe.features.stored(windows).items()}
(outputs,) = onnxruntime.InferenceSession(sys.argv[2]).run(["outputs"], features)
expected = model.ensemble.outputs(windows)
np.testing.assert_allclose(outputs, expected, atol=1e-4 * abs(expected).max())
"""


def test_resnet50_trains_predicts_and_exports_through_the_same_commands(tmp_path):
    small = TINY | {
        "dataset.train_rows": 32,
        "dataset.waveforms": 30,
        "training.batch_size": 16,
        "ensemble.background_windows": 100,
    }
    result = run_json("train", "supernova/paper", "--output", tmp_path, *set_options(small))
    assert result["parameters"] == 23_593_859
    (answer,) = run_json(
        "predict", result["model"], write_gwosc(tmp_path, coloured_noise(0, 16)), "--gps", GPS + 8
    )
    assert sum(answer["class_probabilities"].values()) == pytest.approx(1)
    assert (
        950 < answer["slope_low_hz_per_s"] < answer["slope_hz_per_s"] < answer["slope_high_hz_per_s"] < 4990
    )

    exported = run_json("export", result["model"], "--out", tmp_path / "resnet.onnx")["file"]
    compared = subprocess.run(
        [sys.executable, "-c", COMPARE_WITH_ONNX, result["model"], exported], cwd=ROOT / "tests"
    )
    assert compared.returncode == 0
