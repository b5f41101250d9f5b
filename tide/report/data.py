"""What is in the data, and what mining does to it."""

import pandas as pd
from matplotlib.ticker import MaxNLocator

from tide import paper
from tide.records import Record
from tide.report import style
from tide.report.exhibit import Exhibit, Plot, Table, stamp
from tide.report.needs import needs

MEASURES = {
    "videos": "Videos covered",
    "near_in_time": "Picks with another within 5 frames (%)",
    "look_alike": "Picks with a look-alike among the picks (%)",
    "worst_gap": "Distance from a frame to its nearest pick, 99th percentile (grey levels)",
}


@needs("frames")
def frame_counts(found: list[Record]) -> Table:
    data = style.stacked(found, "classes").drop(columns="method")
    data["paper_frames"] = (
        data["label"].map(paper.FRAME_COUNTS).where(data["dataset"].isin(list(paper.AUC)))
    )
    shown = pd.DataFrame(
        {
            "Data": data["dataset"],
            "Class": data["label"],
            "Frames": data["frames"],
            "Paper's frames": style.number(data["paper_frames"], ".0f"),
            "Patients": data["patients"].map(lambda count: count or "unknown"),
        }
    )
    notes = [
        f"In {record.dataset}, {count} frames lie right beside another of the set in their video."
        for record in found
        if (count := record.facts["beside_a_neighbour"])
    ]
    caption = " ".join(["A video counts as a patient.", *notes])
    return Table("data_frames", "The frames", caption, stamp(found), data, shown)


@needs("frames")
def frames_by_patient(records: list[Record]) -> list[Exhibit]:
    if not (found := [r for r in records if len(r.tables["patients"])]):
        return []
    figure, grid = style.panels(len(found), 2, 2.6, sharey="row")
    for record, row in zip(found, grid, strict=True):
        table = record.tables["patients"]
        for (label, colour), axes in zip(style.CLASS_COLOURS.items(), row, strict=True):
            part = table[table["label"] == label]
            axes.bar(part["rank"], part["frames"], color=colour)
            axes.set(xlabel="Patients, largest first", ylabel="Frames")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            style.title(axes, f"{record.dataset}, {label}")
    caption = (
        "Where a few patients give most of a class, telling patients apart passes for diagnosis."
    )
    return [Plot("data_patients", "Frames from each patient", caption, stamp(found), figure)]


@needs("mining")
def mining_against_random(found: list[Record]) -> Table:
    whose = ["dataset", "profile", "picks"]
    draws = style.stacked(found, "draws").drop(columns="method")
    values = draws.melt([*whose, "choice"], var_name="measure").dropna()
    values = values.set_index(["choice", *whose, "measure"])["value"]
    random = values["random"].groupby(level=[*whose, "measure"], sort=False)
    data = random.agg(random="mean", low="min", high="max").assign(mined=values["mined"])
    data = data.reset_index().sort_values(whose, kind="stable")
    shown = pd.DataFrame(
        {
            "Data": data["dataset"],
            "Picks": data["picks"],
            "Measure": data["measure"].map(MEASURES),
            "Mined": style.number(data["mined"], ".1f"),
            "Random draws: mean (range)": style.with_interval(data, "random", ".1f"),
        }
    )
    caption = " ".join(
        f"{r.dataset}: picked from {r.facts['pool']:,} frames of all classes"
        + (f" and {r.facts['videos']} videos." if r.facts["videos"] else ".")
        for r in found
    )
    if "near_in_time" in draws:
        caption += (
            " Mining knows each frame's video and number, and aims at the first two measures."
        )
    return Table(
        "data_mining", "Mined frames against random draws", caption, stamp(found), data, shown
    )
