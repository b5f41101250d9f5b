"""The Smart Atlas against people's judgements: Figs. 7 to 9."""

import numpy as np
import pandas as pd

from tide.names import ATLAS_METHODS, PHANTOM
from tide.records import Record
from tide.report import style
from tide.report.atlas_retrieval import COLOURS, tabled
from tide.report.exhibit import Plot, Table, stamp
from tide.report.needs import needs_each

TITLES = ATLAS_METHODS | {
    "sift+learned": "Dense SIFT, learned distance",
    "semantic": "Semantic",
    "semantic+learned": "Semantic, learned distance",
}


def judges(record: Record) -> str:
    if record.dataset == PHANTOM:
        return "The raters are simulated, so this only checks the machinery."
    return "People's judgements of rocks (Nosofsky, Sanders et al.) stand in for endoscopists'."


@needs_each("perception")
def correlation_table(record: Record) -> Table:
    data = tabled([record], "correlation").replace({"method": TITLES, "against": TITLES})
    gaps = style.with_interval(data, "gap", "+.3f", "gap_") + " from " + data["against"]
    shown = pd.DataFrame(
        {
            "Signature": data["method"],
            "Correlation with the ratings": style.with_interval(data, "correlation", ".3f"),
            "Difference": gaps.where(data["method"] != data["against"], ""),
        }
    )
    caption = (
        "Spearman's, over {pairs:,} rated pairs of {cases} images, in {repeats} × 3 folds that "
        "share no image. The 95% intervals allow for the folds' overlap. "
    ).format(**record.facts) + judges(record)
    return Table(
        "atlas_similarity",
        "Smart Atlas: perceived similarity",
        caption,
        stamp([record]),
        data,
        shown,
    )


@needs_each("perception")
def recall_curves(record: Record) -> Plot:
    figure, (row,) = style.panels(1, 2, 3.6)
    panels = (
        ("recall", "All images, no learning"),
        ("recall_by_fold", "Median over test folds"),
    )
    for (table, title), axes in zip(panels, row, strict=True):
        for method, curve in record.tables[table].set_index("k").items():
            base, _, learned = str(method).partition("+")
            axes.plot(
                curve,
                "--" if learned else "-",
                color=COLOURS.get(base, "0.2"),
                label=TITLES[str(method)],
            )
        axes.set(xlabel="Neighbours", ylabel="Very similar pairs found (%)")
        style.title(axes, title)
    row[1].legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return Plot(
        "atlas_fig7_recall",
        "Smart Atlas Fig. 7: sparse recall",
        judges(record),
        stamp([record]),
        figure,
    )


@needs_each("perception")
def difficulty_histogram(record: Record) -> Plot:
    facts, (figure, ((axes,),)) = record.facts["difficulty"], style.panels(1, 1, 3.6)
    counts = axes.imshow(np.array(facts["histogram"]), "Blues", origin="lower", extent=(0, 1, 0, 1))
    figure.colorbar(counts, label="Images")
    axes.set_anchor("C")
    axes.set(xlabel="Readers' error rate", ylabel="Estimated difficulty")
    result = "{images} images: r = {correlation:.2f}, permutation p = {p:.4f}".format(**facts)
    style.title(axes, result)
    caption = (
        f"Each estimate is from a regression that did not see its image. {result}. {judges(record)}"
    )
    return Plot(
        "atlas_fig8_difficulty", "Smart Atlas Fig. 8: difficulty", caption, stamp([record]), figure
    )


@needs_each("perception")
def concept_curves(record: Record) -> Plot:
    figure, ((axes,),) = style.panels(1, 1, 3.8)
    roc, table = record.tables["concept_roc"], record.tables["concepts"]
    axes.plot([0, 1], [0, 1], color="0.7", linestyle=":")
    for name, auc, colour in zip(
        table["concept"], style.with_interval(table, "auc", ".0f"), style.PALETTE, strict=False
    ):
        axes.plot(
            [0, *roc["false_positive"]], [0, *roc[name]], color=colour, label=f"{name}: {auc}"
        )
    axes.set(xlabel="False-positive rate", ylabel="True-positive rate", aspect=1)
    axes.legend(title="Concept: AUC (%)", frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    caption = (
        f"Thresholds on each semantic weight, in three folds, with 95% intervals. {judges(record)}"
    )
    return Plot(
        "atlas_fig9_concepts", "Smart Atlas Fig. 9: concepts", caption, stamp([record]), figure
    )
