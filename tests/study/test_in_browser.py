"""Each kit in a headless browser. A script answers, not a person."""

import json
import re
from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import expect

from tide.atlas import building
from tide.study.atlas_kits import LIKERT, make_similarity, make_training
from tide.study.kit import read_key
from tide.study.scoring import score

pytestmark = pytest.mark.slow


def opened(page, study):
    page.goto(min((study / "kits").iterdir()).as_uri())
    return next(iter(read_key(study)["kits"].values()))


def saved(page, folder, name="answers.json"):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save").last.click()
        page.evaluate("document.activeElement.blur()")
    download.value.save_as(folder / name)
    return folder / name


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
            expect(page.get_by_text("Similar case").first).to_be_visible()
            page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text(f"{level}: 3 of 4 right")
    scores = score(tmp_path / "s", [saved(page, tmp_path)])
    assert scores.tables[0].data["percent"].tolist() == [75, 75]
    assert "difficulty" in building.learn(atlas, errors=scores.folder / "errors.csv").learned


def status(page):
    return page.get_by_role("status")


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def answers_in(file):
    return [one["answer"] for one in json.loads(file.read_text())["answers"]]


def test_any_rating_can_be_corrected_and_backspace_undoes_the_last(page, kits, tmp_path):
    opened(page, kits["similarity"])
    press(page, "Enter 1 1 1")
    page.get_by_role("button", name="Back").click()
    press(page, "2 3 4 1 2 Backspace")
    expect(page.locator("#count")).to_have_text("4 of 6")
    press(page, "3 1 Backspace 4")
    assert [LIKERT[x] for x in answers_in(saved(page, tmp_path))] == [-1, 1, 2, -2, 1, 2]


def test_next_leads_forward_again_and_the_first_time_is_kept(page, study, tmp_path):
    opened(page, study)
    press(page, "Enter 1 1 1 1")
    first = json.loads(saved(page, tmp_path).read_text())["answers"][1]
    press(page, "Backspace Backspace Backspace")
    page.wait_for_timeout(300)
    press(page, "2")
    for number in (4, 5):
        page.get_by_role("button", name="Next").click()
        expect(page.locator("figcaption")).to_have_text(f"Number {number}")
    expect(page.get_by_role("button", name="Next")).to_have_count(0)
    again = json.loads(saved(page, tmp_path).read_text())["answers"][1]
    assert again == first | {"answer": "Synthetic"}


@pytest.mark.parametrize("is_told", [True, False])
def test_a_second_tab_stays_in_step(page, study, tmp_path, is_told):
    opened(page, study)
    press(page, "Enter")
    other = page.context.new_page()
    if not is_told:  # as when the browser has put the tab to sleep
        mute = "addEventListener('{}', e => e.stopImmediatePropagation());"
        other.add_init_script(mute.format("storage") + mute.format("focus"))
    opened(other, study)
    press(page, "1 1")
    if not is_told:
        # Storage reaches another tab's process a moment later, though sooner than a person could.
        stored = page.evaluate("Object.values(localStorage).join()")
        other.wait_for_function("x => Object.values(localStorage).join() === x", arg=stored)
        press(other, "2")
    expect(other.locator("figcaption")).to_have_text("Number 3")
    expect(status(other)).to_contain_text("another tab")
    assert answers_in(saved(other, tmp_path)) == ["Real", "Real"]


def test_saving_is_confirmed_and_the_later_file_wins(page, study, tmp_path):
    opened(page, study)
    press(page, "Enter 1 2")
    files = [saved(page, tmp_path, "c.json")]
    expect(status(page)).to_contain_text(re.compile("Saved 2 of 12.*not finished"))
    press(page, "1 " * 10)
    files.append(saved(page, tmp_path, "b.json"))
    press(page, "Backspace 2")
    files.append(saved(page, tmp_path, "a.json"))
    expect(status(page)).not_to_contain_text("not finished")
    scores = score(study, sorted(files))
    assert pd.read_csv(scores.folder / "answers.csv")["answer"].tolist() == answers_in(files[2])
    assert answers_in(files[1]) != answers_in(files[2]) and "Replaced" in scores.notes[0]


def test_a_level_can_be_left_repeated_or_forgotten(page, kits, tmp_path):
    opened(page, kits["training"])
    press(page, "1 1 Enter 1 Enter 2 1 Escape")
    expect(page.get_by_role("button", name="Medium: go on from 1 of 2")).to_be_visible()
    press(page, "1 2 Enter 2 Enter")
    expect(page.locator("h1")).to_contain_text("Easy: ")
    file = saved(page, tmp_path)
    expect(status(page)).to_contain_text("not finished Medium")
    assert len(set(answers_in(file))) == 1
    counted = score(kits["training"], [file]).tables[0].data
    assert counted[["measure", "answers"]].values.tolist() == [["Easy", 2]]
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Start again").click()
    expect(page.locator("#count")).to_have_text("0 of 6")


BROKEN_WORDS = """() => [...document.querySelectorAll("button")].flatMap(b => [...b.childNodes])
    .filter(node => node.nodeType === Node.TEXT_NODE)
    .flatMap(node => [...node.data.matchAll(/\\w+/g)].filter(word => {
        const range = new Range();
        range.setStart(node, word.index), range.setEnd(node, word.index + word[0].length);
        return range.getClientRects().length > 1;
    }))"""


@pytest.mark.parametrize("kind", ["turing", "similarity", "training"])
def test_every_button_is_whole_and_in_view(page, kits, kind):
    opened(page, kits[kind])
    press(page, "1 1 Enter" if kind == "training" else "Enter 1 1 1")
    for width, height in ((360, 640), (640, 340), (768, 1024), (1280, 720)):
        page.set_viewport_size({"width": width, "height": height})
        for box in (x.bounding_box() for x in page.locator("button:visible").all()):
            assert 0 <= box["x"] <= width - box["width"] and box["y"] + box["height"] <= height
        assert page.evaluate(BROKEN_WORDS) == []


def test_without_scripts_a_line_says_what_to_do(browser, study):
    page = browser.new_page(java_script_enabled=False)
    opened(page, study)
    assert "needs a web browser" in page.inner_text("body") and "Save" not in page.inner_text(
        "main"
    )
    expect(page.get_by_role("button")).to_have_count(0)


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("turing", "Enter" + " 1 2" * 6),
        ("similarity", "Enter" + " 1 4" * 3),
        ("training", "1 1 Enter 2 Enter"),
    ],
)
def test_each_kit_works_in_firefox(firefox, kits, tmp_path, kind, keys):
    first, rest = keys.split()[:2], keys.split()[2:]
    firefox.open(kit := min((kits[kind] / "kits").iterdir()))
    firefox.press(first)
    firefox.open(kit)
    firefox.press([*rest, "Enter"][kind == "training" :])
    scores = score(kits[kind], [firefox.downloaded()], tmp_path / "scores")
    assert pd.read_csv(scores.folder / "answers.csv")["answer"].nunique() == 2
