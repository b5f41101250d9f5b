"""Swell's base: how near it comes to real frames, how it adapts, and whether it helps."""

import pandas as pd

from tide.metrics.verdicts import AUC_MARGIN, LEADS, verdict
from tide.names import BASE
from tide.profiles import REAL, SWELL
from tide.records import Record
from tide.report import style
from tide.report.exhibit import Table, stamp
from tide.report.needs import needs, needs_one

TAUGHT_BY_DINO = "The base was trained against DINOv2's features, which favours it on them."
SOURCES = {REAL: "Real training frames", SWELL: "The base"}
STARTS = {REAL: SOURCES[REAL], "scratch": "Swell, from nothing", BASE: "Swell, from the base"}
ADDITIONS = {
    REAL: "Nothing",
    "augmented": "Augmented frames",
    "synthetic": "Synthetic images",
    "both": "Both",
}


def nearness(data: pd.DataFrame, prefix: str = "", title: str = "") -> dict[str, pd.Series]:
    forms = {"frechet": ",.0f", "precision": ".2f", "recall": ".2f"}
    return {
        f"{name.capitalize()}{title}": style.number(data[prefix + name], form)
        for name, form in forms.items()
    }


@needs_one("base")
def base_table(record: Record) -> Table:
    data = style.stacked([record], "sets").drop(columns="method")
    data["named"] = data["source"].map(100 * record.tables["named"][list(SOURCES)].mean())
    shown = pd.DataFrame(
        {
            "Images": data["source"].map(SOURCES),
            **nearness(data),
            "Macro AUC (%)": style.number(data["auc"], ".1f"),
            "Class named (%)": style.number(data["named"], ".1f"),
            "Copies": style.number(data["copy_rate"], ".1%"),
            **nearness(data, "second_", ", Inception-v3"),
        }
    )
    caption = (
        f"{data['images'].iloc[0]:,} unfiltered images at 224 px, against as many test frames, on "
        f"DINOv2's features. {TAUGHT_BY_DINO} Inception-v3 played no part in it, and sees 1,000 "
        "images of each set. The AUC is that of a probe taught by those images alone. A class is "
        "named if a probe taught by the real training frames gives it, and the classes count "
        "alike. In the real row, naming and copies are those of the test frames."
    )
    return Table("swell_base", "Swell's base", caption, stamp([record]), data, shown)


@needs("adapting")
def adapting_table(found: list[Record]) -> Table:
    data = style.stacked(found, "sets").drop(columns="method")
    shown = pd.DataFrame(
        {
            "Data": data["dataset"],
            "Images": data["start"].map(STARTS),
            "Minutes": style.number(data["minutes"].where(data["minutes"] > 0), ".0f"),
            "Steps": style.number(data["steps"], ",.0f"),
            **nearness(data),
            "Macro AUC (%)": style.number(data["auc"], ".1f"),
        }
    )
    sizes = "{}: {training:,} training frames at {} px, and {test:,} of {patients} other patients."
    caption = (
        "Against unseen patients' frames, on DINOv2's features, after one training each on two "
        f"cores. Nothing was filtered. {TAUGHT_BY_DINO} "
    ) + " ".join(sizes.format(r.dataset, r.tables["sets"]["size"][0], **r.facts) for r in found)
    return Table("swell_adapting", "Adapting the base", caption, stamp(found), data, shown)


@needs_one("helping")
def helping_table(record: Record) -> Table:
    data = style.stacked([record], "auc").drop(columns="method")
    is_usual = data["row"] == "augmented"
    verdicts = [verdict(ends, LEADS, AUC_MARGIN) for ends in data[["gap_low", "gap_high"]].values]
    data["verdict"] = pd.Series(verdicts).mask(is_usual, "")
    shown = pd.DataFrame(
        {
            "Real frames a class": data["frames"],
            "Added": data["row"].map(ADDITIONS),
            "AUC (%)": style.with_interval(data, "auc", ".1f"),
            "Lead over augmentation": style.with_interval(data, "gap", "+.1f", "gap_").mask(
                is_usual, ""
            ),
            "Beats it": data["verdict"],
        }
    )
    caption = (
        "A probe on DINOv2 at 224 px, tested on {patients} unseen patients in three folds. In "
        "each, the base is adapted for {steps} steps to the same few frames that the probe has, "
        "and {added} images of each class are added. The paired 95% intervals cover the choice of "
        "test patients, and not that of the few frames."
    ).format(**record.facts)
    return Table("does_it_help", "Do synthetic images help?", caption, stamp([record]), data, shown)
