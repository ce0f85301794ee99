import shutil

import pytest
from analyses import run_analyses

import junoopt


@pytest.fixture(scope="session")
def analyses(tmp_path_factory):
    folder = tmp_path_factory.mktemp("analyses")
    run_analyses(folder)
    return folder


@pytest.fixture(scope="session")
def vertex(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vertex")
    data = {"train_events": 500, "validation_events": 100, "test_events": 20, "target": "true_z"}
    junoopt.run({"name": "vertex", "data": data, "features": ["z_cc"]}, workspace=folder, workers=1)
    return folder


@pytest.fixture
def load(request):
    """A finished study by name, read afresh, so that a test may change it."""

    def study(name):
        places = dict.fromkeys(["charm", "signed", "intervals"], "analyses") | {"vertex": "vertex"}
        place = places.get(name, "finished")
        return junoopt.load_study(name, workspace=request.getfixturevalue(place))

    return study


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
