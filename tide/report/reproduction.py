"""The report of `tide reproduce`."""

from collections.abc import Sequence
from pathlib import Path

from tide.names import PHANTOM
from tide.profiles import TITLES
from tide.records import Record, of_kind
from tide.report.comparison import against_reference
from tide.report.page import Section, draw_all, write_report


def headline(dataset: str, profile: str, computed: Sequence[Record], fell_back: bool) -> str:
    if dataset == PHANTOM:
        cause = "Kvasir-Capsule is not available, so " if fell_back else ""
        return (
            f"Nothing was recomputed on real frames: {cause}the smoke profile ran on the phantom."
        )
    rows = "; ".join(TITLES[record.method] for record in of_kind(computed, "auc")) or "none"
    return f"{dataset}, {profile} profile. Rows of Table I computed here: {rows}."


def write_reproduction(
    out: Path,
    dataset: str,
    profile: str,
    computed: Sequence[Record],
    reference: Sequence[Record],
    notices: Sequence[str],
    recorded: Sequence[Record] = (),
) -> str:
    """Write `report.html` and `figures/` under `out`, and return the run's headline."""
    records = list({record.identity: record for record in (*reference, *computed)}.values())
    exhibits = draw_all(records) + against_reference(computed, reference)
    sections = [Section("Results", out / "figures", exhibits)]
    if recorded:
        heading = "Recorded results on real frames, redrawn"
        sections.append(Section(heading, out / "recorded", draw_all(recorded)))
    summary = headline(dataset, profile, computed, bool(recorded))
    write_report(out / "report.html", summary, notices, sections)
    return summary
