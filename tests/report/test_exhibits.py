from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tide.names import ATLAS_METHODS
from tide.records import Record, load_records, of_kind
from tide.report import atlas_trial, auc, ledger, pictures, turing, unseen
from tide.report.comparison import against_reference
from tide.report.page import draw_all, write_exhibits, write_report


def verdict_on(records, claim="can replace"):
    rows = ledger.ledger_rows(records)
    return rows[rows["claim"].str.contains(claim)].iloc[0]["verdict"]


def test_table_one_gives_the_spread_across_repeats_beside_the_papers_value(auc_record):
    (table,) = auc.table_one(
        [auc_record("tide", [79, 80, 81]), replace(auc_record("real", [70, 72, 74]), redrawn=True)]
    )
    header, real, tide = table.files()["csv"].splitlines()
    assert header.startswith("dataset,method,auc,sd,paper_auc")
    assert real.startswith("Kvasir-Capsule,Real,72.0,2.0,80.0") and ",redrawn," in real
    assert tide.startswith("Kvasir-Capsule,TIDE,80.0,1.0,80.2") and ",computed now," in tide


@pytest.mark.parametrize(
    ("dataset", "papers"), [("KID", 89.4), ("SEE-AI", np.nan), ("Own data: kid", np.nan)]
)
def test_the_papers_value_stands_only_beside_its_own_data(auc_record, dataset, papers):
    (table,) = auc.table_one([auc_record("tide", [1, 2], dataset)])
    np.testing.assert_equal(table.data["paper_auc"][0], papers)


def test_phantom_and_real_rows_never_share_a_table(auc_record):
    with pytest.raises(ValueError, match="cannot share"):
        auc.table_one([auc_record("real", [1, 2]), auc_record("real", [1, 2], "Phantom")])


@pytest.mark.parametrize(
    ("tide", "dataset", "profile", "expected"),
    [
        ([80, 81, 80], "Kvasir-Capsule", "laptop", "supported"),
        ([60, 61, 60], "Kvasir-Capsule", "laptop", "contradicted"),
        ([70, 90, 80], "Kvasir-Capsule", "laptop", "inconclusive"),
        ([80, 81, 80], "Kvasir-Capsule", "paper", "supported"),
        ([60, 61, 60], "KID", "paper", "contradicted"),
        ([80, 81, 80], "Phantom", "paper", "cannot be tested here"),
        ([80, 81, 80], "Kvasir-Capsule", "smoke", "cannot be tested here"),
    ],
)
def test_verdicts(auc_record, tide, dataset, profile, expected):
    assert (
        verdict_on(
            [
                auc_record("real", [80] * 3, dataset, profile),
                auc_record("tide", tide, dataset, profile),
            ]
        )
        == expected
    )


def test_a_rival_that_was_not_run_decides_nothing(auc_record):
    assert verdict_on([auc_record("tide", [80, 81])], "beats EndoVAE") == "not computed"


@pytest.mark.parametrize(
    ("lead", "expected"),
    [
        (6, "supported"),
        (1, "no difference that matters"),
        (-1, "no difference that matters"),
        (-6, "contradicted"),
    ],
)
def test_a_certain_lead_that_is_small_does_not_matter(auc_record, lead, expected):
    records = [
        auc_record("endovae", [80, 80, 80]),
        auc_record("tide", np.add([80, 80.1, 79.9], lead)),
    ]
    assert verdict_on(records, "beats EndoVAE") == expected


@pytest.mark.parametrize(
    ("tide", "seeds", "expected"),
    [
        ([90, 90.1, 90.2] * 10, 2, "no verdict"),
        ([90, 90.1, 90.2] * 10, 3, "supported"),
        ([72, 86, 100] * 10, 3, "inconclusive"),  # as 30 repeats, these would lead for certain
    ],
)
def test_one_generator_beats_another_only_across_three_seeds(auc_record, tide, seeds, expected):
    records = [auc_record("endovae", [80, 80.1, 80.2]), auc_record("tide", tide, seeds=seeds)]
    assert verdict_on(records, "beats EndoVAE") == expected


def test_a_run_of_one_seed_is_shown_beside_the_reference_runs_three(auc_record):
    real, endovae, tide = (
        replace(auc_record(method, [auc, auc + 0.1, auc + 0.2]), redrawn=True)
        for method, auc in {"real": 90, "endovae": 60, "tide": 70}.items()
    )
    own = replace(auc_record("tide", [50, 51, 52], seeds=1), reference=tide)
    rows = ledger.ledger_rows([real, endovae, own])
    main = rows[rows["claim"].str.contains("can replace")]
    assert main["value"].tolist() == pytest.approx([-39.1, -20])
    assert main["covers"].tolist()[0] == "3 repeats, from 1 generator seed"
    assert verdict_on([real, endovae, own], "beats EndoVAE") == "supported"
    assert auc.table_one([own])[0].shown["Reference run (seeds)"].tolist() == ["70.1 (3)"]


def test_the_papers_claims_stand_apart_and_no_level_of_auc_is_one(reference):
    theirs, ours = (table.data for table in ledger.ledger(reference))
    assert 20 <= len(theirs) <= 30 and not theirs["claim"].duplicated().any()
    assert not theirs["claim"].str.contains("Swell|unseen|AUC of the .* row").any()
    assert ours["claim"].str.contains("unseen").any()
    assert pd.concat([theirs, ours]).dropna(subset="low")["covers"].all()


