#!/usr/bin/env -S PATH=.venv/bin:${PATH} python
"""Train an ensemble: train_ensemble.py [RECIPE], with the options of `kilohertz train`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "platform"))  # the package need not be installed

from kilohertz.cli.main import run_job

run_job("train")
