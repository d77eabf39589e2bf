"""MLflow's pages in Chromium. Set KILOHERTZ_SCREENSHOTS to a folder to keep pictures of them."""

import json
import os

import pytest
from playwright.sync_api import expect

from kilohertz.tracking.ui import RUNS_PAGE
from servers import free_port, is_listening
from support import TINY, all_runs, kill_group, run_json, set_options, start_command, wait_until

pytestmark = pytest.mark.slow

FIVE = TINY | {"dataset.train_rows": 3000, "training.epochs": 4, "ensemble.seeds": [0, 1, 2, 3, 4]}


def test_it_shows_the_five_members_compares_them_and_shows_the_plots(browser, tmp_path):
    result, port = run_json("train", "--output", tmp_path, *set_options(FIVE)), free_port()
    members = [
        run.info for run in all_runs(result["tracking_uri"], "postmerger") if "seed" in run.info.run_name
    ]
    experiment, site = members[0].experiment_id, f"http://127.0.0.1:{port}/#"
    server = start_command("ui", "--output", tmp_path, "--port", port)
    page = browser.new_page(viewport={"width": 1400, "height": 800})
    expect.set_options(timeout=30_000)

    def keep(name):
        page.wait_for_timeout(1500)
        page.screenshot(path=f"{os.environ.get('KILOHERTZ_SCREENSHOTS', tmp_path)}/{name}.png")

    try:
        wait_until(lambda: is_listening("127.0.0.1", port), server)
        page.goto(f"{site}/experiments/{experiment}/runs/{result['run_id']}")
        for seed in range(5):
            expect(page.get_by_text(f"seed-{seed}").first).to_be_visible()
        page.get_by_label("Close", exact=True).click()  # MLflow's assistant
        keep("members")

        runs = json.dumps([member.run_id for member in members])
        page.goto(f"http://127.0.0.1:{port}/{RUNS_PAGE}&compareRunsMode=CHART")
        page.locator(".ag-row button").last.click()  # unfolds the parent
        page.get_by_placeholder("Search metric charts").fill("n_loss")
        expect(page.locator(".scatterlayer").last.locator(".js-line")).to_have_count(10)  # two a member
        keep("curves")
        page.goto(f'{site}/compare-runs?runs={runs}&experiments=["{experiment}"]')
        expect(page.get_by_text("Comparing 5 Runs")).to_be_visible()
        keep("comparison")

        page.goto(
            f"{site}/experiments/{experiment}/runs/{result['run_id']}/artifacts/report/plots/learning-curves.png"
        )
        page.wait_for_function("[...document.images].some(image => image.naturalWidth > 1000)")
        keep("plot")
    finally:
        keep("last")
        kill_group(server)
