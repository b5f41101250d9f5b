from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tide.data.folds import identified, separate_groups
from tide.data.label_tables import read_table
from tide.data.patients import one_id_each, twins
from tide.data.reader import read_frames
from tide.data.see_ai import part_of
from tide.errors import DataError

FORMS = ["{}", "{:02}", "{:05}", "{}.0", " {} ", "#{}"]
TITLED = ["P{}", "p {}", "P-{:03}", "P_{}.", "\uff30{}"]


@given(
    st.sampled_from([FORMS, TITLED]).flatmap(
        lambda forms: st.lists(st.tuples(st.integers(0, 120), st.sampled_from(forms)), min_size=1)
    )
)
def test_ids_are_one_exactly_when_their_numbers_are(written):
    ids, notes = one_id_each([form.format(number) for number, form in written])
    pairs = {(number, found) for (number, _), found in zip(written, ids, strict=True)}
    assert len(pairs) == len(set(ids)) == len({number for number, _ in written}) and not notes


@pytest.mark.parametrize(
    "ids",
    [
        ["P7", "7"],
        ["Patient 7", "pt07"],
        ["Doe, Jane", "Jane Doe"],
        ["4,400,017", "4400017"],
        ["Muñoz", "Munoz"],
    ],
)
def test_ids_that_may_be_one_are_joined_and_named(ids):
    found, (note,) = one_id_each([*ids, "another"])
    assert len(set(found)) == 2 and all(repr(name) in note for name in ids)


@pytest.mark.parametrize(
    "ids", [["A1", "B1"], ["1-11", "11-1"], ["1.1", "1.10", "1"], ["10", "100"]]
)
def test_other_ids_stay_apart(ids):
    assert one_id_each(ids) == (ids, [])


def patients_in(tmp_path, header, *rows):
    lines = [f"path,label,{header}", *(f"{n}.png,ulcer,{row}" for n, row in enumerate(rows))]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    return [row.patient for row in read_table(tmp_path / "t.csv")]


@pytest.mark.parametrize(
    "heading",
    ["Patient No", "patient #", "Pt. ID", "MRN", "Subject number", "Anonymised patient", "Case ID"],
)
def test_the_patient_wins_over_the_video(tmp_path, heading):
    assert patients_in(tmp_path, f"video,{heading}", "a,7", "b,7") == ["7", "7"]


def test_a_video_stands_in_only_where_no_column_names_patients(tmp_path):
    assert patients_in(tmp_path, "patient age,inpatient,Video ID", "61,yes,a", "61,yes,b") == [
        "a",
        "b",
    ]


def test_a_blank_id_is_filled_from_its_video_only_if_that_is_plain(tmp_path):
    rows = ["7,a", ",a", "8,b", "9,b", "N/A,b", ",c"]
    assert patients_in(tmp_path, "patient,video", *rows) == ["7", "7", "8", "9", "", ""]


def test_an_id_that_a_spreadsheet_rounded_is_named(tmp_path):
    with pytest.raises(DataError, match=r"line 3.*4\.4E\+11"):
        patients_in(tmp_path, "patient", "440000000017", "4.4E+11")


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_frame_under_two_patients_joins_them(tree, frames, save, suffix):
    save(
        tree / frames.labels[0] / "someone" / f"again.{suffix}",
        frames.images[0],
        quality=95,
        subsampling=0,
    )
    found = read_frames(tree, 48)
    assert found.patient_count == frames.patient_count and "'someone'" in found.describe()


def test_blank_frames_join_nobody():
    assert one_id_each(["a", "b"], (), partial(twins, np.zeros((2, 48, 48, 3), np.uint8))) == (
        ["a", "b"],
        [],
    )


def test_a_patients_folder_wins_over_the_video_in_a_name(tmp_path, frames, save):
    for index, (patient, video) in enumerate(["pa", "pb", "qc", "rc"]):
        save(tmp_path / "ulcer" / patient / f"{video * 16}_{index}.png", frames.images[9 * index])
    assert len(set(read_frames(tmp_path).patients[:2])) == 1
    assert read_frames(tmp_path).patient_count == 2


def test_a_few_blank_ids_leave_the_known_ones_in_force(frames):
    blank = np.arange(len(frames)) % 9 == 0
    known = identified(replace(frames, patients=np.where(blank, "", frames.patients)))
    assert separate_groups(known).tolist() == frames.patients[~blank].tolist()
    assert [entry.path for entry in known.skipped] == frames.names[blank].tolist()


def test_among_many_blank_ids_a_known_patient_is_still_one_group(frames):
    known = frames.patients < "phantom-02"
    groups = separate_groups(replace(frames, patients=np.where(known, frames.patients, "")))
    assert groups[known].tolist() == frames.patients[known].tolist()


def test_blocks_follow_the_numbers_in_names_and_join_over_a_shared_frame(frames):
    unknown = replace(frames[:20], patients=np.full(20, ""), names=np.arange(20).astype(str))
    groups = separate_groups(unknown)
    assert groups[::2].tolist() == groups[1::2].tolist() and len(set(groups)) == 10
    unknown = replace(unknown, images=unknown.images[[*range(19), 0]])
    assert len(set(separate_groups(unknown)[[0, 19]])) == 1


def test_see_ais_parts():
    parts = part_of(np.array([0, 249, 264, 265, 484, 485, 1600, 1749]))
    assert parts.tolist() == ["training", "training", "", "test", "test", "", "validation", ""]
