import shutil

import pytest

from junoopt.study.stored import Stored
from junoopt.tracking.runs import Tracker


@pytest.fixture(scope="session")
def results(finished):
    """Each finished study's summary and its champion's trial.json."""
    stored = Stored(finished)
    tracker = Tracker(stored.workspace)
    summaries = {name: stored.summary(round_) for name, round_ in stored.rounds().items()}
    return {name: (it, tracker.details(it["best"]["run_id"])) for name, it in summaries.items()}


@pytest.fixture
def browser_page():
    """A page in headless Chromium; `page.requested` lists every address that it asked for."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1700, "height": 900})
        page.set_default_timeout(90_000)
        page.requested = []
        page.context.on("request", lambda request: page.requested.append(request.url))
        yield page
        browser.close()
