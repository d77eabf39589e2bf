#!/usr/bin/env -S PATH=.venv/bin:${PATH} python
"""Search the training settings: tune.py [RECIPE], with the options of `kilohertz tune`."""

from kilohertz.cli.main import run_job

run_job("tune")
