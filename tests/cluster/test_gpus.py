"""Which devices a worker can see. Ray is told of a GPU, so there need be none."""

import json
import os
import subprocess
import sys

SCRIPT = """
import json, os, kilohertz
from kilohertz.cluster.mapping import spread
from kilohertz.cluster.session import Session
from kilohertz.config.site import Site

def visible(_):
    return os.environ.get("CUDA_VISIBLE_DEVICES")

with Session(Site(), kilohertz.load_recipe("postmerger/quick")) as session:
    seen = [result for _, result in spread(session, visible, [0])]
    from ray import tune
    from kilohertz.cluster.trials import Progress, run_tuner

    for session.site in (Site(gpus_per_fit=0), Site()):
        trial = lambda config, fitter: tune.report({"visible": visible(config)})
        progress = Progress(lambda _, result: seen.append(result["visible"]))
        run_tuner(session, trial, session.allot(1), progress, {})
print(json.dumps(seen))
"""


def test_only_work_that_was_allotted_a_gpu_can_see_one(tmp_path):
    one_gpu = os.environ | {"RAY_OVERRIDE_RESOURCES": '{"GPU": 1}', "CUDA_VISIBLE_DEVICES": "0"}
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], env=one_gpu, cwd=tmp_path, text=True)
    assert json.loads(printed.splitlines()[-1]) == ["", "", "0"]
