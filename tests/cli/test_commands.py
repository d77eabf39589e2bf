import subprocess
import sys

import numpy as np
import pytest

from support import GPS, coloured_noise, ringdown, run_command, run_json, with_signal, write_gwosc

KEYS = ["gps", "detectors", "log_odds", "p_value", "detected", "f_peak_hz", "f_peak_low_hz", "f_peak_high_hz"]


@pytest.fixture(scope="module")
def strain(tmp_path_factory):
    return write_gwosc(
        tmp_path_factory.mktemp("strain"), with_signal(coloured_noise(0), ringdown(2750, 0.03, 15), 16)
    )


def test_predict_gives_json_or_a_table(postmerger_run, strain, tmp_path):
    model = postmerger_run.result["model"]
    (tmp_path / "times.csv").write_text(f"GPS time\r\n{GPS + 20.25}\r\n\r\n{GPS + 16}\r\n")
    answers = run_json("predict", model, strain, "--times", tmp_path / "times.csv")
    assert [(each["gps"], each["detected"]) for each in answers] == [(GPS + 20.25, False), (GPS + 16, True)]
    assert list(answers[0]) == [*KEYS, "drifted", "quality_flags"]
    table = run_command("predict", model, strain, "--gps", GPS + 20.25, "--gps", GPS + 16).stdout
    assert f"{answers[1]['f_peak_hz']:.1f}" in table and f"{GPS + 20.25:.4f}" in table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train postmerger/quick --set training.epoch=1", "the nearest valid key is 'epochs'"),
        ("train postmerger/quik", "the nearest is postmerger/quick"),
        ("train --cpus 0", "cpus: input should be greater"),
        ("generate --cpus 9999", "9999 CPUs were asked for"),
        ("generate --site absent.yaml", "absent.yaml: No such file"),
        ("generate --colour", "No such option"),
        ("predict . strain.hdf5 --gps 1", "has no bundle.json"),
        ("predict runs:/0/model strain.hdf5 --gps 1", "there is no"),
        ("predict . strain.hdf5", "either --gps or --times"),
        ("ui", "holds no runs"),
    ],
)
def test_bad_input_gets_status_2_and_one_line(arguments, message, tmp_path):
    refused = run_command(*arguments.split(), cwd=tmp_path)
    assert (refused.returncode, refused.stdout, len(refused.stderr.splitlines())) == (2, "", 1)
    assert message in refused.stderr


def modules_after(code):
    listing = "; import sys; print(*{name.split('.')[0] for name in sys.modules})"
    return set(subprocess.check_output([sys.executable, "-c", code + listing], text=True).split())


def test_prediction_loads_no_ray_mlflow_or_tensorflow(postmerger_run, strain):
    model = postmerger_run.result["model"]
    code = f"import kilohertz; kilohertz.load_model({model!r}).predict({str(strain)!r}, {GPS + 9})"
    assert modules_after(code) & {"torch", "ray", "mlflow", "tensorflow", "matplotlib"} == {"torch"}


def test_help_loads_no_numerical_library():
    assert not modules_after("import kilohertz.cli.main") & {"numpy", "pydantic"}


def test_ui_points_to_a_server_without_its_password(tmp_path):
    (tmp_path / "site.yaml").write_text("tracking_uri: http://me:secret@127.0.0.1:1\n")
    refused = run_command("ui", "--site", tmp_path / "site.yaml")
    assert refused.returncode == 2 and "open http://me:***@127.0.0.1:1 in" in refused.stderr


def test_doctor_reports_the_installation_and_hides_a_password(tmp_path):
    (tmp_path / "site.yaml").write_text("tracking_uri: postgresql://me:secret@127.0.0.1/runs\n")
    report = run_json("doctor", "--site", "site.yaml", cwd=tmp_path)
    assert (report["problems"], report["tracking_uri"]) == ([], "postgresql://me:***@127.0.0.1/runs")
    assert report["versions"]["numpy"] == np.__version__
    assert run_command("doctor", "--output", tmp_path / "site.yaml").returncode == 1
