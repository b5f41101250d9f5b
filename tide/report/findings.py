"""What reproduced and what did not, in sentences made from the ledger's verdicts."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from tide import paper
from tide.names import KID, PHANTOM
from tide.profiles import REAL, SMOKE, TIDE
from tide.records import Record, of_kind
from tide.report.auc import repeats
from tide.report.ledger import judge_all
from tide.report.style import listed
from tide.report.verdicts import (
    CANNOT_TEST,
    CONTRADICTED,
    INCONCLUSIVE,
    NOT_COMPUTED,
    SUPPORTED,
    Row,
    Topic,
)
from tide.usefulness import AUC_MARGIN

DECIDED = (SUPPORTED, CONTRADICTED, INCONCLUSIVE)


class Finding(NamedTuple):
    text: str
    outcome: str = "no verdict"
    origin: str = ""


def tally(rows: Iterable[Row]) -> dict[str, int]:
    counts = Counter(row.outcome for row in rows)
    return {name: counts[name] for name in (*DECIDED, NOT_COMPUTED, CANNOT_TEST) if counts[name]}


def overall(rows: Sequence[Row]) -> str:
    first, *others = tally(rows)
    if not others:
        return first
    return "mixed" if CONTRADICTED in others else f"partly {first}"


def counted(rows: Sequence[Row]) -> str:
    return listed(f"{n} {'is' if n == 1 else 'are'} {name}" for name, n in tally(rows).items())


def clauses(rows: Sequence[Row], verbs: tuple[str, str, str], name: Callable[[Row], str]) -> str:
    """One clause for each outcome that occurs, with the verb for it and the rows that have it."""
    groups = ([name(row) for row in rows if row.outcome == outcome] for outcome in DECIDED)
    found = [f"{verb} {listed(names)}" for verb, names in zip(verbs, groups, strict=True) if names]
    return ", and ".join(found)


def main_claim(rows: Sequence[Row]) -> str:
    (row,) = rows
    meaning = {
        SUPPORTED: "lies above",
        CONTRADICTED: "lies below",
        INCONCLUSIVE: "reaches both sides of",
    }
    return (
        f"Training on TIDE's images changes the AUC by {row.value:+.1f} points. The 95% interval, "
        f"{row.low:+.1f} to {row.high:+.1f}, {meaning[row.outcome]} {-AUC_MARGIN:g}, the largest "
        "loss that we count as none."
    )


def values(rows: Sequence[Row]) -> str:
    return f"Of {len(rows)} AUCs that the paper prints for this data, {counted(rows)}."


def rivals(rows: Sequence[Row]) -> str:
    verbs = ("beats", "loses to", "is not clearly better or worse than")
    found = clauses(rows, verbs, lambda row: row.subject)
    return f"The paper has TIDE beating every other generator; here it {found}."


def diversity(rows: Sequence[Row]) -> str:
    return f"Of {len(rows)} statements in the paper on whose images vary most, {counted(rows)}."


def unseen(rows: Sequence[Row]) -> str:
    verbs = ("can replace real ones", "fall short of real ones", "give no clear answer")
    found = clauses(rows, verbs, lambda row: f"with {row.subject} ({row.value:+.1f} AUC points)")
    return f"On patients held out of training, TIDE's images {found}."


def copies(rows: Sequence[Row]) -> str:
    (row,) = rows
    meaning = {
        SUPPORTED: "which supports sharing them unfiltered",
        CONTRADICTED: "so they should not be shared unfiltered",
        INCONCLUSIVE: "which leaves open whether they can be shared unfiltered",
    }
    return (
        f"TIDE's images are flagged as copies of a training frame {abs(row.value):.1f} percentage "
        f"points {'less' if row.value < 0 else 'more'} often than new patients' frames are, "
        f"{meaning[row.outcome]}."
    )


def atlas(rows: Sequence[Row]) -> str:
    return (
        f"Of {len(rows)} tests of the Smart Atlas's claims, on other data than its private "
        f"videos, {counted(rows)}."
    )


FIVE = (Topic.RIVALS, Topic.DIVERSITY, Topic.UNSEEN, Topic.COPIES, Topic.ATLAS)
# Each topic's sentence, and its question for when the run cannot answer it.
SENTENCES = {
    Topic.MAIN: (main_claim, "Whether TIDE's images can replace real ones"),
    Topic.VALUES: (values, "Whether our AUCs match the paper's"),
    Topic.RIVALS: (rivals, "Whether TIDE beats the other generators"),
    Topic.DIVERSITY: (diversity, "Whose images vary most"),
    Topic.UNSEEN: (unseen, "Whether the claim holds for patients held out of training"),
    Topic.COPIES: (copies, "Whether TIDE copies its training frames"),
    Topic.ATLAS: (atlas, "Whether the Smart Atlas's claims hold"),
}


class Findings:
    """The verdicts on one data set. The atlas has data of its own, and the tally counts all."""

    def __init__(self, records: Sequence[Record], dataset: str, profile: str) -> None:
        self.dataset, self.profile, self.rows = dataset, profile, judge_all(records)
        self.aucs = {r.method: r for r in of_kind(records, "auc") if r.dataset == dataset}
        self.papers_data = dataset if dataset in paper.AUC else KID

    def on(self, topic: Topic) -> list[Row]:
        rows = [row for row in self.rows if row.topic == topic and row.outcome in DECIDED]
        return [row for row in rows if topic == Topic.ATLAS or row.dataset == self.dataset]

    def finding(self, topic: Topic) -> Finding:
        sentence, question = SENTENCES[topic]
        if self.dataset == PHANTOM:
            return Finding(f"{question} cannot be judged on the phantom.")
        if self.profile == SMOKE.name:
            return Finding(f"{question} cannot be judged with the smoke profile's tiny networks.")
        if not (rows := self.on(topic)):
            return Finding(f"{question} was not computed in this run.")
        origins = {origin for row in rows for origin in row.origin.split(" and ")}
        return Finding(sentence(rows), overall(rows), " and ".join(sorted(origins)))

    def main(self) -> list[Finding]:
        """The main claim and, where the paper printed AUCs for this data, whether ours match."""
        topics = [Topic.MAIN, Topic.VALUES] if self.on(Topic.VALUES) else [Topic.MAIN]
        return [self.finding(topic) for topic in topics]

    def others(self) -> list[Finding]:
        return [self.finding(topic) for topic in FIVE]

    def main_numbers(self) -> dict[str, tuple[str, str]]:
        """For real and for TIDE's images: the paper's AUC, and ours."""
        return {
            title: (
                f"{paper.AUC[self.papers_data][method][0]:.1f}",
                f"{repeats(self.aucs[method]).mean():.1f}" if method in self.aucs else NOT_COMPUTED,
            )
            for method, title in ((REAL, "Real frames"), (TIDE, "TIDE's images"))
        }

    def tally(self) -> dict[str, int]:
        """Empty unless something was judged."""
        counts = tally(self.rows)
        return counts if counts.keys() & DECIDED else {}
