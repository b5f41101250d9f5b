"""The judges with the lesions erased, and the lesions that each generator draws."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from tide.data.frames import ABNORMAL, NORMAL
from tide.names import BACKBONE_TITLES
from tide.profiles import REAL, TITLES
from tide.records import Record, of_kind
from tide.report import style
from tide.report.exhibit import Exhibit, Plot, Table, stamp
from tide.report.needs import needs
from tide.report.pictures import sheet

JUDGES = {"lbfcn": "LB-FCN light", "probe": "{} probe", "finder": "Lesion finder"}
SOURCES = TITLES | {
    "unseen": "Real, unseen patients",
    "erased": "The same, lesions erased",
    REAL: "Real, all frames",
}
RING = 0.11  # of a frame's side


@needs("controls")
def controls_table(found: list[Record]) -> Table:
    backbone = BACKBONE_TITLES[found[0].settings["backbone"]]
    data = style.stacked(found, "auc").drop(columns="method")
    data["judge"] = [JUDGES[judge].format(backbone) for judge in data["judge"]]
    first = ["judge", "auc", "auc_erased"]
    data = data[first].join(data.drop(columns=first))
    shown = pd.DataFrame(
        {
            "Data": data["dataset"],
            "Judge": data["judge"],
            "AUC (%)": style.with_interval(data, "auc", ".1f"),
            "With lesions erased": style.number(data["auc_erased"], ".1f"),
            "Fall": style.with_interval(data, "fall", ".1f", "fall_"),
        }
    )
    pointing = "The finder's best patch touches the box in {pointed:.0f}% of {boxed} frames, and "
    pointing += "a patch taken at random in {by_chance:.0f}%."
    caption = (
        "Each judge learns from real frames as they are, and is tested on unseen patients twice: "
        "as they are, and with each lesion's box filled from its surroundings. Normal frames are "
        "given such a filling too, and abnormal frames without a box are left out. A judge that "
        "hardly falls reads something other than the lesion. The 95% intervals cover the choice "
        f"of test patients. {' '.join(pointing.format(**record.facts) for record in found)}"
    )
    title = "The judges, with the lesions erased"
    return Table("judge_controls", title, caption, stamp(found), data, shown)


def rate_rows(found: list[Record]) -> pd.DataFrame:
    rows = []
    for record in found:
        for source, part in record.tables["rates"].groupby("source", sort=False):
            counts = part.set_index("label")
            shares = 100 * counts["fired"] / counts["images"]
            rows.append(
                {"dataset": record.dataset, "images": SOURCES[str(source)], **shares}
                | {f"{label}_count": count for label, count in counts["images"].items()}
                | {"profile": record.profile, "origin": record.origin}
            )
    return pd.DataFrame(rows)


@needs("controls", "lesions")
def lesion_rates(found: list[Record]) -> Table:
    data = rate_rows(found)

    def share(label: str) -> pd.Series:
        return style.number(data[label], ".0f") + "% of " + data[f"{label}_count"].astype(str)

    shown = pd.DataFrame(
        {
            "Data": data["dataset"],
            "Images": data["images"],
            "Abnormal, with a lesion": share(ABNORMAL),
            "Normal, with a lesion": share(NORMAL),
            "Origin": data["origin"],
        }
    )
    caption = (
        "Model-labelled: the share of images on which the lesion finder fires. Each fold's finder "
        "is set to fire on a tenth of its unseen patients' normal frames. Table I's generators "
        "learned from every patient, so their images, unfiltered, are judged by the mean of the "
        "folds' finders. So are the frames of the first row, which is the one to compare them with."
    )
    return Table(
        "lesion_rates", "How often an image shows a lesion", caption, stamp(found), data, shown
    )


def ring(axes: Axes, side: int, marks: pd.DataFrame) -> None:
    """Round each tile's best patch, in a row that `sheet` has drawn."""
    for tile in np.flatnonzero(marks["fired"]):
        x, y = side * marks[["x", "y"]].to_numpy()[tile] - 0.5
        centre = (x + tile * (side + style.GAP), y)
        axes.add_patch(Circle(centre, RING * side, fill=False, color="cyan", linewidth=1.3))


@needs("lesions")
def found_lesions(records: list[Record]) -> list[Exhibit]:
    if not (found := [record for record in of_kind(records, "lesions") if record.pictures]):
        return []
    figure = sheet({style.row_title(record): record.pictures[ABNORMAL] for record in found})
    for record, axes in zip(found, (axes for axes in figure.axes if axes.images), strict=True):
        ring(axes, record.pictures[ABNORMAL].shape[1], record.tables["marks"])
    caption = (
        "Each generator's first abnormal samples that match no real frame. Where the finder "
        "fires, a ring marks its best patch. No clinician has checked the rings."
    )
    return [Plot("lesions_found", "What the lesion finder finds", caption, stamp(found), figure)]
