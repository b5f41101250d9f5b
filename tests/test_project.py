"""The committed files agree with one another and with the code."""

import re
import tomllib

import nbformat
import pandas as pd
import pytest
import yaml

from tide import paths
from tide.names import KVASIR, PHANTOM
from tide.profiles import METHODS
from tide.records import load_reference, of_kind
from tide.report.exhibit import SHAREABLE, Table
from tide.report.page import draw_all
from tide.report.unseen import fidelity_rows
from tide.reproduce.notebooks import find_notebooks
from tide.reproduce.publish import code_cells, is_publishable


def test_every_file_names_the_same_python():
    version = (paths.ROOT / ".python-version").read_text().strip()
    project = tomllib.loads((paths.ROOT / "pyproject.toml").read_text())["project"]
    conda = yaml.safe_load((paths.ROOT / "environment.yml").read_text())["dependencies"]
    assert project["requires-python"] == f">={version}" and f"python={version}" in conda
    assert f"needs Python {version}," in (paths.ROOT / "Makefile").read_text()


@pytest.mark.parametrize("path", find_notebooks(), ids=lambda path: path.stem)
def test_nbval_has_something_to_compare(path):
    cells = code_cells(nbformat.read(path, 4))
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    compared = [cell for cell in cells if "nbval-check-output" in cell.metadata.get("tags", [])]
    assert compared and all(cell.outputs for cell in compared)
    assert not any("False" in output.text for cell in compared for output in cell.outputs)


@pytest.mark.parametrize("path", find_notebooks(), ids=lambda path: path.stem)
def test_a_notebook_holds_the_reference_run_and_nothing_private(path):
    cells = code_cells(nbformat.read(path, 4))
    assert "TIDE_PROFILE" in cells[0].source and "download = False" in cells[0].source
    assert f"Data: {KVASIR}" in cells[1].outputs[0].text
    pictures = [
        output for cell in cells for output in cell.outputs if "image/png" in output.get("data", ())
    ]
    assert all(picture.metadata[SHAREABLE] for picture in pictures)
    assert not re.search(r"[0-9a-f]{16}_\d+|site-packages", path.read_text())


def test_the_committed_records_are_current_and_public():
    records = load_reference(paths.FIGURES)
    assert records and [record for record in records if not is_publishable(record)] == []


def test_the_committed_tables_are_those_of_the_records():
    exhibits = draw_all(
        [record for record in load_reference(paths.FIGURES) if record.dataset != PHANTOM]
    )
    for table in (exhibit for exhibit in exhibits if isinstance(exhibit, Table)):
        assert (paths.FIGURES / f"{table.name}.csv").read_text() == table.files()["csv"]
    assert all("Data: " in exhibit.stamp and "Profile: " in exhibit.stamp for exhibit in exhibits)


def test_the_readme_repeats_the_unseen_patients():
    readme = (paths.ROOT / "README.md").read_text()
    table = pd.read_csv(paths.FIGURES / "unseen_patients.csv")
    aucs = table.groupby(["dataset", "method"])["auc"].agg(list)
    records = of_kind(load_reference(paths.FIGURES), "fidelity")  # the CSV is already rounded
    assert len(records) == 2
    for row in pd.concat(fidelity_rows(record)[:3] for record in records).itertuples():
        cells = [row.dataset, row.method, *(f"{x:.1f}" for x in aucs[row.dataset, row.method])]
        assert f"| {' | '.join(cells)} | {row.frechet:,.0f} | {row.copy_rate:.1%} |" in readme


def test_the_readme_repeats_the_atlass_trial():
    readme = " ".join((paths.ROOT / "README.md").read_text().split())
    table = pd.read_csv(paths.FIGURES / "atlas_diagnosis.csv")
    row = table[table["dataset"].str.startswith("SEE-AI")].set_index("answer").loc["probability"]
    assert f"AUC of {row.auc:.1f} and a balanced accuracy of {row.balanced:.1f}%" in readme


def test_the_readme_repeats_the_test_on_lesions():
    readme = (paths.ROOT / "README.md").read_text()
    judge = pd.read_csv(paths.FIGURES / "judge_controls.csv").iloc[0]
    assert f"scores {judge.auc_erased:.1f} in place of {judge.auc:.1f}." in readme


def test_the_readme_repeats_the_main_claim():
    main = pd.read_csv(paths.FIGURES / "ledger.csv").iloc[0]
    readme = " ".join((paths.ROOT / "README.md").read_text().split())
    assert main.verdict == "contradicted" and f"scores {-main.value:.1f} points of AUC" in readme
    assert f"(95% interval {-main.high:.1f} to {-main.low:.1f})" in readme


def test_the_manuals_links_lead_somewhere():
    pages = {
        page: page.read_text() for page in (paths.ROOT / "README.md", *paths.ROOT.glob("docs/*.md"))
    }
    for path in find_notebooks():
        cells = nbformat.read(path, 4).cells
        pages[path] = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    for page, text in pages.items():
        targets = re.findall(r"\]\((?!http|\.\./output/)([^)#]+)", text)
        assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_repeats_table_one():
    readme = (paths.ROOT / "README.md").read_text().replace("*", "")
    table = pd.read_csv(paths.FIGURES / "table1_auc.csv").query("dataset == @KVASIR")
    table = table.set_index("method", drop=False)
    assert f"alone scores {table.at['Video identity alone', 'auc']:.1f}." in readme
    table = table[table["network"] != "none"]
    assert table["method"].tolist() == list(METHODS.values())
    rates = pd.read_csv(paths.FIGURES / "lesion_rates.csv").set_index("images")["abnormal"]
    rates["Real"] = rates["Real, all frames"]
    for row in table.itertuples():
        ours = rf"{row.auc:.1f} ± {row.sd:.1f} \| {row.probe_auc:.1f}"
        assert re.search(rf"\| {row.method} \| {ours} \|.*\| {rates[row.method]:.0f}% \|", readme)
