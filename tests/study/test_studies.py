import base64
import io
import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from tide import paper
from tide.atlas import building
from tide.data.lettering import text_in
from tide.data.phantom import phantom
from tide.errors import DataError
from tide.metrics.readers import fleiss_kappa, pooled
from tide.models.base import Generator
from tide.report.sliders import latent_sliders
from tide.reproduce.notebooks import execute, find_notebooks
from tide.study.atlas_kits import make_similarity, make_training
from tide.study.kit import read_key
from tide.study.scoring import score
from tide.study.turing import make_turing
from tide.study.turing_tables import turing_tables, verdict_on


def pixels(page):
    files = (base64.b64decode(case["picture"].split(",")[1]) for case in page["cases"])
    return np.stack([Image.open(io.BytesIO(file)) for file in files])


def saved(study, reader, name, count=12, answer=None):
    key = read_key(study)
    answers = [
        {"item": n, "answer": answer or item["truth"].title(), "seconds": 1}
        for n, item in enumerate(key["kits"][reader][:count], start=1)
    ]
    content = {"format_version": 1, "study": key["study"], "reader": reader, "answers": answers}
    (study.parent / name).write_text(json.dumps(content))
    return study.parent / name


def test_nothing_in_a_kit_but_the_tissue_tells_the_kinds_apart(study, inside):
    kits, key = sorted((study / "kits").iterdir()), read_key(study)
    page, items = inside(kits[0]), key["kits"]["Ana"]
    assert len({len(case["picture"]) for case in page["cases"]}) == 1
    assert [screen.pop("asked") for screen in page["screens"]] == [[n] for n in range(12)]
    assert len({json.dumps(screen) for screen in page["screens"]}) == 1
    assert {tuple(case) for case in page["cases"]} == {("picture",)}
    assert len({(image.max(2) == 0).tobytes() for image in pixels(page)}) == 1
    assert not any(
        item["path"] in kits[0].read_text() or item["label"] in json.dumps(page) for item in items
    )
    assert set(Counter((item["truth"], item["label"]) for item in items).values()) == {3}
    assert len({tuple(item["truth"] for item in own) for own in key["kits"].values()}) == 3
    assert "holds 6 real frames" in (study / "README.txt").read_text()


def test_the_script_and_markup_are_the_same_whatever_the_truth(sets, study, tmp_path):
    make_turing(*sets, tmp_path / "other", readers="Ana", count=12, seed=5)
    first, second = (
        (folder / "kits" / "01-Ana.html").read_text().splitlines()
        for folder in (study, tmp_path / "other")
    )
    assert [a[:16] for a, b in zip(first, second, strict=True) if a != b] == ['<script id="kit"']


def test_copies_of_real_frames_are_not_used_as_synthetic(sets, tmp_path):
    with pytest.raises(DataError, match="dropping 48 copies"):
        make_turing(
            sets[0], replace(sets[0], images=sets[0].images[:, ::-1]), tmp_path / "s", count=4
        )


def test_burned_in_text_is_masked_in_both_kinds(tmp_path, inside):
    real = phantom(videos=12, length=1, size=96)
    for index, frame in enumerate(real.images):
        image = Image.fromarray(frame)
        ImageDraw.Draw(image).text((14, 70), "DOE 1961-03", fill="white", font_size=10)
        real.images[index] = image
    make_turing(real, phantom(40, 1, 96, seed=1), tmp_path / "s", readers=1, count=8)
    assert not pixels(inside(next(tmp_path.glob("s/kits/*"))))[
        :, real.images.min((0, 3)) > 200
    ].any()


def test_a_name_in_a_few_stills_is_masked_and_its_mask_tells_nothing(tmp_path, inside, write_on):
    real = phantom(videos=12, length=1, size=96)
    for index, name in ((1, "DOE JANE"), (6, "ROE ANN")):
        real.images[index] = write_on(real.images[index], name, (48, 10 * index + 10), 9 * index)[0]
    synthetic, study = phantom(40, 1, 96, seed=1), tmp_path / "s"
    make_turing(real, synthetic, study, readers=1, count=24, seed=0)
    shown, items = pixels(inside(next(study.glob("kits/*")))), read_key(study)["kits"]["Reader 1"]
    assert not any(map(len, text_in(shown)))
    masks = {"real": Counter(), "synthetic": Counter()}
    for image, item in zip(shown, items, strict=True):
        masks[item["truth"]][(image.max(2) == 0).tobytes()] += 1
    assert masks["real"] == masks["synthetic"] and len(masks["real"]) == 3
    assert Image.open(study / "overlays.png").width == 4 * 96


