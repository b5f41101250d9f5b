"""The report of `tide reproduce`: a first screen that answers, then a section a question."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tide.atomic import write_atomically
from tide.names import KVASIR, PHANTOM
from tide.profiles import PROFILES, TITLES
from tide.records import Record, of_kind
from tide.report.comparison import against_reference
from tide.report.exhibit import Exhibit, Plot
from tide.report.findings import Findings
from tide.report.page import write_exhibits
from tide.report.questions import QUESTIONS, Answer, Question
from tide.report.sources import sources
from tide.report.strip import strip
from tide.report.terms import Glossary
from tide.templates import render

REPEATED = Question("This run", "Does this run agree with the reference run?", 0, {})


class Part(NamedTuple):
    heading: str
    folder: Path
    answers: list[Answer]

    @property
    def exhibits(self) -> list[Exhibit]:
        return [exhibit for answer in self.answers for exhibit, _ in answer.exhibits]


def headline(dataset: str, profile: str, computed: Sequence[Record], fell_back: bool) -> str:
    if dataset == PHANTOM:
        cause = f"{KVASIR} is not available, so " if fell_back else ""
        return (
            f"Nothing was recomputed on real frames: {cause}the smoke profile ran on the phantom."
        )
    rows = "; ".join(TITLES[record.method] for record in of_kind(computed, "auc")) or "none"
    return f"{dataset}, {profile} profile. Rows of Table I computed here: {rows}."


def changed_settings(computed: Sequence[Record]) -> list[str]:
    changes = "; ".join(dict.fromkeys(record.changes for record in computed if record.changes))
    notice = (
        f"You changed settings ({changes}). Results and verdicts marked 'yours' describe your "
        "settings, not the paper's; the others do not reflect the change."
    )
    return [notice] if changes else []


def answers(records: Sequence[Record]) -> list[Answer]:
    return [question.answer(records) for question in QUESTIONS]


def write_reproduction(
    out: Path,
    dataset: str,
    profile: str,
    computed: Sequence[Record],
    reference: Sequence[Record],
    notices: Sequence[str],
    recorded: Sequence[Record] = (),
) -> str:
    """Write `report.html` and `figures/` under `out`, and return the run's headline.

    `reference` fills the gaps in `computed`. `recorded` is for a run that fell back to the phantom:
    it is drawn apart, under `recorded/`, and the first screen then speaks of it.
    """
    done = {record.identity for record in computed}
    taken = [record for record in reference if record.identity not in done]
    records = [*computed, *taken]
    parts = [
        Part("On the phantom" if dataset == PHANTOM else "", out / "figures", answers(records))
    ]
    for table in against_reference(computed, reference):
        parts[0].answers.append(Answer(REPEATED, [(table, "")], []))
    subject = (records, dataset, profile)
    if recorded:
        heading = "Recorded results on real frames, redrawn"
        parts.append(Part(heading, out / "recorded", answers(recorded)))
        first = min(recorded, key=lambda record: (record.dataset != KVASIR, record.profile))
        subject = ([r for r in recorded if r.profile == first.profile], *first.identity[:2])
    for part in parts:
        write_exhibits(part.exhibits, part.folder)
    summary, findings = headline(dataset, profile, computed, bool(recorded)), Findings(*subject)
    page = render(
        "tide.report",
        "reproduction.html",
        headline=summary,
        on_phantom=dataset == PHANTOM,
        fell_back=bool(recorded),
        notes=[*notices, *changed_settings(computed)],
        private=any(isinstance(x, Plot) and x.shows_patients for x in parts[0].exhibits),
        findings=findings,
        scale=PROFILES[findings.profile].scale,
        sources=sources(dataset, computed, taken),
        strip=strip(subject[0], findings.dataset),
        parts=parts,
        glossary=Glossary(),
    )
    write_atomically(out / "report.html", page)
    return summary
