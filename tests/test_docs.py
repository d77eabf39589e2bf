import json
import os
import re
import runpy
import shlex
import subprocess

import numpy as np
import pytest
import typer

from catalogues import merger_entries, write_catalogue
from kilohertz import load_recipe
from kilohertz.cli.commands import app
from kilohertz.cli.options import overrides
from support import BIN, ROOT, TINY, coloured_noise, plan_of, set_options, store, write_gwosc

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
COMMANDS = [
    (page.name, line)
    for page in PAGES
    for block in re.findall(r"```\w*\n(.*?)```", page.read_text(), re.S)
    for line in block.splitlines()
    if line.startswith("kilohertz ") and not re.search(r"\b(RECIPE|MODEL)\b|\[--", line)
]
SMALL = {
    "train": TINY | {"dataset.train_rows": 32, "dataset.waveforms": 30, "ensemble.background_windows": 100},
    "evaluate": {"evaluation.rows": 64, "evaluation.study_rows": 16},
}


def test_the_reference_follows_the_schema():
    script = runpy.run_path(str(ROOT / "docs/write_reference.py"))
    assert (ROOT / "docs/reference.md").read_text() == script["reference"]()


def test_links_between_pages_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)]+)", page.read_text())]
    assert links
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = page.parent / (name or page.name)
        assert target.exists(), (page, link)
        headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings
        ], link


def test_every_command_shown_has_real_options_and_a_valid_recipe():
    assert len(COMMANDS) > 20
    for _, line in COMMANDS:
        _, verb, *words = shlex.split(line.partition(" > ")[0], comments=True)
        given = typer.main.get_command(app).commands[verb].make_context(verb, words).params
        if verb == "train":
            load_recipe(given["recipe"], overrides(given["assignments"]))


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    # The tutorial and `fetch` have tests of their own, with a server.
    [
        line
        for page, line in COMMANDS
        if page not in ("tutorial.md", "README.md", "cluster.md") and "fetch" not in line
    ],
)
def test_the_commands_run_on_files_of_the_names_that_they_use(line, real_data, tmp_path):
    (tmp_path / "strain").mkdir()
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    write_gwosc(tmp_path / "strain", coloured_noise(0), 1187008867)
    write_catalogue(tmp_path / "mergers.yaml", merger_entries(real_data)[:5])
    (tmp_path / "vetoes.txt").write_text("1187008870 1187008875\n")
    store(plan_of("postmerger/quick", TINY), tmp_path / "kilohertz-output/datasets/postmerger-ID")
    ridge = {
        "time_s": np.linspace(0.1, 0.6, 20).tolist(),
        "frequency_hz": np.linspace(300, 1200, 20).tolist(),
    }
    merger = {"f_peak_hz": 2800, "f_peak_low_hz": 2790, "f_peak_high_hz": 2810}
    for name, answer in {"first": merger, "second": merger, "supernova": {"ridge": ridge}}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps([{"gps": 0, "detected": True} | answer]))
    smaller = shlex.join(set_options(SMALL.get(line.split()[1], {})))
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "PYTHONPATH": "examples"}
    assert subprocess.check_output(["bash", "-c", f"{line} {smaller}"], cwd=tmp_path, env=environment)
