#!/usr/bin/env -S PATH=.venv/bin:${PATH} python
"""Write a dataset: generate_dataset.py [RECIPE], with the options of `kilohertz generate`."""

from kilohertz.cli.main import run_job

run_job("generate")