def test_a_name_in_one_case_reaches_no_atlas_kit(cases, tmp_path, inside, write_on):
    def named(frames):
        return np.stack([write_on(frame, "DOE JANE", (96, 70), 20, size=18)[0] for frame in frames])

    few = [
        replace(cases[0], frames=named(cases[0].frames)),
        *(replace(c, frames=c.frames[:1]) for c in cases[1:4]),
    ]
    atlas = building.build(few, tmp_path / "atlas", "sift")
    assert "over text: 1." in make_similarity(atlas.folder, tmp_path / "s", readers=1, count=1)
    shown = inside(next(tmp_path.glob("s/kits/*")))["cases"]
    pictures = [p for case in shown for p in (case["picture"], *case.get("frames", ()))]
    assert not any(len(text_in(pixels({"cases": [{"picture": p}]}))[0]) for p in pictures)


@pytest.mark.parametrize(
    ("right", "verdict"),
    [
        (57, "above chance, within 10 points"),
        (43, "below chance, within 10 points"),
        (50, "equivalent to chance"),
        (75, "differs from chance"),
    ],
)
def test_a_small_difference_from_chance_is_not_called_chance(right, verdict):
    rng = np.random.default_rng(0)
    answers = np.array([rng.permutation(100) < right for _ in range(25)])
    assert verdict_on(pooled(answers[:, :50], answers[:, 50:], 0.1)) == verdict


def test_a_reader_who_presses_one_key_is_named_and_proves_nothing(study):
    lazy = saved(study, "Ana", "a.json", answer="Real")
    alone = score(study, [lazy]).summary()
    assert "equivalence" not in alone and "Ana answered Real to 12 of 12" in alone["notes"][-1]
    both = score(study, [lazy, saved(study, "=Ben", "b.json")]).summary()
    assert both["equivalence"][0]["accuracy"] == 1


def test_the_three_tests_share_no_image(sets, tmp_path):
    make_turing(*sets, tmp_path / "s", readers=1, count=8, three_tests=True)
    items = pd.DataFrame(read_key(tmp_path / "s")["kits"]["Reader 1"])
    assert items.groupby(["test", "truth"]).size().tolist() == [4] * 4
    assert not items.duplicated(["truth", "path"]).any()


def test_the_papers_counts_give_the_papers_tables():
    """Which images were right is made up: the paper gives only the counts."""
    places = [
        ("synthetic", "synthetic"),
        ("real", "real"),
        ("mixed", "real"),
        ("mixed", "synthetic"),
    ]
    other = {"real": "synthetic", "synthetic": "real"}
    rows = [
        (reader, test, truth, f"{test} {n}", truth if n < right else other[truth], 1)
        for (test, truth), counts in zip(places, paper.RIGHT_ANSWERS.values(), strict=True)
        for reader, right in zip(paper.READERS, counts, strict=True)
        for n in range(55)
    ]
    answers = pd.DataFrame(rows, columns=["reader", "test", "truth", "path", "answer", "seconds"])
    ours = pd.concat(table.data for table in turing_tables(answers, "")[:2])["percent"].round(1)
    assert ours.tolist() == [value for values, _ in paper.TURING.values() for value in values]


def test_a_typed_table_scores_as_the_saved_file_does(study, tmp_path):
    typed = [
        f"ANA ;{n};{item['truth'][0]}" for n, item in enumerate(read_key(study)["kits"]["Ana"], 1)
    ]
    (tmp_path / "typed.csv").write_text("\n".join(["Our study", "", "Reader;Item;Answer", *typed]))
    by_hand, by_file = (
        score(study, [path]) for path in (tmp_path / "typed.csv", saved(study, "Ana", "a.json"))
    )
    assert by_hand.tables[0].data.equals(by_file.tables[0].data)
    assert (
        by_hand.tables[0].data["percent"].tolist() == [100] and "48 px" in by_hand.tables[0].stamp
    )


def test_partial_repeated_and_foreign_files_are_named(study):
    files = [
        saved(study, "Ana", "a.json"),
        saved(study, "Ana", "early.json", count=5),
        saved(study, "=Ben", "half.json", count=6),
        saved(study, "<i>Cy</i>", "c.json"),
        saved(study, "<i>Cy</i>", "differs.json", answer="Real"),
        study / "README.txt",
    ]
    (study.parent / "other.json").write_text(
        files[0].read_text().replace(read_key(study)["study"], "x")
    )
    scores = score(study, [*files, study.parent / "other.json"])
    assert scores.tables[0].data["reader"].tolist() == ["Ana"]
    for text in (
        "early.json adds nothing",
        "as partial",
        "files differ",
        "another study",
        "README.txt",
    ):
        assert text in " ".join(scores.notes)
    assert score(study, files[:3], partial=True).tables[0].data["answers"].tolist() == [12, 6]


