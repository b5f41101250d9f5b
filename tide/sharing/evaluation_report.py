"""An evaluation for people. Only `private/` holds a real frame or a file's name."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tide.atomic import write_atomically
from tide.audit.index import Matches
from tide.data.frames import Frames
from tide.data.lettering import SUSPICION, text_in
from tide.metrics.verdicts import AUC_MARGIN
from tide.outputs import claim_output
from tide.report import style
from tide.report.exhibit import Exhibit, Plot, Table
from tide.report.page import write_report
from tide.report.pictures import TILES, sheet
from tide.sharing.classes import mapping_table
from tide.sharing.comparison import Comparison
from tide.sharing.likeness import evenly
from tide.text import spreadsheet

PAIR_ROWS = 3
# Each table's title, its caption, and its rows: a label, a key and a format.
TABLES = {
    "usefulness": (
        "Usefulness",
        "A linear probe's AUC in percent on real frames, each class against the rest, with 95% "
        f"intervals over {{units}}. Equivalent means a difference within {AUC_MARGIN:g} points, "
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
        "are best low, and the next four near 1; all depend on the number of images. A probe that "
        "cannot tell synthetic images from real frames has an AUC of 50.",
        [
            ("Frechet distance", "frechet", ",.0f"),
            ("Kernel distance", "kernel_distance", ".2f"),
            *((n.capitalize(), n, ".2f") for n in ("precision", "recall", "density", "coverage")),
            ("AUC, synthetic or real", "auc_told_apart", ".1f"),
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
CLASS_COLUMNS = [
    ("Real", "real_images", ","),
    ("Held out", "held_out_images", ","),
    ("Synthetic", "synthetic_images", ","),
    ("Copies", "copies", ","),
    ("AUC, trained on real", "auc_real", ".1f"),
    ("On synthetic", "auc_synthetic", ".1f"),
    ("Frechet distance", "frechet", ",.0f"),
    ("Precision", "precision", ".2f"),
    ("Recall", "recall", ".2f"),
]
MOST_SHOWN_CLASSES = 16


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
    return "\n".join(
        [*figures["summary"], "", *lines, *(f"Limit: {limit}" for limit in figures["limits"])]
    )


def class_table(figures: dict[str, Any], stamp: str) -> Table:
    columns = [("Patients", "patients", ",")] * figures["has_patient_ids"] + CLASS_COLUMNS
    shown = pd.DataFrame(
        {"Class": label} | {title: cell(own, key, form) for title, key, form in columns}
        for label, own in figures["classes"].items()
    )
    data = pd.DataFrame({"class": label} | own for label, own in figures["classes"].items())
    caption = "The counts of images, and the measures that are explained below, for each class."
    return Table("classes", "Each class", caption, stamp, data, shown)


def safe_to_show(
    figures: dict[str, Any], drawn: Frames, flagged: np.ndarray
) -> dict[str, np.ndarray]:
    """A few images of each class. The page is shared, and the set may be anybody's."""
    rows: dict[str, np.ndarray] = {}
    if any(drawn.patients):  # then these are real frames, given in the wrong place
        return rows
    for label, own in list(figures["classes"].items())[:MOST_SHOWN_CLASSES]:
        passed = np.flatnonzero((drawn.labels == label) & ~flagged)
        if len(passed) and not own["thin"]:
            (spaced,) = evenly(min(TILES, len(passed)), passed)
            clean = [not len(boxes) for boxes in text_in(drawn.images[spaced], SUSPICION)]
            rows[textwrap.fill(label, 18)] = drawn.images[spaced[clean]]
    return {label: images for label, images in rows.items() if len(images)}


def write_page(
    folder: Path,
    figures: dict[str, Any],
    similarities: np.ndarray,
    drawn: Frames,
    flagged: np.ndarray,
) -> None:
    stamp = (
        "Data: {real_images:,} real, {synthetic_images:,} synthetic and {held_out_images:,} "
        "held-out images at {size} px · Features: {backbone}"
    ).format(**figures)
    exhibits: list[Exhibit] = [class_table(figures, stamp)]
    if rows := safe_to_show(figures, drawn, flagged):
        caption = "Evenly spaced, leaving out copies, images with text and thin classes."
        exhibits.insert(0, Plot("images", "The synthetic images", caption, stamp, sheet(rows)))
    units = "patients" if figures["has_patient_ids"] else "blocks of file names"
    for name, (title, caption, measures) in TABLES.items():
        data = pd.DataFrame([{key: figures.get(key) for _, key, _ in measures}])
        cells = [(label, cell(figures, key, form)) for label, key, form in measures]
        shown = pd.DataFrame(cells, columns=["Measure", "Result"])
        exhibits.append(Table(name, title, caption.format(units=units), stamp, data, shown))
    figure, ((axes,),) = style.panels(1, 1, 2.4)
    axes.hist(similarities, np.linspace(0, 1.001, 51), color=style.PALETTE[0])
    axes.axvline(figures["copy_threshold"], color=style.PALETTE[3])
    axes.set(xlabel="Similarity to the nearest real frame", ylabel="Synthetic images")
    caption = "Images from the line up are copies. The closest pairs are in the private folder."
    exhibits.append(Plot("similarity", "How near the images come", caption, stamp, figure))
    headline = "Evaluation of a synthetic set"
    judged = (
        "Judged on {date}. The set's checksum, as its datasheet should give it, is {checksum}."
        if figures["checksum"]
        else "Judged on {date}. The images were not a set of files, so they have no checksum."
    )
    lead = [*figures["summary"], judged.format(**figures)]
    write_report(
        folder / "report.html", headline, figures["limits"], exhibits, "figures", lead=lead
    )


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
