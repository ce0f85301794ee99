import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import suppress

import psutil
import pytest
import requests
from support import COMMAND, wait_until, write_study

import junoopt


@pytest.fixture
def server(finished, tmp_path, browser_page):
    """The process of `junoopt ui`, its address, and the file of what it prints."""
    workspace, log = shutil.copytree(finished, tmp_path / "workspace"), tmp_path / "log"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"http://127.0.0.1:{port}"

    def has_links():
        assert process.poll() is None, log.read_text()
        return "window: " in log.read_text()

    with log.open("w") as output:
        command = [*COMMAND, "ui", "--port", str(port)]
        process = subprocess.Popen(
            command, cwd=workspace, stdout=output, stderr=output, start_new_session=True
        )
    try:
        wait_until(has_links, "the UI")
        assert requests.get(f"{address}/health").ok
        yield psutil.Process(process.pid), address, log
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_the_ui_in_a_browser(server, load, browser_page):
    (process, address, log), page, summary = server, browser_page, load("window").summary
    ranked = sorted(summary["trials"], key=lambda trial: trial["validation"]["rmse"])
    names = [trial["name"] for trial in ranked]

    page.goto(re.search(r"window: (\S+)", log.read_text())[1])
    links = [page.get_by_role("link", name=name, exact=True) for name in names]
    page.get_by_role("columnheader", name="test_a_tilde").first.wait_for()
    heights = [link.bounding_box()["y"] for link in links]
    assert heights == sorted(heights), "the trials are unfolded, with the best first"

    for link in (links[0], links[-1]):
        page.locator(".ag-row", has=link).get_by_role("checkbox").check()
    page.get_by_role("button", name="Compare", exact=True).click()
    page.get_by_role("link", name="resolution", exact=True).click()
    for name in (names[0], names[-1]):
        page.get_by_text(f"{name} (resolution)").wait_for()
    page.locator(".scatterlayer .js-line").nth(1).wait_for()

    page.goto(re.search(r"greedy: (\S+)", log.read_text())[1])
    first = page.locator('.ag-row[row-index="0"]')
    first.get_by_role("link", name=load("greedy").best["name"], exact=True).wait_for()
    assert first.locator('[col-id*="champion"]').inner_text() == "1"

    workspace = log.with_name("workspace")
    junoopt.run(write_study(workspace, "later"), workspace=workspace)
    wait_until(lambda: "later: " in log.read_text(), "a link to a study that started later")
    assert log.read_text().count("window: ") == 1

    page.goto(f"{address}/#/models/window")
    description = page.locator("pre", has_text="Features (78): nHits").inner_text()
    assert 'load_model("models:/window/1")' in description and str(workspace) in description
    assert "not JUNO's official one" in description
    assert f"rmse={summary['best']['test']['rmse']:.4g}" in description

    assert all(it.startswith((address, "data:", "blob:")) for it in page.requested)
    api = f"{address}/ajax-api/3.0/mlflow"
    assert requests.get(f"{api}/ui-telemetry").json()["disable_ui_telemetry"]
    assert requests.get(f"{api}/assistant/config").status_code == 404
    family = [process, *process.children(recursive=True)]
    assert {it.laddr.ip for each in family for it in each.net_connections()} == {"127.0.0.1"}
    assert "Traceback" not in log.read_text()

    process.terminate()
    wait_until(lambda: all(map(has_ended, family)), "the server's processes to end")


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True
