"""An evaluation for people. Only `private/` holds a real frame or a file's name."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tide.atomic import write_atomically
from tide.audit.index import Matches
from tide.metrics.verdicts import AUC_MARGIN
from tide.outputs import claim_output
from tide.report import style
from tide.report.exhibit import Exhibit, Plot, Table
from tide.report.page import write_report
from tide.report.pictures import TILES, sheet
from tide.sharing.classes import mapping_table
from tide.sharing.comparison import Comparison
from tide.text import spreadsheet

PAIR_ROWS = 3
# Each table's title, its caption, and its rows: a label, a key and a format.
TABLES = {
    "usefulness": (
        "Usefulness",
        "A linear probe's AUC in percent on real frames, each class against the rest, with 95% "
        f"intervals over patients. Equivalent means a difference within {AUC_MARGIN:g} points, "
        "and worse a loss of more than that.",
        [
            ("AUC, trained on real frames", "auc_real", ".1f"),
            ("AUC, trained on synthetic images", "auc_synthetic", ".1f"),
            ("AUC, trained on both", "auc_both", ".1f"),
            ("AUC of mean colour alone", "auc_mean_colour", ".1f"),
            ("Synthetic less real", "auc_difference", "+.1f"),
            ("Synthetic against real", "verdict", ""),
        ],
    ),
    "fidelity": (
        "Fidelity",
        "Against the held-out frames, if any; the training frames then give the floor. Distances "
        "are best low, the others near 1. All depend on the number of images.",
        [
            ("Frechet distance", "frechet", ",.0f"),
            ("Kernel distance", "kernel_distance", ".2f"),
            *((n.capitalize(), n, ".2f") for n in ("precision", "recall", "density", "coverage")),
        ],
    ),
    "diversity": (
        "Diversity",
        "The synthetic set's Vendi score over the real set's: best at 1.",
        [
            ("Diversity of features", "diversity_features", ".2f"),
            ("Diversity of pixels", "diversity_pixels", ".2f"),
        ],
    ),
    "copies": (
        "Copies",
        "Held-out frames are no copies, so their rate is that of false alarms. A membership AUC "
        "over 50 means that the synthetic set hints at which frames were trained on.",
        [
            ("Synthetic images flagged as copies", "copy_rate", ".1%"),
            ("Held-out frames flagged", "copy_rate_held_out", ".1%"),
            ("Membership AUC", "membership_auc", ".1f"),
        ],
    ),
}


def cell(figures: dict[str, Any], key: str, form: str) -> str:
    if figures.get(key) is None:
        return "not measured"
    text, (low, high) = format(figures[key], form), figures.get(f"{key}_interval", (None, None))
    if low is not None:
        return f"{text} ({low:{form}} to {high:{form}})"
    return (
        f"{text} (real frames: {figures[f'{key}_real']:{form}})"
        if f"{key}_real" in figures
        else text
    )


def summary(figures: dict[str, Any]) -> str:
    rows = [row for *_, listed in TABLES.values() for row in listed]
    lines = [f"{label:36} {cell(figures, key, form)}" for label, key, form in rows]
    return "\n".join([*lines, *(f"Limit: {limit}" for limit in figures["limits"])])


def write_page(folder: Path, figures: dict[str, Any], similarities: np.ndarray) -> None:
    stamp = (
        "Data: {real_images:,} real, {synthetic_images:,} synthetic and {held_out_images:,} "
        "held-out images at {size} px · Features: {backbone}"
    ).format(**figures)
    exhibits: list[Exhibit] = []
    for name, (title, caption, rows) in TABLES.items():
        data = pd.DataFrame([{key: figures.get(key) for _, key, _ in rows}])
        cells = [(label, cell(figures, key, form)) for label, key, form in rows]
        shown = pd.DataFrame(cells, columns=["Measure", "Result"])
        exhibits.append(Table(name, title, caption, stamp, data, shown))
    figure, ((axes,),) = style.panels(1, 1, 2.4)
    axes.hist(similarities, np.linspace(0, 1.001, 51), color=style.PALETTE[0])
    axes.axvline(figures["copy_threshold"], color=style.PALETTE[3])
    axes.set(xlabel="Similarity to the nearest real frame", ylabel="Synthetic images")
    caption = "Images from the line up are copies. The closest pairs are in the private folder."
    exhibits.append(Plot("similarity", "How near the images come", caption, stamp, figure))
    headline = "Evaluation of a synthetic set"
    write_report(folder / "report.html", headline, figures["limits"], exhibits, "figures")


def write_private(folder: Path, sets: Comparison, matches: Matches, threshold: float) -> None:
    order = np.argsort(-matches.similarity, kind="stable")
    names = np.concatenate([part.names for part in sets.audited])
    frames = [image for part in sets.audited for image in part.images]
    listing = {
        "synthetic": sets.synthetic.names[order],
        "nearest_frame": names[matches.nearest[order]],
        "similarity": matches.similarity[order].round(4),
        "is_copy": matches.similarity[order] >= threshold,
    }
    write_atomically(claim_output(folder, "report") / "nearest.csv", spreadsheet(listing))
    write_atomically(folder / "classes.csv", mapping_table(sets.names))
    rows = {}
    for start in range(0, min(len(order), PAIR_ROWS * TILES), TILES):
        shown = order[start : start + TILES]
        most, least = matches.similarity[shown[[0, -1]]]
        places = f"{start + 1} to {start + len(shown)}"
        rows[f"Synthetic {places}\n{most:.2f} to {least:.2f}"] = sets.synthetic.images[shown]
        rows[f"Nearest frames,\n{places}"] = np.stack([frames[i] for i in matches.nearest[shown]])
    stamp = f"A similarity of {threshold:.2f} or more is a copy. This sheet shows real frames."
    plot = Plot("pairs", "The closest pairs", "", stamp, sheet(rows))
    (folder / "closest_pairs.png").write_bytes(plot.rendered("png"))
