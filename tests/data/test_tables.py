import csv
import re

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tide.data.label_tables import read_table
from tide.data.layouts import is_missing
from tide.data.reader import read_frames
from tide.errors import DataError
from tide.text import spreadsheet

CLEAN = "path,label,patient\na/1.png,normal,p1\na/2.png,ulcer,\n"
ROWS = [("a/1.png", "normal", "p1"), ("a/2.png", "ulcer", "")]


def rows_in(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [row[1:] for row in read_table(tmp_path / "t.csv")]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n\r\n,,\r\n"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("path,label,patient", "File Name,CLASS,Patient_ID"),
        CLEAN.replace("ulcer,", "ulcer,N/A"),
        "\ufeff" + CLEAN,
        "Frames, by class; 2024\n\n" + CLEAN,
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    assert rows_in(tmp_path, text) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.png,normal\n", "no header"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN + "a,b.png,normal,p1\n", "line 4 has more cells"),
        ("path,label,label\na.png,x,y\n", "two columns"),
        (CLEAN + 'b.png,"normal,p1\nc.png,normal,p2\n', "line 4.*quote"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        rows_in(tmp_path, text)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text("ab é,;|\"'", min_size=1).filter(lambda text: text == text.strip()),
    st.sampled_from(",;\t"),
)
def test_any_label_survives_any_separator(tmp_path, label, separator):
    with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([["path", "label"], ["x.png", label]])
    assert read_table(tmp_path / "t.csv")[0].label == label


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("'-=+@1a", min_size=1).filter(lambda label: not is_missing(label)))
def test_a_table_that_tide_wrote_reads_back(tmp_path, label):
    written = spreadsheet({"path": [f"{label}/0.png"], "label": [label]})
    assert "\r" not in written and not re.search(r"(^|,)[-=+@]", written, re.MULTILINE)
    assert rows_in(tmp_path, written) == [(f"{label}/0.png", label, "")]


def test_a_workbook_with_a_cover_sheet_and_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Title"], [], ["Path", "Label", "Patient"], ["1.png", 0, 7], ["2.png", 1]):
        sheet.append(row)
    sheet.merge_cells("C4:C5")
    book.save(tmp_path / "t.xlsx")
    assert [row[1:] for row in read_table(tmp_path / "t.xlsx")] == [
        ("1.png", "0", "7"),
        ("2.png", "1", "7"),
    ]


def test_a_table_reads_as_the_folder_and_names_its_bad_rows(tree, frames):
    paths = sorted((path.relative_to(tree) for path in tree.rglob("*.png")), reverse=True)
    lines = [f"{path},{path.parts[0]},{path.parts[1]}" for path in paths]
    lines[0] = lines[0].replace(",normal,", ",NORMAL,")
    (tree / "t.csv").write_text(
        "\n".join(["path,label,patient", *lines, "gone.png,normal,", "x.png,,"])
    )
    found = read_frames(tree / "t.csv", 48)
    assert (found.digest, found.patient_count) == (frames.digest, frames.patient_count)
    assert [entry.path for entry in found.skipped] == ["gone.png", "x.png"]


@pytest.mark.parametrize(
    "label", ["NA", "#N/A", "n/a", "N.A.", "NaN", "null", "?", "--", "#VALUE!", "Unknown"]
)
def test_a_missing_label_is_no_class(tmp_path, frames, save, label):
    for index, folder in enumerate(["normal", label.replace("/", "_")]):
        save(tmp_path / "set" / folder / "x.png", frames.images[index])
    (tmp_path / "t.csv").write_text(
        f"path,label\nset/normal/x.png,normal\nset/{folder}/x.png,{label}"
    )
    for source in ("t.csv", "set"):
        found = read_frames(tmp_path / source)
        assert found.class_counts == {"normal": 1} and len(found.skipped) == 1
