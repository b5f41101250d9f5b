"""The Smart Atlas paper's claims, as rows of the ledger."""

from collections.abc import Iterator, Sequence
from math import inf

from tide.metrics.intervals import correlation_interval, exact_interval
from tide.names import ATLAS_METHODS, DENSE_SIFT, NBNN
from tide.records import Record, of_kind
from tide.report.atlas_perception import TITLES
from tide.report.verdicts import ON_A_STAND_IN, Row, Topic, measured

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
    least: float = 0,
    form: str = "+.1f",
    paper: str = SIGNIFICANT,
) -> Row:
    known = (f"Atlas {where}", record.dataset, text, paper)
    judged = measured(known, found, (least, inf), [record], form, ON_A_STAND_IN)
    return judged._replace(topic=Topic.ATLAS)


def perception_rows(record: Record) -> Iterator[Row]:
    for line in record.tables["correlation"].itertuples():
        if line.method in RIVALS:
            text = (
                f"Dense SIFT follows perceived similarity better than {TITLES[line.method]} (lead)"
            )
            yield row(
                record, "Fig. 7", text, (-line.gap, -line.gap_high, -line.gap_low), form="+.3f"
            )
        elif line.method.endswith("learned"):
            text = f"Learning improves the {TITLES[line.against]} distance (gain in correlation)"
            yield row(record, "Sec. 5", text, (line.gap, line.gap_low, line.gap_high), form="+.3f")
    facts = record.facts["difficulty"]
    found = (facts["correlation"], *correlation_interval(facts["correlation"], facts["images"]))
    text = f"Estimated difficulty follows readers' errors (r; permutation p = {facts['p']:.3f})"
    yield row(record, "Fig. 8", text, found, form=".2f")
    worst = record.tables["concepts"].sort_values("low").iloc[0]
    text = (
        f"Every concept's ROC is above the diagonal (AUC of the least certain, {worst['concept']})"
    )
    yield row(record, "Fig. 9", text, tuple(worst[["auc", "low", "high"]]), 50, ".1f", "8 of 8")


def atlas_rows(records: Sequence[Record]) -> list[Row]:
    rows = []
    for record in of_kind(records, "retrieval"):
        for line in record.tables["accuracy"].query("method in @RIVALS").itertuples():
            text = (
                f"{ATLAS_METHODS[DENSE_SIFT]} classifies better than {ATLAS_METHODS[line.method]} "
                f"(lead)"
            )
            rows.append(row(record, "Fig. 5", text, (-line.gap, -line.gap_high, -line.gap_low)))
    for record in of_kind(records, "invariance"):
        found, images = map(
            int, record.tables["changes"].sort_values("found").iloc[0][["found", "images"]]
        )
        share = tuple(100 * x for x in (found / images, *exact_interval(found, images)))
        text = (
            "Signatures hold under shifts, turns and brightness (% that find their original, "
            "worst change)"
        )
        rows.append(row(record, "Sec. 2", text, share, 90, ".0f", "by design"))
    rows += [each for record in of_kind(records, "perception") for each in perception_rows(record)]
    return rows + UNTESTABLE
