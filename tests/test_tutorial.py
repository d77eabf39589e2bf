import json
import os
import re
import subprocess

import pandas
import pytest

from gwosc_server import serving
from kilohertz.detector.strain_files import open_strain
from kilohertz.tasks.postmerger.radius import relation_km
from support import BIN, ROOT, write_gwosc


def test_its_commands_lead_to_an_upper_limit_and_to_a_radius(real_data, tmp_path):
    (event,) = open_strain(next(real_data.glob("strain/16k/L-*-1240215487-32.gwf")))
    served = write_gwosc(tmp_path, event.read(slice(None)), event.start_gps, "L1")
    printed = ""
    with serving(served) as server:
        settings = {"PATH": f"{BIN}:{os.environ['PATH']}", "no_proxy": "127.0.0.1", "GWOSC_HOST": server.host}
        for language, code in re.findall(
            r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S
        ):
            command = [BIN / "python", "-c", code] if language == "python" else ["bash", "-ec", code]
            printed += subprocess.check_output(command, text=True, cwd=tmp_path, env=os.environ | settings)

    hrss, distance_mpc = map(float, re.search(r"50% +(\S+) \[.*?\] +(\S+)", printed).groups())
    assert 1e-22 < hrss < 1e-21 and 0.5 < distance_mpc < 3
    triggers = pandas.read_csv(tmp_path / "triggers.csv")
    assert triggers.time[triggers.stat.idxmax()] - 1400000016 == pytest.approx(0, abs=0.005)
    assert json.loads((tmp_path / "event.json").read_text())[0]["f_peak_hz"] == pytest.approx(2800, abs=8)
    assert float(re.search(r"R1.6 = (\S+)", printed)[1]) == pytest.approx(relation_km(2800, 1.186), abs=0.03)
