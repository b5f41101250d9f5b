from dataclasses import replace

import nbformat
import pytest

from tide import paths
from tide.errors import TideError
from tide.experiments import classification, pictures, survey
from tide.experiments.run import open_run
from tide.profiles import LAPTOP
from tide.records import load_reference
from tide.report.exhibit import SHAREABLE
from tide.reproduce.publish import code_cells, provenance, publish, publish_notebook
from tide.revisions import REVISIONS


@pytest.fixture
def own(quick, checkout, tree):
    return open_run("laptop", tree)


@pytest.fixture
def public(own, tmp_path):
    return replace(
        own, dataset=replace(own.dataset, name="Kvasir-Capsule"), out=tmp_path / "public"
    )


def test_only_records_without_frames_or_names_are_published(public):
    survey.record_frames(public)
    pictures.record_examples(public)
    publish([public.out])
    assert [record.kind for record in load_reference(paths.FIGURES)] == ["frames"]
    assert not list(paths.FIGURES.rglob("*examples*"))
    text = "".join(path.read_text() for path in paths.FIGURES.rglob("*.json"))
    assert ".png" not in text and "phantom-" not in text


def test_own_data_is_never_published(own):
    survey.record_frames(own)
    with pytest.raises(TideError, match="Nothing to publish"):
        publish()


def test_an_outdated_step_is_never_published(public, monkeypatch):
    classification.record_auc(public, "real")
    monkeypatch.setitem(REVISIONS, "classify", REVISIONS["classify"] + 1)
    with pytest.raises(TideError, match="Nothing to publish"):
        publish([public.out])


def test_seeds_that_were_run_apart_are_published_together(public, tmp_path):
    other = replace(public, profile=public.profile.changed(seed=1), out=tmp_path / "other")
    for run in (other, public):
        classification.record_auc(run, "real")
        publish([run.out])
    assert [record.seeds for record in load_reference(paths.FIGURES)] == [[0, 1]]


def test_publishing_merges_and_only_public_runs_are_given_the_rows(public, own, tmp_path):
    classification.record_auc(public, "real")
    publish([public.out])
    later = replace(public, out=tmp_path / "later")
    survey.record_frames(later)
    assert {r.kind: r.redrawn for r in later.records()} == {"auc": True, "frames": False}
    publish([later.out])
    assert {record.kind for record in load_reference(paths.FIGURES)} == {"auc", "frames"}
    assert own.records() == []


@pytest.mark.parametrize(
    ("dataset", "edit", "taken"),
    [("Kvasir-Capsule", "", True), ("Own data: x", "", False), ("Kvasir-Capsule", "#", False)],
)
def test_a_notebook_keeps_only_pictures_marked_shareable(checkout, tmp_path, dataset, edit, taken):
    committed = paths.NOTEBOOKS / "01_data.ipynb"
    executed = nbformat.read(committed, 4)
    executed.metadata["tide"] = provenance(dataset, LAPTOP) | {"is_reference": True}
    marks = {"SAFE": {SHAREABLE: True}, "FRAME": {SHAREABLE: False}, "STRAY": {}}
    cell = code_cells(executed)[-1]
    cell.source += edit
    cell.outputs = [
        nbformat.v4.new_output("display_data", {"image/png": f"<{name}>"}, metadata=mark)
        for name, mark in marks.items()
    ]
    nbformat.write(executed, tmp_path / committed.name)
    assert publish_notebook(tmp_path / committed.name) == taken
    assert [f"<{name}>" in committed.read_text() for name in marks] == [taken, False, False]
