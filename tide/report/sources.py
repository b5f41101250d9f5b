"""What a run computed, and what it took from the reference run, in words."""

from collections.abc import Sequence

from tide.profiles import TITLES
from tide.records import Record, of_kind
from tide.report.style import listed

# Kinds of record that are left out are pictures, which go with one of these.
EXPERIMENTS = {
    "frames": "the count of frames",
    "mining": "the choice of frames",
    "architecture": "the architecture",
    "training": "training",
    "auc": "Table I",
    "epochs": "the published-size classifier",
    "pixel-diversity": "diversity",
    "feature-diversity": "diversity",
    "turing": "the Turing tables",
    "unseen": "unseen patients",
    "controls": "the test on lesions",
    "planted": "the search for copies",
    "retrieval": "atlas retrieval",
    "tracking": "atlas videos",
    "perception": "atlas perception",
}
BY_DATA = ("planted", "retrieval")  # one method each, on several data sets
Work = dict[str, list[str]]  # each experiment's methods, or its data sets


def work_in(records: Sequence[Record]) -> Work:
    work: Work = {}
    for kind, name in EXPERIMENTS.items():
        if found := of_kind(records, kind):
            parts = (r.dataset if kind in BY_DATA else TITLES[r.method] for r in found)
            work[name] = list(dict.fromkeys(parts))
    return work


def sources(dataset: str, computed: Sequence[Record], taken: Sequence[Record]) -> tuple[str, str]:
    """Both as lists in prose. An experiment that is in both names the parts computed here."""
    other_frames = {r.dataset for r in taken if r.kind == "auc"} - {dataset}
    here, there = work_in(computed), work_in([r for r in taken if r.dataset not in other_frames])
    ours = [f"{name} ({'; '.join(here[name])})" if name in there else name for name in here]
    theirs = [f"the rest of {name}" if name in here else name for name in there]
    theirs += [f"everything on {name}" for name in sorted(other_frames)]
    return listed(ours) or "nothing", listed(theirs) or "nothing"
