"""The paper's claims, each as a quantity and the range in which the paper puts it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf

import numpy as np

from tide import paper
from tide.names import KID, KVASIR
from tide.profiles import ABLATIONS, METHODS, REAL, SWELL, TIDE, TITLES
from tide.records import Record
from tide.report.auc import repeats
from tide.report.verdicts import Topic
from tide.usefulness import AUC_MARGIN

COPY_MARGIN = 1.0  # points of flagged images, over the rate of unseen patients' frames
DIVERSITY_MARGIN = 0.1
RIVALS = [method for method in METHODS if method not in (REAL, TIDE, SWELL)]


class NotComputedError(Exception):
    """The run lacks a method that the claim is about."""


class Evidence:
    """One run's replicates, noting which records were asked for."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = {(record.kind, record.method): record for record in records}
        self.used: list[Record] = []

    def take(self, kind: str, method: str) -> Record:
        if (kind, method) not in self.records:
            raise NotComputedError(TITLES[method])
        self.used.append(self.records[kind, method])
        return self.used[-1]

    def auc(self, method: str) -> np.ndarray:
        return repeats(self.take("auc", method))

    def diversity(
        self, kernel: str, method: str, labels: tuple[str, ...] = ("normal", "abnormal")
    ) -> np.ndarray:
        return (
            self.take(f"{kernel}-diversity", method)
            .tables["ratios"][list(labels)]
            .mean(axis=1)
            .to_numpy()
        )


@dataclass(frozen=True)
class Claim:
    where: str
    text: str
    papers_value: str
    measure: Callable[[Evidence], np.ndarray]  # replicates of the quantity
    bounds: tuple[float, float]
    form: str = "+.1f"
    topic: Topic = Topic.OTHER
    subject: str = ""


def auc_gap(first: str, second: str, evidence: Evidence) -> np.ndarray:
    return evidence.auc(first) - evidence.auc(second)


def feature_lead(evidence: Evidence) -> np.ndarray:
    leaders = (evidence.diversity("feature", method) for method in (TIDE, "endovae", "tsgan"))
    others = (evidence.diversity("feature", method) for method in ("cyclegan", "stylegan2"))
    return min(leaders, key=np.mean) - max(others, key=np.mean)


def pixel_spread(evidence: Evidence) -> np.ndarray:
    sets = [(method, label) for method in (*RIVALS, TIDE) for label in ("normal", "abnormal")]
    ratios = [
        evidence.diversity("pixel", m, (label,))
        for m, label in sets
        if (m, label) != ("tsgan", "abnormal")
    ]
    return max(ratios, key=np.mean) - min(ratios, key=np.mean)


def tsgan_pixel_lead(evidence: Evidence) -> np.ndarray:
    ratios = {m: evidence.diversity("pixel", m, ("abnormal",)) for m in (*RIVALS, TIDE)}
    return ratios.pop("tsgan") - max(ratios.values(), key=np.mean)


def tide_feature_lead(evidence: Evidence) -> np.ndarray:
    return evidence.diversity("feature", TIDE, ("normal",)) - evidence.diversity(
        "feature", "endovae", ("normal",)
    )


DIVERSITY_CLAIMS = [
    Claim("Fig. 8", text, "an ordering", measure, bounds, "+.2f", Topic.DIVERSITY)
    for text, measure, bounds in (
        (
            "Features: both VAEs and TS-GAN are more diverse than the other GANs (smallest lead)",
            feature_lead,
            (0, inf),
        ),
        (
            "Features: TIDE is more diverse than EndoVAE on normal images (lead)",
            tide_feature_lead,
            (0, inf),
        ),
        (
            "Pixels: all other sets are about equally diverse (largest gap)",
            pixel_spread,
            (-inf, DIVERSITY_MARGIN),
        ),
        ("Pixels: TS-GAN's abnormal set is the most diverse (lead)", tsgan_pixel_lead, (0, inf)),
    )
]


ABLATION_CLAIMS = [
    Claim(
        "Sec. III",
        f"{part} help (AUC gain)",
        "not tested",
        partial(auc_gap, TIDE, method),
        (0, inf),
    )
    for method, part in zip(ABLATIONS, ("Multiscale branches", "Residual paths"), strict=True)
]


def table_claims(dataset: str) -> list[Claim]:
    """Table I's orderings can be tried on any data; its values only on the paper's two sets."""
    theirs = {method: value for method, (value, _) in paper.AUC.get(dataset, {}).items()}

    def gap(where: str, text: str, other: str, least: float, topic: Topic) -> Claim:
        value = f"{theirs[TIDE] - theirs[other]:+.1f}" if theirs else "not on this data"
        lead = partial(auc_gap, TIDE, other)
        return Claim(where, text, value, lead, (least, inf), topic=topic, subject=TITLES[other])

    def value(method: str, auc: float) -> Claim:
        text, bounds = f"AUC of the {TITLES[method]} row", (auc - AUC_MARGIN, auc + AUC_MARGIN)
        measure = partial(Evidence.auc, method=method)
        return Claim("Table I", text, f"{auc:.1f}", measure, bounds, ".1f", Topic.VALUES)

    return [
        gap(
            "Abstract",
            "TIDE's images can replace real ones (AUC lead)",
            REAL,
            -AUC_MARGIN,
            Topic.MAIN,
        ),
        *(
            gap("Table I", f"TIDE beats {TITLES[rival]} (AUC lead)", rival, 0, Topic.RIVALS)
            for rival in RIVALS
        ),
        *(value(method, auc) for method, auc in theirs.items()),
    ]


def claims_on(dataset: str) -> list[Claim]:
    return [*table_claims(dataset), *ABLATION_CLAIMS, *DIVERSITY_CLAIMS]


NEEDS_KID = "KID needs registration"
NEEDS_READERS = "needs clinicians"
# Where, the data, the claim, the paper's value, and why nothing here can decide it.
UNTESTABLE = [
    (
        "Fig. 4",
        KID,
        "TIDE's images look like real ones",
        "a judgement",
        f"{NEEDS_READERS}; a run on KID draws the figure",
    ),
    (
        "Fig. 5",
        KVASIR,
        "TIDE's images look like real ones",
        "a judgement",
        f"{NEEDS_READERS}; the figure is redrawn",
    ),
    (
        "Figs. 6, 7",
        "",
        "TIDE's images are the clearest and most realistic",
        "a judgement",
        f"{NEEDS_READERS}; the figures are redrawn",
    ),
    (
        "Tables II, III",
        KID,
        "Endoscopists cannot tell TIDE's images from real ones",
        "50.0% right",
        f"{NEEDS_READERS}; the tables are recomputed from the paper's counts",
    ),
    (
        "Figs. 1, 2",
        "",
        "The architecture is new",
        "a description",
        "not a measurement; the figures are drawn from the models",
    ),
    (
        "Sec. IV-A",
        KVASIR,
        "The mined frames are representative and do not overlap",
        "955 frames",
        "overlap is not defined; the table of frames counts consecutive ones",
    ),
    (
        "Sec. IV-B",
        "",
        "CycleGAN and StyleGAN2 collapse when started from ImageNet weights",
        "a remark",
        "the paper names no weights",
    ),
    (
        "Sec. V",
        KID,
        "Synthetic sets score higher on KID than on Kvasir-Capsule",
        "3 of 5 generators",
        "needs a run on KID, to set beside the reference",
    ),
]
NOT_RUN_IN_FULL = (
    "Sec. IV-A",
    "",
    "The results hold at the published size",
    "5,000 epochs",
    "the paper profile needs a GPU, and has not been run in full",
)
