"""The page, served by its own process and opened in headless Chromium."""

import io
import os
import re
import signal
import socket
import subprocess
import sys
import zipfile
from unittest import mock

import pytest
import requests
from playwright.sync_api import expect

from tide.atlas import building, storage
from tide.data.fibre_phantom import fibre_video
from tide.errors import TideError
from tide.experiments.atlas.trial import typed_letter
from tide.names import DINO, RANDOM_FEATURES
from tide.serve.server import serve
from tide.serve.views import CurrentAtlas, neighbours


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
        command,
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path / "scratch")},
        stdout=subprocess.PIPE,
    )
    try:
        assert server.stdout.readline().startswith(b"Open http")
        yield f"http://127.0.0.1:{port}"
    finally:
        server.send_signal(signal.SIGHUP)  # as when its terminal is closed
        server.wait()
    assert not list((tmp_path / "scratch").glob("tide-*"))


def drop(page, path):
    """As from a file manager."""
    expect(box := page.locator("#upload")).to_contain_text("Drop File Here")
    box.scroll_into_view_if_needed()
    place, session = box.bounding_box(), page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    at = {"x": place["x"] + place["width"] / 2, "y": place["y"] + place["height"] / 2}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "data": dragged, **at})


@pytest.mark.slow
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

    page.get_by_label("Seed").fill("")
    expect(page.locator("#grid")).to_contain_text("The seed must be a whole number")
    expect(page.locator("#walk img, a[download]")).to_have_count(0)

    page.get_by_role("tab", name="Atlas").click()
    page.locator("input[type=file]").last.set_input_files(
        film(tmp_path / "clip.mp4", cases[0].frames)
    )
    expect(page.locator("#neighbours figure")).to_have_count(6)
    expect(page.locator("#neighbours .vote")).to_contain_text(cases[0].label)
    expect(page.get_by_alt_text("Its concepts")).to_have_count(6)
    expect(page.locator("#neighbours .vote")).to_contain_text(re.compile(r"of 5 neighbours, from"))
    expect(page.locator("#neighbours figure").nth(1)).to_contain_text(f"Patient {cases[0].patient}")
    expect(page.get_by_alt_text("The matching region of your case")).to_have_count(5)
    page.get_by_text("Play the video").nth(1).click()
    expect(page.get_by_alt_text("Its frames, playing").nth(1)).to_be_visible()

    new = save(tmp_path / "new.png", fibre_video("carcinoma", 1, seed=50).frames[0])
    building.add(atlas, new, label=(long := "a class with a very long name, of the second kind"))
    drop(page, new)
    expect(page.locator("#neighbours .vote")).to_contain_text(f"Vote: {long}")
    cut = "cells => cells.filter(cell => cell.scrollWidth > cell.clientWidth).length"
    assert page.eval_on_selector_all("figcaption", cut) == 0

    drop(page, save(tmp_path / "letter.png", typed_letter(0).frames[0]))
    expect(page.locator("#neighbours .vote")).to_contain_text("No vote")

    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("no video")
    for path, fault in (
        ("empty.mp4", "is empty"),
        ("scratch", "a folder"),
        ("text.mp4", "a video"),
    ):
        drop(page, tmp_path / path)
        expect(page.locator("p[role=alert]:visible")).to_contain_text(re.compile(f"{fault}.*MP4"))
        expect(page.locator("#neighbours figure:visible")).to_have_count(0)
    page.get_by_label("Nearest cases").fill("")
    expect(page.locator("#neighbours")).to_contain_text("whole number from 1 to 10")

    assert not re.search(r"<(link|script)[^>]*https?://", requests.get(address).text)
    for private in (atlas / "atlas.json", tmp_path / "concepts.csv"):
        assert requests.get(f"{address}/gradio_api/file={private}").status_code == 403
    assert requests.get(address, headers={"Host": "other.test"}).status_code == 400


def test_each_neighbour_is_shown_beside_the_region_that_it_matches(atlas, cases, tmp_path, save):
    shown = neighbours(CurrentAtlas(atlas), str(save(tmp_path / "a.png", cases[0].frames[1])), 3)
    assert shown.count("<figure>") == 4 and shown.count("The matching region") == 3


def test_a_taken_port_is_named_before_any_address_is(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(TideError, match="--port"):
        serve(port=taken.getsockname()[1])
    assert capsys.readouterr().out == ""


def test_an_atlass_backbone_is_settled_at_start_up(cases, tmp_path, monkeypatch):
    atlas = building.build(cases, tmp_path / "a", "features", backbone=RANDOM_FEATURES)
    storage.commit(atlas.folder, atlas.manifest | {"backbone": DINO})
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", mock.Mock(side_effect=OSError))
    with pytest.raises(TideError, match="cannot be fetched"):
        CurrentAtlas(atlas.folder)
