import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from kilohertz import load_model
from support import all_runs, kill_when, run_json, set_options

for name in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI"):  # tests reach only the servers that they start
    os.environ.pop(name, None)

POSTMERGER = {
    "dataset.train_rows": 5000,
    "dataset.split": [10, 1, 2],
    "training.epochs": 3,
    "training.batch_size": 32,
    "ensemble.seeds": [0, 1, 2, 3],
    "ensemble.background_windows": 1500,
    "evaluation.study_rows": 100,
}
SUPERNOVA = {
    "dataset.train_rows": 3000,
    "training.epochs": 3,
    "training.batch_size": 25,
    "ensemble.seeds": [0, 1],
    "ensemble.background_windows": 400,
    "evaluation.study_rows": 26,
}


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("KILOHERTZ_TEST_DATA")):
        pytest.skip("KILOHERTZ_TEST_DATA does not name a folder of real strain and simulations")
    return Path(folder)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium, args=[offline])


@pytest.fixture(scope="session")
def postmerger_run(tmp_path_factory):
    """Four members, killed with -9 after their first epochs and then resumed, in an awkward folder."""
    cwd = tmp_path_factory.mktemp("postmerger")
    output = cwd / "out dir"
    command = ["train", "postmerger/quick", "--output", "./out dir", *set_options(POSTMERGER)]

    def histories():
        return {
            path.parent.name: json.loads(path.read_text())
            for path in output.glob("runs/*/seed-*/history.json")
        }

    kill_when(lambda: any(len(each["epochs"]) >= 2 for each in histories().values()), *command, cwd=cwd)
    at_kill = SimpleNamespace(
        histories=histories(), runs=all_runs(f"sqlite:///{output}/mlflow.db", "postmerger")
    )
    result = run_json(*command, cwd=cwd)
    return SimpleNamespace(
        result=result, output=output, command=command, at_kill=at_kill, histories=histories()
    )


@pytest.fixture(scope="session")
def supernova_run(tmp_path_factory):
    output = tmp_path_factory.mktemp("supernova")
    result = run_json("train", "supernova/quick", "--output", output, *set_options(SUPERNOVA))
    return SimpleNamespace(result=result, output=output)


@pytest.fixture(scope="session")
def postmerger_model(postmerger_run):
    return load_model(postmerger_run.result["model"])


@pytest.fixture(scope="session")
def supernova_model(supernova_run):
    return load_model(supernova_run.result["model"])
