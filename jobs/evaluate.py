#!/usr/bin/env -S PATH=.venv/bin:${PATH} python
"""Write a model's report: evaluate.py MODEL, with the options of `kilohertz evaluate`."""

from kilohertz.cli.main import run_job

run_job("evaluate")
