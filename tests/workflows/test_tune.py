import csv
import json
from pathlib import Path

import numpy as np
import pytest

from kilohertz import load_recipe
from support import TINY, all_runs, kill_when, run_json, set_options

STAGES = [{"optimizer": ["adadelta", "adam"]}, {"learning_rate": [1e6, 0.01], "momentum": [0.2, 0.6]}]
SEARCH = TINY | {"search.train_rows": 300, "search.folds": 3, "search.stages": STAGES, "training.epochs": 2}


def histories(output):
    return {path: json.loads(path.read_text()) for path in output.glob("searches/*/*/*/fold-*/history.json")}


def interrupted_search(output, overrides):
    """The result after a kill -9, checked to have repeated no finished fit."""
    command = ["tune", "supernova/quick", "--output", output, *set_options(overrides)]
    kill_when(lambda: sum(bool(each["ending"]) for each in histories(output).values()) >= 4, *command)
    finished = {path: path.stat().st_mtime_ns for path, each in histories(output).items() if each["ending"]}
    result = run_json(*command)
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    return result, all_runs(result["tracking_uri"], "supernova")


def test_a_staged_search_carries_its_winner_and_resumes(tmp_path):
    result, runs = interrupted_search(tmp_path, SEARCH)
    assert (result["fits"], [stage["fits"] for stage in result["stages"]]) == (18, [6, 12])
    assert (result["best"]["optimizer"], result["best"]["learning_rate"], result["momentum_means"]) == (
        "adam",
        0.01,
        "beta_1",
    )
    assert load_recipe(result["recipe"]) == load_recipe(
        "supernova/quick", SEARCH | {f"training.{name}": value for name, value in result["best"].items()}
    )

    with (Path(result["recipe"]).parent / "candidates.csv").open() as file:
        last = [row for row in csv.DictReader(file) if row["stage"] == "stage-2"]
    assert {row["optimizer"] for row in last} == {"adam"}
    assert result["stages"][1]["mean"] == pytest.approx(
        np.nanmin([np.mean([float(row[f"fold_{fold}"]) for fold in range(3)]) for row in last])
    )

    names = {run.info.run_id: run.info.run_name for run in runs}
    parents = [names[run.data.tags["mlflow.parentRunId"]] for run in runs if "fold" in run.data.params]
    assert (len(runs), parents.count("stage-1"), parents.count("stage-2")) == (21, 6, 12)
    assert sorted(run.info.status for run in runs) == ["FAILED"] * 6 + ["FINISHED"] * 15


def test_an_adaptive_search_cuts_poor_trials_short_and_resumes(tmp_path):
    stages = [{"optimizer": ["adadelta", "adam", "rmsprop"]}, {"learning_rate": [1e-5, 1e-3, 0.003, 0.01]}]
    result, runs = interrupted_search(
        tmp_path,
        SEARCH | {"search.strategy": "adaptive", "search.adaptive_trials": 10, "search.stages": stages},
    )
    tried = {path.parents[1] for path in histories(tmp_path)}
    assert result["fits"] == len(histories(tmp_path)) == len(runs) - 2 < 3 * len(tried)
    assert "RUNNING" not in {run.info.status for run in runs}
    assert result["best"]["learning_rate"] >= 1e-3
