"""The ledger: each claim of the paper, our figure, and a verdict by one rule."""

from collections.abc import Sequence
from math import inf, nan

import pandas as pd

from tide import paper
from tide.metrics.intervals import mean_interval
from tide.names import KID, PHANTOM
from tide.profiles import PAPER
from tide.records import Record, of_kind
from tide.report.claims import NEEDS_KID, UNTESTABLE, Claim, Evidence, claims_on
from tide.report.exhibit import Exhibit, Table, by_run, origin, stamp

INCONCLUSIVE, CANNOT_TEST = "inconclusive", "cannot be tested here"
RULE = (
    "A claim is supported if our whole 95% interval lies in the range that it needs, contradicted "
    "if wholly outside, and otherwise inconclusive. Only networks of the published size earn "
    "'holds' or 'does not hold'. Intervals cover sampling and classifier seeds, not retraining a "
    "generator or new patients. The phantom and the smoke profile give no verdict."
)


def verdict(
    interval: tuple[float, float], bounds: tuple[float, float], published_size: bool
) -> str:
    (low, high), (least, most) = interval, bounds
    if least < low and high < most:
        return "holds" if published_size else "consistent at reduced scale"
    if high < least or most < low:
        return "does not hold" if published_size else "not consistent at reduced scale"
    return INCONCLUSIVE


def needed(claim: Claim) -> str:
    least, most = claim.bounds
    return (
        f"over {least:g}"
        if most == inf
        else f"under {most:g}"
        if least == -inf
        else f"{least:g} to {most:g}"
    )


def row(where: str, dataset: str, claim: str, papers: str, **ours: object) -> dict[str, object]:
    blank = {
        "profile": "",
        "needs": "",
        "value": nan,
        "low": nan,
        "high": nan,
        "ours": "",
        "origin": "",
    }
    return {
        "where": where,
        "dataset": dataset,
        "claim": claim,
        "paper": papers,
        "verdict": CANNOT_TEST,
        **blank,
        **ours,
    }


def judged(
    claim: Claim, dataset: str, profile: str, records: Sequence[Record]
) -> dict[str, object]:
    known, evidence = (claim.where, dataset, claim.text, claim.papers_value), Evidence(records)
    try:
        replicates = claim.measure(evidence)
    except KeyError:
        return row(
            *known,
            profile=profile,
            ours="not computed; RETRAIN= adds a generator",
            verdict=INCONCLUSIVE,
        )
    value, (low, high) = replicates.mean(), mean_interval(replicates)
    return row(
        *known,
        profile=profile,
        needs=needed(claim),
        value=value,
        low=low,
        high=high,
        ours=f"{value:{claim.form}} ({low:{claim.form}} to {high:{claim.form}})",
        origin=" and ".join(sorted({origin(record) for record in evidence.used})),
        verdict=verdict((low, high), claim.bounds, profile == PAPER.name),
    )


def ledger_rows(records: Sequence[Record]) -> pd.DataFrame:
    real = [record for record in records if record.dataset != PHANTOM and record.profile != "smoke"]
    runs = {run: group for run, group in by_run(real).items() if of_kind(group, "auc")}
    rows = [judged(claim, *run, runs[run]) for run in sorted(runs) for claim in claims_on(run[0])]
    for dataset in sorted(set(paper.AUC) - {name for name, _ in runs}, reverse=True):
        reason = NEEDS_KID if dataset == KID else "this run gives no verdict on these frames"
        valued = [
            claim
            for claim in claims_on(dataset)
            if dataset != KID or claim.papers_value[-1].isdigit()
        ]
        rows += [row(c.where, dataset, c.text, c.papers_value, ours=reason) for c in valued]
    rows += [row(*claim, ours=reason) for *claim, reason in UNTESTABLE]
    if not any(profile == PAPER.name for _, profile in runs):
        reason = "the paper profile has not been run in full; it needs a GPU"
        rows.append(
            row(
                "Sec. IV-A",
                "",
                "The results hold at the published size",
                "5,000 epochs",
                ours=reason,
            )
        )
    return pd.DataFrame(rows)


def ledger(records: Sequence[Record]) -> list[Exhibit]:
    if not (found := of_kind(records, "auc")):
        return []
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
    shown = data[list(headings)].rename(columns=headings)
    return [Table("ledger", "The ledger of claims", RULE, stamp(found), data, shown)]
