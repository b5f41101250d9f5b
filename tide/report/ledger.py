"""The ledger: each claim of the papers, our figure, and a verdict by one rule."""

from collections.abc import Sequence
from math import inf

import pandas as pd

from tide.metrics.intervals import mean_interval
from tide.names import KID, KVASIR, PHANTOM
from tide.profiles import FOLD_GENERATORS, PAPER, REAL, SMOKE, TIDE, TITLES
from tide.records import Record, of_kind
from tide.report import diversity
from tide.report.atlas_claims import atlas_rows
from tide.report.claims import (
    COPY_MARGIN,
    NEEDS_KID,
    NOT_RUN_IN_FULL,
    UNTESTABLE,
    Claim,
    Evidence,
    NotComputedError,
    claims_on,
    table_claims,
)
from tide.report.exhibit import Table, by_run, stamp
from tide.report.needs import needs
from tide.report.unseen import NO_VERDICT, unseen_rows
from tide.report.verdicts import INCONCLUSIVE, Row, Topic, measured
from tide.usefulness import AUC_MARGIN

JUDGED = ("auc", *diversity.KINDS, "unseen", "fidelity", "retrieval", "invariance", "perception")
RULE = (
    "A claim is supported if our whole 95% interval lies in the range that it needs, contradicted "
    "if wholly outside, and otherwise inconclusive. Only networks of the published size earn "
    "'holds' or 'does not hold'. Under the papers' protocol, intervals cover sampling and "
    "classifier seeds; on unseen patients, they cover patients or folds. The phantom and the "
    "smoke profile give no verdict."
)


def judged(claim: Claim, dataset: str, profile: str, records: Sequence[Record]) -> Row:
    known, evidence = (claim.where, dataset, claim.text, claim.papers_value), Evidence(records)
    try:
        replicates = claim.measure(evidence)
    except NotComputedError as missing:
        return Row(*known, f"not computed for {missing}", INCONCLUSIVE, profile=profile)
    found = (replicates.mean(), *mean_interval(replicates))
    row = measured(known, found, claim.bounds, evidence.used, claim.form)
    return row._replace(topic=claim.topic, subject=claim.subject)


def beyond_the_paper(records: Sequence[Record]) -> list[Row]:
    """The two claims that the paper's own protocol cannot test, for TIDE and for Swell."""
    rows = []
    for record in of_kind(records, "unseen"):
        table = unseen_rows(record)
        for line in table[table["method"].isin([TITLES[m] for m in FOLD_GENERATORS])].itertuples():
            text = f"{line.method} can replace real frames for unseen patients ({line.judge} lead)"
            known = ("Abstract", record.dataset, text, "not tested")
            row = measured(
                known, (line.gap, line.gap_low, line.gap_high), (-AUC_MARGIN, inf), [record]
            )
            if line.verdict == NO_VERDICT:
                row = row._replace(
                    ours=f"{row.ours}; the judge gives no verdict", verdict=INCONCLUSIVE
                )
            topic = Topic.UNSEEN if line.method == TITLES[TIDE] else Topic.OTHER
            rows.append(row._replace(topic=topic, subject=line.judge))
    for record in of_kind(records, "fidelity"):
        rates = 100 * record.tables["folds"].pivot(
            index="fold", columns="source", values="copy_rate"
        )
        for method in FOLD_GENERATORS:
            excess = rates[method] - rates[REAL]
            text = f"{TITLES[method]}'s sets can be shared unfiltered (excess of copies, points)"
            known = ("Sec. V", record.dataset, text, "an argument")
            found = (excess.mean(), *mean_interval(excess))
            row = measured(known, found, (-inf, COPY_MARGIN), [record])
            rows.append(row._replace(topic=Topic.COPIES if method == TIDE else Topic.OTHER))
    return rows


def judge_all(records: Sequence[Record]) -> list[Row]:
    real = [r for r in records if r.dataset != PHANTOM and r.profile != SMOKE.name]
    runs = {run: group for run, group in by_run(real).items() if of_kind(group, "auc")}
    tried = [judged(claim, *run, runs[run]) for run in sorted(runs) for claim in claims_on(run[0])]
    rows = [*tried[:1], *beyond_the_paper(real), *tried[1:]]  # the main claim leads
    for dataset, reason in ((KVASIR, "this run gives no verdict"), (KID, NEEDS_KID)):
        if dataset not in {name for name, _ in runs}:
            unrun = claims_on(dataset) if dataset == KVASIR and not runs else table_claims(dataset)
            rows += [Row(c.where, dataset, c.text, c.papers_value, reason) for c in unrun]
    rows += [Row(*claim) for claim in UNTESTABLE]
    if not any(profile == PAPER.name for _, profile in runs):
        rows.append(Row(*NOT_RUN_IN_FULL))
    return rows + atlas_rows(real)


def ledger_rows(records: Sequence[Record]) -> pd.DataFrame:
    return pd.DataFrame(judge_all(records)).drop(columns=["topic", "subject"])


@needs(*JUDGED)
def ledger(records: list[Record]) -> Table:
    data = ledger_rows(records)
    headings = {
        "where": "Where",
        "dataset": "Data",
        "claim": "Claim",
        "paper": "Paper",
        "ours": "Ours (95% interval)",
        "needs": "Needs",
        "verdict": "Verdict",
        "origin": "Origin",
    }
    runs = data[["dataset", "profile"]].itertuples(index=False)
    titled = data.assign(dataset=[f"{name}, {profile}".strip(", ") for name, profile in runs])
    shown = titled[list(headings)].rename(columns=headings)
    stamped = stamp(of_kind(records, "auc") or records)
    return Table("ledger", "The ledger of claims", RULE, stamped, data, shown)
