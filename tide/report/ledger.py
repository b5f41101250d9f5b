"""The ledger: each claim of the papers, our figure, and a verdict by one rule."""

from collections.abc import Sequence
from math import inf, isnan

import pandas as pd

from tide import paper
from tide.metrics.intervals import mean_interval
from tide.metrics.verdicts import AUC_MARGIN, CAN_REPLACE, COPY_MARGIN, DIVERSITY_MARGIN, NO_VERDICT
from tide.names import KID, KVASIR, PHANTOM
from tide.profiles import FOLD_GENERATORS, PAPER, REAL, SMOKE, TIDE, TITLES
from tide.records import Record, of_kind
from tide.report import diversity
from tide.report.atlas_claims import atlas_rows
from tide.report.claims import (
    NOT_RUN_IN_FULL,
    ON_KID,
    UNTESTABLE,
    Claim,
    Evidence,
    NotComputedError,
    Sides,
    claims_on,
)
from tide.report.exhibit import Exhibit, Table, by_run, stamp
from tide.report.ledger_row import NOT_COMPUTED, Row, Topic, measured
from tide.report.needs import needs
from tide.report.seeds import LEAST_SEEDS, lead
from tide.report.unseen import network_title, unseen_rows

JUDGED = ("auc", *diversity.KINDS, "unseen", "fidelity", "retrieval", "invariance", "perception")
RULE = (
    "A claim is supported if our whole 95% interval lies in the range that it needs, contradicted "
    "if wholly outside, and otherwise inconclusive. A lead is no difference that matters if its "
    f"interval lies within {AUC_MARGIN:g} points of AUC, or {DIVERSITY_MARGIN:g} of relative "
    "diversity, either way. A verdict reaches only as far as its scale: compact networks and "
    "stand-in data can neither confirm nor refute a paper. Each interval allows only for the "
    "chance that its row names. A repeat draws new samples, folds and classifier seeds, and a "
    "generator seed trains the generator again. The phantom and the smoke profile give no verdict."
)
HEADINGS = {
    "where": "Where",
    "dataset": "Data",
    "claim": "Claim",
    "paper": "Paper",
    "ours": "Ours (95% interval)",
    "covers": "It covers",
    "needs": "Needs",
    "verdict": "Verdict",
    "scale": "Scale",
    "origin": "Origin",
}


def judged(claim: Claim, dataset: str, profile: str, records: Sequence[Record]) -> Row:
    known, evidence = (claim.where, dataset, claim.text, claim.papers_value), Evidence(records)
    try:
        sides = claim.measure(evidence)
    except NotComputedError as missing:
        row = Row(*known, f"lacks {missing}", NOT_COMPUTED, profile=profile)
    else:
        row = compared(claim, known, sides, evidence.used)
    return row._replace(topic=claim.topic, subject=claim.subject, is_papers=dataset in paper.AUC)


def compared(
    claim: Claim, known: tuple[str, str, str, str], sides: Sides, used: Sequence[Record]
) -> Row:
    count = min(map(len, sides))
    if claim.topic == Topic.MAIN:
        seeds = len(used[0].seeds)
        found = lead(*sides)
        covers = f"{len(sides[0])} repeats, from {seeds} generator seed{'s' * (seeds > 1)}"
    else:
        found, covers = lead(*sides, LEAST_SEEDS), f"{count} generator seeds"
    row = measured(known, found, claim.bounds, used, covers, claim.form, claim.margin_of_a_lead)
    if isnan(row.low):
        ours = f"{row.value:{claim.form}}; from {count} of the {LEAST_SEEDS} seeds that it needs"
        return row._replace(ours=ours, verdict=NO_VERDICT, covers="")
    return row


def on_table_one(dataset: str, profile: str, records: Sequence[Record]) -> list[Row]:
    """Where this run has tested the main claim again, the reference run's row follows its own."""
    main, *others = (judged(claim, dataset, profile, records) for claim in claims_on(dataset))
    again = judged(claims_on(dataset)[0], dataset, profile, [r.reference or r for r in records])
    repeated = [again._replace(topic=Topic.OTHER)] if again.ours != main.ours else []
    return [
        row for row in (main, *repeated, *others) if row.is_papers or row.verdict != NOT_COMPUTED
    ]


