import html
import re
from dataclasses import replace

import numpy as np
import pytest

from tide.names import KVASIR, PHANTOM
from tide.records import Record
from tide.report.exhibit import Plot
from tide.report.findings import Findings
from tide.report.reproduction import write_reproduction

OWN = "Own data: <b>clinic"


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Writes a report with blank plots, and gives its first screen as text, and the page."""
    monkeypatch.setattr(Plot, "rendered", lambda *_: b"")

    def write(dataset, computed, reference=(), notices=(), recorded=(), profile="laptop"):
        write_reproduction(tmp_path, dataset, profile, computed, reference, notices, recorded)
        page = (tmp_path / "report.html").read_text()
        return text_of(page[page.index("<header") : page.index("</header>")]), page

    return write


@pytest.fixture
def table_one(auc_record):
    def records(dataset=KVASIR, profile="laptop", **aucs):
        return [auc_record(m, [x - 0.1, x, x + 0.1], dataset, profile) for m, x in aucs.items()]

    return records


def redrawn(records):
    return [replace(record, redrawn=True) for record in records]


def beside(dataset):
    rows = dict.fromkeys(("Real normal", "TIDE normal"), np.zeros((2, 8, 8, 3), np.uint8))
    return Record("beside", "tide", dataset, "laptop", {}, pictures=rows)


def test_the_first_screen_answers(report, table_one):
    reference = redrawn(table_one(tide=11, tsgan=60, cyclegan=61, endovae=99, stylegan2=70))
    computed = [*table_one(real=91, tide=70), beside(KVASIR)]
    first, page = report(KVASIR, computed, reference, ["Nobody was tested."])
    for expected in (
        "This Intestine Does Not Exist",
        "Smart Atlas",
        "Nobody was tested.",
        "contradicted Training on TIDE's images changes the AUC by -21.0 points",
        "Real frames 80.0 91.0 TIDE's images 80.2 70.0",
        "it beats TS-GAN and CycleGAN, and loses to EndoVAE, and is level with "
        "StyleGAN2. (computed now and redrawn)",
        "2 supported 2 contradicted 1 no difference that matters 6 not computed",
        "Computed here: Table I (Real; TIDE). Taken from the reference run: the rest of Table I.",
        "This page shows real frames",
        "Real frames normal normal Synthetic, by TIDE",
    ):
        assert expected in first
    assert "Does this run agree with the reference run?" in page


@pytest.mark.parametrize(
    ("tide", "outcome", "words"),
    [
        ([80, 81, 80], "supported", "lies above"),
        ([60, 61, 60], "contradicted", "lies below"),
        ([70, 90, 80], "inconclusive", "reaches both sides"),
    ],
)
def test_the_main_claim_follows_its_verdict(auc_record, tide, outcome, words):
    records = [auc_record("real", [80] * 3), auc_record("tide", tide)]
    found = Findings(records, KVASIR, "laptop").main()
    assert found.outcome == outcome and words in found.text


def test_the_sentences_speak_of_this_runs_data_alone(table_one):
    records = [*table_one(tide=90, tsgan=60), *table_one("SEE-AI", tide=50, tsgan=60)]
    assert "it loses to TS-GAN." in Findings(records, "SEE-AI", "laptop").others()[0].text
    assert "it beats TS-GAN." in Findings(records, KVASIR, "laptop").others()[0].text


def test_the_reference_run_answers_all_five_questions(reference):
    found = Findings(reference, KVASIR, "laptop").others()
    assert [finding.origin for finding in found] == ["redrawn"] * 5


def test_a_partial_run_says_what_it_lacks(report, table_one):
    first, page = report(KVASIR, table_one(tide=70))
    assert first.count("was not computed in this run") == 6
    assert "Real frames 80.0 not computed" in first and "shows real frames" not in first
    assert "Notebook 8 computes them, when asked to retrain 'unseen'." in text_of(page)
    assert "Fig. 4 is absent" in page and "Atlas Fig. 10 is absent" in page


def test_a_figure_that_is_drawn_is_not_called_absent(report):
    _, page = report("KID", [beside("KID")])
    assert "Fig. 4: real frames beside" in page and "Fig. 4 is absent" not in page


def test_own_data_is_judged_too(report, table_one):
    first, page = report(OWN, table_one(OWN, real=70, tide=70), notices=["<script>"])
    assert f"The paper KID Ours {OWN}" in first and "supported Training on TIDE" in first
    assert "KID: one of" in first and "Compact networks: smaller" in first
    assert "Taken from the reference run: nothing" in first
    assert "<b>" not in page and "<script>" not in page


def test_changed_settings_are_marked_as_the_readers(report, table_one):
    real, tide = table_one(real=90, tide=55)
    reference = redrawn(table_one(real=90, tide=89))
    first, _ = report(KVASIR, [real, replace(tide, changes="latents = 2")], reference)
    assert "You changed settings (latents = 2)" in first and "80.2 55.0" in first
    assert "count as none. (computed now and yours: latents = 2)" in first


@pytest.mark.parametrize(("dataset", "why"), [(PHANTOM, "on the phantom"), (OWN, "with the smoke")])
def test_a_check_of_the_machinery_gives_no_verdict(report, table_one, dataset, why):
    first, _ = report(dataset, table_one(dataset, "smoke", real=90, tide=90), profile="smoke")
    assert first.count(f"cannot be judged {why}") == 6
    assert "no verdict on any claim" in first and "supported" not in first


def test_a_run_that_fell_back_speaks_of_the_recorded_results(report, table_one, tmp_path):
    computed, recorded = table_one(PHANTOM, "smoke", real=99, tide=98), table_one(real=91, tide=70)
    first, _ = report(PHANTOM, computed, recorded=redrawn(recorded), profile="smoke")
    assert first.startswith("Nothing was recomputed on real frames")
    assert "Reference run Kvasir-Capsule" in first and "80.2 70.0" in first and "98.0" not in first
    assert PHANTOM not in (tmp_path / "recorded" / "table1_auc.csv").read_text()


def test_terms_are_defined_once_and_every_link_leads_somewhere(report, reference, tmp_path):
    _, page = report(KVASIR, [], reference)
    for term in ("AUC", "Vendi score", "Frechet distance", "PSNR", "Redrawn", "Profile"):
        assert page.count(f"<dt>{term}:</dt>") == 1
    for block in re.split("<article|<section", page):
        if "PSNR" in block:
            assert "<dt>PSNR:</dt>" in block
            break
    for link in re.findall(r'href="([^"]+)"', page):
        assert f'id="{link[1:]}"' in page if link[0] == "#" else (tmp_path / link).exists()
    assert "overview" not in page


@pytest.mark.slow
def test_in_a_browser_nothing_is_cut_and_the_contents_stay_in_view(browser, reference, tmp_path):
    computed = [replace(r, redrawn=False) for r in reference if r.method == "tide"]
    write_reproduction(
        tmp_path, KVASIR, "laptop", [*computed, beside(KVASIR)], reference, ["A note."]
    )
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    strip = page.locator(".strip").bounding_box()
    assert strip["y"] + strip["height"] <= 800
    for width in (1280, 768):
        page.set_viewport_size({"width": width, "height": 800})
        cut = page.eval_on_selector_all(
            "th, td",
            """cells => cells.filter(cell => {
                const box = cell.getBoundingClientRect();
                const edge = cell.closest("table").parentNode.getBoundingClientRect().right;
                return !box.width || box.right > Math.min(edge, innerWidth) + 1;
            }).map(cell => cell.textContent)""",
        )
        assert cut == []
        page.get_by_role("link", name="Every claim").click()
        assert page.evaluate("scrollY") > 800
        for link in page.locator("nav a").all():
            box = link.bounding_box()
            assert 0 <= box["y"] <= 800 - box["height"] and box["x"] + box["width"] <= width
