"""`make lab` in a browser."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tide import paths

pytestmark = pytest.mark.slow


@pytest.fixture
def lab(browser, tmp_path):
    """The index notebook, from an output folder inside the clone as by default."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (paths.ROOT / "output").mkdir(exist_ok=True)
    out = Path(tempfile.mkdtemp(dir=paths.ROOT / "output"))
    (out / "laptop").mkdir()
    (out / "laptop" / "report.html").write_text("<h1>The answer</h1>")
    options = ["--no-browser", "--allow-root", f"--port={port}", "--IdentityProvider.token=secret"]
    offline = [
        "--LabApp.news_url=",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    homes = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "RUNTIME")}
    command = [
        sys.executable,
        "-m",
        "tide",
        "lab",
        *options,
        *offline,
        "--LabApp.extension_manager=readonly",
    ]
    with subprocess.Popen(command, env=os.environ | homes | {"TIDE_OUT": str(out)}) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            page = browser.new_page(viewport={"width": 1280, "height": 4000})
            page.set_default_timeout(60_000)
            index = f"output/{out.name}/lab/00_index.ipynb"
            page.goto(f"http://127.0.0.1:{port}/lab/tree/{index}?token=secret")
            yield page
            page.close()
        finally:
            server.terminate()
    shutil.rmtree(out)


def test_the_docs_and_the_report_open_by_link_and_paths_start_at_the_clone(lab):
    expect.set_options(timeout=60_000)
    tab = lab.locator(".lm-DockPanel-tabBar .lm-mod-current")
    lab.locator(".jp-Notebook a[href*='docs/']").first.click()
    expect(tab).to_contain_text(".md")
    lab.get_by_role("tab", name="00_index").click()
    lab.locator(".jp-Notebook a[href*='report.html']").first.click()
    expect(lab.frame_locator("iframe").get_by_text("The answer")).to_be_visible()
    lab.get_by_role("tab", name="00_index").click()
    expect(lab.get_by_text("| Idle")).to_be_visible()
    lab.locator(".jp-CodeCell .cm-content").first.fill(
        "print(open('CITATION.cff').read(11).upper())"
    )
    lab.keyboard.press("Control+Enter")
    expect(lab.locator(".jp-OutputArea").first).to_contain_text("CFF-VERSION")