def on_unseen_patients(records: Sequence[Record]) -> list[Row]:
    """Two questions that the paper's own protocol cannot answer, for TIDE and for Swell."""
    rows = []
    for record in of_kind(records, "unseen"):
        table = unseen_rows(record)
        for line in table[table["method"].isin([TITLES[m] for m in FOLD_GENERATORS])].itertuples():
            text = f"{line.method} can replace real frames for unseen patients ({line.judge} lead)"
            known, found = ("", record.dataset, text, ""), (line.gap, line.gap_low, line.gap_high)
            row = measured(known, found, CAN_REPLACE, [record], "test patients")
            if line.verdict == NO_VERDICT:
                ours = f"{row.ours}; the judge is not shown to beat mean colour"
                row = row._replace(ours=ours, verdict=NO_VERDICT)
            topic = Topic.UNSEEN if line.method == TITLES[TIDE] else Topic.OTHER
            rows.append(row._replace(topic=topic, subject=line.judge, is_papers=False))
    for record in of_kind(records, "fidelity"):
        rates = 100 * record.tables["folds"].pivot(
            index="fold", columns="source", values="copy_rate"
        )
        for method in FOLD_GENERATORS if len(rates) > 1 else ():  # one fold gives no interval
            excess = rates[method] - rates[REAL]
            name = network_title(method, record.profile)
            text = f"{name}'s sets can be shared unfiltered (excess of copies, points)"
            known = ("Sec. V", record.dataset, text, "an argument")
            found = (excess.mean(), *mean_interval(excess))
            row = measured(known, found, (-inf, COPY_MARGIN), [record], f"{len(rates)} folds")
            topic = Topic.COPIES if method == TIDE else Topic.OTHER
            is_papers = method == TIDE and record.dataset in paper.AUC
            rows.append(row._replace(topic=topic, subject=name, is_papers=is_papers))
    return rows


def judge_all(records: Sequence[Record]) -> list[Row]:
    real = [r for r in records if r.dataset != PHANTOM and r.profile != SMOKE.name]
    runs = {run: group for run, group in by_run(real).items() if of_kind(group, "auc")}
    rows = [row for run in sorted(runs) for row in on_table_one(*run, runs[run])]
    if not any(dataset == KVASIR for dataset, _ in runs):
        reason = "this run gives no verdict"
        rows += [Row(c.where, KVASIR, c.text, c.papers_value, reason) for c in claims_on(KVASIR)]
    rows += on_unseen_patients(real)
    if not any(dataset == KID for dataset, _ in runs):
        rows.append(Row(*ON_KID))
    rows += [Row(*claim) for claim in UNTESTABLE]
    if not any(profile == PAPER.name for _, profile in runs):
        rows.append(Row(*NOT_RUN_IN_FULL))
    return rows + atlas_rows(real)


def ledger_rows(records: Sequence[Record]) -> pd.DataFrame:
    return pd.DataFrame(judge_all(records)).drop(columns=["topic", "subject"])


@needs(*JUDGED)
def ledger(records: list[Record]) -> list[Exhibit]:
    data = ", ".join(sorted({record.dataset for record in records}))
    rows, stamped = ledger_rows(records), stamp(of_kind(records, "auc") or records, data)
    theirs, ours = (rows[rows["is_papers"] == x].drop(columns="is_papers") for x in (True, False))
    shown = theirs[list(HEADINGS)].rename(columns=HEADINGS)
    tables: list[Exhibit] = [Table("ledger", "The papers' claims", RULE, stamped, theirs, shown)]
    if len(ours):
        shown = ours[list(HEADINGS)].drop(columns=["where", "paper"]).rename(columns=HEADINGS)
        caption = (
            "The papers' claims on other data, and questions that they do not ask. The rule is "
            "that of the papers' claims."
        )
        tables.append(
            Table("ledger_own", "This project's questions", caption, stamped, ours, shown)
        )
    return tables
