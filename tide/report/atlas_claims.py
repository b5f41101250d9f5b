"""The Smart Atlas paper's claims, as rows of the ledger."""

from collections.abc import Iterator, Sequence
from math import inf

import pandas as pd

from tide.metrics.intervals import correlation_interval, exact_interval
from tide.metrics.verdicts import NO_VERDICT
from tide.names import ATLAS_METHODS, CLIPS, DENSE_SIFT, NBNN
from tide.records import Record, of_kind
from tide.report.atlas_perception import TITLES
from tide.report.ledger_row import Row, Topic, measured

RIVALS = ("haralick", "textons", "hh-sift", NBNN)
SIGNIFICANT = "significant"
UNTESTABLE = [
    Row(
        "Atlas Sec. 3",
        "",
        "The results hold on colonic polyps and Barrett's oesophagus",
        "two databases",
        "both are private",
    ),
    Row(
        "Atlas Sec. 4",
        "",
        "Difficulty is predicted better for non-experts than for experts",
        "a remark",
        "the stand-in has no experts",
    ),
]


def row(
    record: Record,
    where: str,
    text: str,
    found: tuple,
    covers: str,
    least: float = 0,
    form: str = "+.1f",
    paper: str = SIGNIFICANT,
) -> Row:
    known = (f"Atlas {where}", record.dataset, text, paper)
    judged = measured(known, found, (least, inf), [record], covers, form)
    return judged._replace(topic=Topic.ATLAS, scale="stand-in", is_papers=record.dataset != CLIPS)


def smallest_lead(table: pd.DataFrame) -> tuple[pd.Series, tuple[float, float, float]]:
    """The rival against which dense SIFT's lead is least certain, and that lead."""
    rival = table[table["method"].isin(RIVALS)].sort_values("gap_high").iloc[-1]
    return rival, (-rival["gap"], -rival["gap_high"], -rival["gap_low"])


def retrieval_row(record: Record) -> Row:
    table = record.tables["accuracy"]
    rival, lead = smallest_lead(table)
    name = ATLAS_METHODS[rival["method"]]
    text = f"Dense SIFT classifies better than four rivals (least certain lead, over {name})"
    judged = row(record, "Fig. 5", text, lead, "patients")
    best = table.loc[table["method"].isin([DENSE_SIFT, rival["method"]]), "accuracy"].max()
    if best > record.facts["commonest"]:
        return judged
    ours = f"{judged.ours}; neither beats always naming the commonest class"
    return judged._replace(ours=ours, verdict=NO_VERDICT)


def perception_rows(record: Record) -> Iterator[Row]:
    rival, lead = smallest_lead(record.tables["correlation"])
    name = TITLES[rival["method"]]
    text = f"Dense SIFT follows perceived similarity best (least certain lead, over {name})"
    yield row(record, "Fig. 7", text, lead, "folds", form="+.3f")
    for line in record.tables["correlation"].itertuples():
        if line.method.endswith("learned"):
            text = f"Learning improves the {TITLES[line.against]} distance (gain in correlation)"
            yield row(
                record,
                "Sec. 5",
                text,
                (line.gap, line.gap_low, line.gap_high),
                "folds",
                form="+.3f",
            )
    facts = record.facts["difficulty"]
    found = (facts["correlation"], *correlation_interval(facts["correlation"], facts["images"]))
    text = f"Estimated difficulty follows readers' errors (r; permutation p = {facts['p']:.3f})"
    yield row(record, "Fig. 8", text, found, "images", form=".2f")
    worst = record.tables["concepts"].sort_values("low").iloc[0]
    text = (
        f"Every concept's ROC is above the diagonal (AUC of the least certain, {worst['concept']})"
    )
    yield row(
        record, "Fig. 9", text, tuple(worst[["auc", "low", "high"]]), "images", 50, ".1f", "8 of 8"
    )


def atlas_rows(records: Sequence[Record]) -> list[Row]:
    rows = [retrieval_row(record) for record in of_kind(records, "retrieval")]
    for record in of_kind(records, "invariance"):
        found, images = map(
            int, record.tables["changes"].sort_values("found").iloc[0][["found", "images"]]
        )
        share = tuple(100 * x for x in (found / images, *exact_interval(found, images)))
        text = (
            "Signatures hold under shifts, turns and brightness (% that find their original, "
            "worst change)"
        )
        rows.append(row(record, "Sec. 2", text, share, "images", 90, ".0f", "by design"))
    rows += [each for record in of_kind(records, "perception") for each in perception_rows(record)]
    return rows + UNTESTABLE
