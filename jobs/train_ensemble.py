#!/usr/bin/env -S PATH=.venv/bin:${PATH} python
"""Train an ensemble: train_ensemble.py [RECIPE], with the options of `kilohertz train`."""

from kilohertz.cli.main import run_job

run_job("train")