@pytest.mark.parametrize("ends", [(-10, -0.4), (-10, -4), (-2, 8)])
@pytest.mark.parametrize("dataset", ["Kvasir-Capsule", "SEE-AI"])
def test_the_ledger_and_the_unseen_patients_give_one_verdict(reference, dataset, ends):
    (record,) = (x for x in of_kind(reference, "unseen") if x.dataset == dataset)
    gaps = record.tables["auc"].assign(gap_low=ends[0], gap_high=ends[1])
    records = [replace(record, tables=record.tables | {"auc": gaps})]
    in_the_table = unseen.unseen_table(records)[0].data.query("method == 'TIDE'")["verdict"]
    assert set(in_the_table) == {verdict_on(records, "TIDE can replace")}


@pytest.mark.parametrize(("commonest", "is_judged"), [(10, True), (99, False)])
def test_no_method_wins_among_those_that_lose_to_the_commonest_class(
    reference, commonest, is_judged
):
    record = of_kind(reference, "retrieval")[0]
    records = [replace(record, facts=record.facts | {"commonest": commonest})]
    assert (verdict_on(records, "classifies better") != "no verdict") == is_judged


def test_the_comparison_pairs_like_with_like(auc_record):
    committed = [auc_record("tide", [70, 70]), auc_record("tide", [10, 10], "SEE-AI")]
    (table,) = against_reference(
        [auc_record("tide", [72, 72]), auc_record("real", [1, 2])], committed
    )
    assert table.shown["Difference"].tolist() == ["+2.00"]


def test_a_users_text_stays_text(auc_record, tmp_path):
    records = [auc_record("real", [1, 2], r"Own data: <b>a|b_$\x$ 5%")]
    exhibits = auc.table_one(records) + auc.roc_curves(records)
    write_report(tmp_path / "r.html", "<i>", ["<script>"], exhibits, ".")
    assert not any(tag in (tmp_path / "r.html").read_text() for tag in ("<b>", "<i>", "<script>"))
    assert r"\<b\>a\|b\_\$\\x\$" in (tmp_path / "table1_auc.md").read_text()
    assert r"b\_\$\textbackslash{}x\$ 5\%" in (tmp_path / "table1_auc.tex").read_text()


def test_redrawing_removes_only_its_own_old_files(auc_record, tmp_path):
    (tmp_path / "mine.csv").touch()
    write_exhibits(auc.table_one([auc_record("real", [1, 2])]), tmp_path)
    write_exhibits([], tmp_path)
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["mine.csv"]


def test_a_record_reads_back_whole_and_kid_gives_figure_four(tmp_path, frames):
    rows = {"a": frames.images[:3], "b": frames.images[3:8]}
    Record(
        "beside", "tide", "KID", "laptop", {}, {"n": 1}, {"t": pd.DataFrame({"x": [1.5]})}, rows
    ).save(tmp_path)
    (record,) = load_records(tmp_path)
    assert (record.facts, record.tables["t"]["x"].tolist()) == ({"n": 1}, [1.5])
    np.testing.assert_equal(record.pictures, rows)
    (plot,) = pictures.real_beside_synthetic([record])
    assert (plot.name, plot.shows_patients) == ("fig4_real_and_synthetic", True)


def test_a_drawing_takes_only_the_records_that_it_declares(auc_record):
    ablated = auc_record("tide-no-residual", [1, 2])
    assert auc.table_one([ablated]) == [] and pictures.example_frames([ablated]) == []
    (table,) = auc.table_one([ablated, auc_record("tide", [1, 2]), auc_record("real", [1, 2])])
    assert table.data["method"].tolist() == ["Real", "TIDE"]


def test_this_runs_record_serves_where_one_is_enough(reference):
    (theirs,) = of_kind(reference, "turing")
    ours = replace(theirs, dataset="Own data: z", redrawn=False)
    (table,) = turing.detection_table([theirs, ours])
    assert table.stamp.endswith("computed now")


def test_the_overview_shows_screened_images_and_both_results(auc_record):
    def pictured(kind, grey):
        rows = dict.fromkeys(("normal", "abnormal"), np.full((3, 8, 8, 3), grey, np.uint8))
        return Record(
            kind, "tide", "Kvasir-Capsule", "laptop", {}, {"passed": 6, "screened": 6}, {}, rows
        )

    records = [pictured("sheet", 10), pictured("beside", 20), auc_record("tide", [61, 62])]
    (plot,) = (exhibit for exhibit in draw_all(records) if exhibit.name == "overview")
    assert {"80.2", "61.5"} <= set(plot.words().split())
    greys = {image.get_array()[0, 0, 0] for axes in plot.figure.axes for image in axes.images}
    assert greys == {10}


@pytest.mark.parametrize("seed", range(3))
def test_each_count_of_the_atlass_trial_stands_beside_its_own_label(reference, seed):
    trials = [
        replace(x, tables={"counts": x.tables["counts"].sample(frac=1, random_state=seed)})
        for x in of_kind(reference, "trial")
    ]
    (table,) = atlas_trial.limits_table(trials)
    shown = table.shown.set_index(["Atlas", "Queries"])
    assert len(table.data) == 2 * len(shown) == 20
    for row in table.data.to_dict("records"):
        cell = shown.at[(row["dataset"], row["images"]), ATLAS_METHODS[row["signature"]]]
        assert cell == f"{row['count']:,} of {row['of']:,}"
