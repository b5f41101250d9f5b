"""Each kit and both tabs in headless Chromium. A script answers, not a person."""

import io
import os
import re
import signal
import socket
import subprocess
import sys
import time
import zipfile
from dataclasses import replace

import pandas as pd
import pytest
import requests
from playwright.sync_api import expect

from tide.atlas import building
from tide.study.atlas_kits import make_similarity, make_training
from tide.study.kit import read_key
from tide.study.scoring import score

pytestmark = pytest.mark.slow


@pytest.fixture
def page(browser):
    """Fails the test on a script error, or on a request to anywhere but this machine."""
    context, faults = browser.new_context(has_touch=True), []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    context.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), refuse)
    context.on("weberror", lambda error: faults.append(str(error.error)))
    yield context.new_page()
    context.close()
    assert faults == []


def opened(page, study):
    page.goto(min((study / "kits").iterdir()).as_uri())
    return next(iter(read_key(study)["kits"].values()))


def saved(page, folder):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save my answers").click()
    download.value.save_as(folder / "answers.json")
    return folder / "answers.json"


def test_a_turing_kit_survives_a_reload_and_a_closed_tab(page, study, tmp_path):
    items = opened(page, study)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Real").dblclick()
    expect(page.locator("#count")).to_have_text("1 of 12")
    page.keyboard.press("Backspace")
    for number, item in enumerate(items):
        if number == 6:
            page.reload()
        if number == 9:
            page.close()
            opened(page := page.context.new_page(), study)
        expect(page.locator("figcaption")).to_have_text(f"Number {number + 1}")
        if number % 2:
            page.keyboard.press("1" if item["truth"] == "real" else "2")
        else:
            page.get_by_role("button", name=item["truth"].title()).tap()
    scores = score(study, [saved(page, tmp_path)])
    assert scores.tables[1].data["percent"].tolist() == [100, 100]
    assert pd.read_csv(scores.folder / "answers.csv")["seconds"].between(0, 60).all()


def test_similarity_answers_teach_the_atlas(page, atlas, tmp_path):
    make_similarity(atlas, tmp_path / "s", readers=1, count=4, seed=0)
    items = opened(page, tmp_path / "s")
    page.get_by_role("button", name="Start").click()
    still = page.locator("img").first.get_attribute("src")
    page.get_by_role("button", name="Play").first.click()
    expect(page.locator("img").first).not_to_have_attribute("src", still)
    alike = [item["a"].split("/")[0] == item["b"].split("/")[0] for item in items]
    assert sum(alike) >= 4
    for number, same in enumerate(alike):
        if number == 7:
            page.reload()
        page.keyboard.press("4" if same else "1")
    ratings = score(tmp_path / "s", [saved(page, tmp_path)]).folder / "similarity.csv"
    assert pd.read_csv(ratings)["rating"].tolist() == [2 if same else -2 for same in alike]
    assert "weights" in building.learn(atlas, similarity=ratings).learned


def test_the_simulator_gives_feedback_and_a_score(page, cases, tmp_path):
    marked = [replace(case, label=f"<b>{case.label}</b>") for case in cases]
    atlas = building.build(marked, tmp_path / "atlas", "sift").folder
    names = {case.label: case.label for case in marked}
    make_training(atlas, tmp_path / "s", count=4, seed=0, names=names)
    items = opened(page, tmp_path / "s")
    for level in ("Hard", "Easy"):
        page.get_by_role("button", name=level).click()
        for number, item in enumerate(item for item in items if item["level"] == level):
            if number == 2:
                page.reload()
            said = (
                item["truth"]
                if number
                else next(c.label for c in marked if c.label != item["truth"])
            )
            page.get_by_role("button", name=said).click()
            expect(page.locator("h1")).to_contain_text(item["truth"])
            expect(page.get_by_text("Similar case")).to_have_count(3)
            page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text(f"{level}: 3 of 4 right")
    scores = score(tmp_path / "s", [saved(page, tmp_path)])
    assert scores.tables[0].data["percent"].tolist() == [75, 75]
    assert "difficulty" in building.learn(atlas, errors=scores.folder / "errors.csv").learned


@pytest.fixture
def address(atlas, cases, tmp_path):
    lines = [
        f"{case.name},{int(case.label == 'normal')},{int(case.label == 'adenoma')}"
        for case in cases
    ]
    (tmp_path / "concepts.csv").write_text("\n".join(["path,round,long", *lines]))
    building.learn(atlas, concepts=tmp_path / "concepts.csv")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "tide", "serve", "--atlas", atlas, "--port", str(port)]
    server = subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    )
    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.send_signal(signal.SIGHUP)  # as when its terminal is closed
        server.wait()
    assert not list((tmp_path / "scratch").glob("tide-*"))


def test_both_tabs(page, address, atlas, cases, tmp_path, film, save):
    expect.set_options(timeout=60_000)
    page.goto(address)
    expect(page.get_by_text("not for diagnosis")).to_be_visible()
    expect(page.locator("#grid img")).to_have_count(16)
    first = page.locator("#grid img").first.get_attribute("src")
    page.get_by_role("button", name="New images").click()
    expect(page.locator("#grid img").first).not_to_have_attribute("src", first)
    page.get_by_role("button", name="Walk").click()
    expect(page.locator("#walk img")).to_have_count(8)
    for count in ("5000", "3"):
        page.get_by_label("Images, up to").fill(count)
        page.get_by_role("button", name="Make a zip").click()
        expect(
            page.get_by_text("from 1 to 1,000") if count == "5000" else page.locator("a[download]")
        ).to_be_visible()
    names = zipfile.ZipFile(
        io.BytesIO(requests.get(page.locator("a[download]").get_attribute("href")).content)
    ).namelist()
    assert "datasheet.md" in names and sum(name.endswith(".png") for name in names) == 3

    page.get_by_role("tab", name="Atlas").click()
    page.locator("input[type=file]").last.set_input_files(
        film(tmp_path / "clip.mp4", cases[0].frames)
    )
    expect(page.locator("#neighbours figure")).to_have_count(6)
    expect(page.locator("#neighbours .vote")).to_contain_text(cases[0].label)
    expect(page.get_by_alt_text("Its concepts")).to_have_count(6)

    assert not re.search(r"<(link|script)[^>]*https?://", requests.get(address).text)
    for private in (atlas / "atlas.json", tmp_path / "concepts.csv"):
        assert requests.get(f"{address}/gradio_api/file={private}").status_code == 403
    assert requests.get(address, headers={"Host": "other.test"}).status_code == 400
