"""The ledger: each claim of the paper, our figure, and a verdict by one rule."""

from collections.abc import Sequence
from math import inf, nan
from typing import NamedTuple

import pandas as pd

from tide.metrics.intervals import mean_interval
from tide.names import KID, KVASIR, PHANTOM
from tide.profiles import PAPER, SMOKE
from tide.records import Record, of_kind
from tide.report.claims import (
    NEEDS_KID,
    NOT_RUN_IN_FULL,
    UNTESTABLE,
    Claim,
    Evidence,
    NotComputedError,
    claims_on,
    table_claims,
)
from tide.report.exhibit import Exhibit, Table, by_run, origins, stamp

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


class Row(NamedTuple):
    where: str
    dataset: str
    claim: str
    paper: str
    ours: str
    verdict: str = CANNOT_TEST
    needs: str = ""
    value: float = nan
    low: float = nan
    high: float = nan
    profile: str = ""
    origin: str = ""


def needed(claim: Claim) -> str:
    least, most = claim.bounds
    if most == inf:
        return f"over {least:g}"
    return f"under {most:g}" if least == -inf else f"{least:g} to {most:g}"


def judged(claim: Claim, dataset: str, profile: str, records: Sequence[Record]) -> Row:
    known, evidence = (claim.where, dataset, claim.text, claim.papers_value), Evidence(records)
    try:
        replicates = claim.measure(evidence)
    except NotComputedError as missing:
        return Row(*known, f"not computed for {missing}", INCONCLUSIVE, profile=profile)
    value, (low, high) = replicates.mean(), mean_interval(replicates)
    ours = f"{value:{claim.form}} ({low:{claim.form}} to {high:{claim.form}})"
    decided = verdict((low, high), claim.bounds, profile == PAPER.name)
    return Row(
        *known, ours, decided, needed(claim), value, low, high, profile, origins(evidence.used)
    )


def ledger_rows(records: Sequence[Record]) -> pd.DataFrame:
    real = [r for r in records if r.dataset != PHANTOM and r.profile != SMOKE.name]
    runs = {run: group for run, group in by_run(real).items() if of_kind(group, "auc")}
    rows = [judged(claim, *run, runs[run]) for run in sorted(runs) for claim in claims_on(run[0])]
    for dataset, reason in ((KVASIR, "this run gives no verdict"), (KID, NEEDS_KID)):
        if dataset not in {name for name, _ in runs}:
            unrun = claims_on(dataset) if dataset == KVASIR and not runs else table_claims(dataset)
            rows += [Row(c.where, dataset, c.text, c.papers_value, reason) for c in unrun]
    rows += [Row(*claim) for claim in UNTESTABLE]
    if not any(profile == PAPER.name for _, profile in runs):
        rows.append(Row(*NOT_RUN_IN_FULL))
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
    runs = data[["dataset", "profile"]].itertuples(index=False)
    titled = data.assign(dataset=[f"{name}, {profile}".strip(", ") for name, profile in runs])
    shown = titled[list(headings)].rename(columns=headings)
    return [Table("ledger", "The ledger of claims", RULE, stamp(found), data, shown)]