def test_a_short_reader_does_not_shrink_the_verdict(study):
    whole = [saved(study, "Ana", "a.json"), saved(study, "=Ben", "b.json")]
    short = saved(study, "<i>Cy</i>", "c.json", count=3)
    alone, both = (score(study, x, partial=True).summary() for x in (whole, [*whole, short]))
    assert both["equivalence"] == alone["equivalence"] and len(both["table2_turing"]) == 3


def test_one_reader_has_one_p_value_with_counts_and_links(study):
    scores = score(study, [saved(study, "Ana", "a.json")])
    found = scores.summary()
    assert found["equivalence"][0]["p_chance"] == found["detection"][0]["p_chance"]
    assert "12 of 12" in str(scores) and "0.000" not in str(scores)
    assert 'href="answers.csv"' in (scores.folder / "report.html").read_text()


def test_feedback_never_shows_a_case_that_is_still_to_be_asked(cases, tmp_path, inside):
    stills = [replace(case, frames=case.frames[:1]) for case in cases[:14]]
    make_training(building.build(stills, tmp_path / "a", "sift").folder, tmp_path / "s", count=4)
    screens = inside(next(tmp_path.glob("s/kits/*")))["screens"]
    for place, screen in enumerate(screens):
        others = [x for n, x in enumerate(screens) if n >= place or x["level"] != screen["level"]]
        assert not {x["case"] for x in screen["nearest"]} & {x["asked"][0] for x in others}
    assert sum(len(screen["nearest"]) for screen in screens) > len(screens)


def test_names_stay_text(study):
    folder = score(
        study, [saved(study, name, f"{len(name)}.json") for name in ("=Ben", "<i>Cy</i>")]
    ).folder
    assert "<i>" not in (folder / "report.html").read_text() + "".join(
        k.read_text() for k in study.glob("kits/*")
    )
    assert all(
        not cell.startswith("=")
        for p in folder.rglob("*.csv")
        for cell in p.read_text().replace("\n", ",").split(",")
    )


def test_kappa_of_a_table_worked_by_hand():
    assert fleiss_kappa(np.array([[3, 0], [2, 1], [0, 3], [1, 2], [3, 0]])) == pytest.approx(4 / 9)


def simulated(rng, accuracy, readers=4, images=55):
    """Simulated readers who find the same images hard."""
    return [
        rng.random((readers, images)) < accuracy + rng.choice([-0.35, 0.35], images) for _ in "rs"
    ]


def test_the_tests_keep_their_level_when_images_are_reused():
    rng = np.random.default_rng(0)
    assert np.mean([pooled(*simulated(rng, 0.5), 0.1).p_chance < 0.05 for _ in range(300)]) < 0.08
    assert (
        np.mean([pooled(*simulated(rng, 0.6), 0.1).p_equivalence < 0.05 for _ in range(300)]) < 0.08
    )


def test_the_images_needed_give_the_stated_power():
    rng = np.random.default_rng(0)
    needed = np.median([pooled(*simulated(rng, 0.5), 0.1).images_needed for _ in range(50)])
    shown = [
        pooled(*simulated(rng, 0.5, images=int(needed / 2)), 0.1).p_equivalence < 0.05
        for _ in range(200)
    ]
    assert 0.7 < np.mean(shown) < 0.92


def test_the_sliders_redraw_the_picture():
    class Grey(Generator):
        noise_size = 6

        def images_from(self, noise):
            return np.full((1, 4, 4, 3), 100 + 10 * noise.sum(), np.uint8)

    controls, picture = latent_sliders({"normal": Grey()}).children
    controls.children[6].value = 2
    assert Image.open(io.BytesIO(picture.value)).getpixel((0, 0)) == (120,) * 3


def test_the_turing_notebook_scores_a_users_study(study, tmp_path):
    parameters = {
        "profile": "smoke",
        "study": str(study),
        "answers": str(saved(study, "Ana", "a.json")),
    }
    execute(find_notebooks(["turing"])[0], tmp_path / "run", parameters, {})
    shown = (tmp_path / "run" / "07_turing.ipynb").read_text()
    assert (
        "12 answers of 1 reader" in shown
        and "Endoscopist I " not in shown.split("Tables II and III")[1]
    )
