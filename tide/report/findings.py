"""What reproduced and what did not, in sentences made from the ledger's verdicts."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from tide import paper
from tide.metrics.verdicts import (
    AUC_MARGIN,
    CONTRADICTED,
    INCONCLUSIVE,
    NO_DIFFERENCE,
    NO_VERDICT,
    SUPPORTED,
)
from tide.names import KID, PHANTOM
from tide.profiles import REAL, SMOKE, TIDE
from tide.records import Record, of_kind
from tide.report.ledger import judge_all
from tide.report.ledger_row import CANNOT_TEST, NOT_COMPUTED, Row, Topic
from tide.report.seeds import repeats
from tide.report.style import listed

DECIDED = (SUPPORTED, CONTRADICTED, NO_DIFFERENCE, INCONCLUSIVE, NO_VERDICT)
PHRASES = {
    NO_DIFFERENCE: "turned out to be no difference that matters",
    NO_VERDICT: "got no verdict",
}


class Finding(NamedTuple):
    text: str
    outcome: str = NO_VERDICT
    origin: str = ""


def tally(rows: Iterable[Row]) -> dict[str, int]:
    counts = Counter(row.verdict for row in rows)
    return {name: counts[name] for name in (*DECIDED, NOT_COMPUTED, CANNOT_TEST) if counts[name]}


def overall(rows: Sequence[Row]) -> str:
    first, *others = tally(rows)
    if not others:
        return first
    is_mixed = first == SUPPORTED and {CONTRADICTED, NO_DIFFERENCE} & set(others)
    return "mixed" if is_mixed else f"partly {first}" if first in DECIDED[:2] else INCONCLUSIVE


def counted(rows: Sequence[Row]) -> str:
    return listed(
        f"{count} " + PHRASES.get(name, f"{'is' if count == 1 else 'are'} {name}")
        for name, count in tally(rows).items()
    )


def clauses(rows: Sequence[Row], verbs: dict[str, str], name: Callable[[Row], str]) -> str:
    """One clause for each verdict that occurs, with the verb for it and the rows that have it."""
    groups = {verb: [name(row) for row in rows if row.verdict == x] for x, verb in verbs.items()}
    return ", and ".join(f"{verb} {listed(names)}" for verb, names in groups.items() if names)


def main_claim(rows: Sequence[Row]) -> str:
    (row,) = rows
    meaning = {
        SUPPORTED: "lies above",
        CONTRADICTED: "lies below",
        INCONCLUSIVE: "reaches both sides of",
    }
    return (
        f"Training on TIDE's images changes the AUC by {row.value:+.1f} points. The 95% interval, "
        f"{row.low:+.1f} to {row.high:+.1f}, {meaning[row.verdict]} {-AUC_MARGIN:g}, the largest "
        "loss that we count as none."
    )


def rivals(rows: Sequence[Row]) -> str:
    verbs = {
        SUPPORTED: "beats",
        CONTRADICTED: "loses to",
        NO_DIFFERENCE: "is level with",
        INCONCLUSIVE: "is not clearly better or worse than",
        NO_VERDICT: "has too few seeds for a verdict against",
    }
    found = clauses(rows, verbs, lambda row: row.subject)
    return f"The paper has TIDE beating every other generator; here it {found}."


def diversity(rows: Sequence[Row]) -> str:
    return f"Of {len(rows)} statements in the paper on whose images vary most, {counted(rows)}."


def unseen(rows: Sequence[Row]) -> str:
    verbs = {
        SUPPORTED: "can replace real ones",
        CONTRADICTED: "fall short of real ones",
        INCONCLUSIVE: "give no clear answer",
        NO_VERDICT: "cannot be judged",
    }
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
        f"{row.subject}'s images are flagged as copies of a training frame {abs(row.value):.1f} "
        f"percentage points {'less' if row.value < 0 else 'more'} often than new patients' "
        f"frames are, {meaning[row.verdict]}."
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
        rows = [row for row in self.rows if row.topic == topic and row.verdict in DECIDED]
        return [
            row
            for row in rows
            if (row.is_papers if topic == Topic.ATLAS else row.dataset == self.dataset)
        ]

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

    def main(self) -> Finding:
        return self.finding(Topic.MAIN)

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
