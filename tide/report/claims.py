"""The paper's claims, each as a quantity and the range in which the paper puts it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf

import numpy as np

from tide import paper
from tide.metrics.verdicts import AUC_MARGIN, CAN_REPLACE, DIVERSITY_MARGIN, LEADS
from tide.names import KID, KVASIR
from tide.profiles import ABLATIONS, REAL, TIDE, TITLES
from tide.records import Record
from tide.report.ledger_row import Topic
from tide.report.seeds import auc_by_seed, fullest, ratios_by_seed, repeats

RIVALS = [method for method in paper.AUC[KVASIR] if method not in (REAL, TIDE)]
Sides = tuple[np.ndarray, np.ndarray]  # repeats of two quantities, whose difference is judged


class NotComputedError(Exception):
    """The run lacks a method that the claim is about."""


class Evidence:
    """One run's replicates, noting which records were asked for."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = {(record.kind, record.method): record for record in records}
        self.used: list[Record] = []

    def take(self, kind: str, method: str, by_seed: bool = True) -> Record:
        if (kind, method) not in self.records:
            raise NotComputedError(TITLES[method])
        record = self.records[kind, method]
        self.used.append(fullest(record) if by_seed else record)
        return self.used[-1]

    def auc(self, method: str) -> np.ndarray:
        return auc_by_seed(self.take("auc", method))

    def diversity(
        self, kernel: str, method: str, labels: tuple[str, ...] = ("normal", "abnormal")
    ) -> np.ndarray:
        ratios = ratios_by_seed(self.take(f"{kernel}-diversity", method))
        return ratios[list(labels)].mean(axis=1).to_numpy()


@dataclass(frozen=True)
class Claim:
    where: str
    text: str
    papers_value: str
    measure: Callable[[Evidence], Sides]
    bounds: tuple[float, float]
    form: str = "+.1f"
    topic: Topic = Topic.OTHER
    subject: str = ""
    margin: float = AUC_MARGIN

    @property
    def margin_of_a_lead(self) -> float:
        return self.margin if self.bounds == LEADS else 0


def against_real(evidence: Evidence) -> Sides:
    """Every classifier is a repeat here; in the other claims, every generator seed is."""
    tide, real = (evidence.take("auc", method, by_seed=False) for method in (TIDE, REAL))
    return repeats(tide), repeats(real)


def auc_gap(first: str, second: str, evidence: Evidence) -> Sides:
    return evidence.auc(first), evidence.auc(second)


def feature_lead(evidence: Evidence) -> Sides:
    leaders = (evidence.diversity("feature", method) for method in (TIDE, "endovae", "tsgan"))
    others = (evidence.diversity("feature", method) for method in ("cyclegan", "stylegan2"))
    return min(leaders, key=np.mean), max(others, key=np.mean)


def pixel_spread(evidence: Evidence) -> Sides:
    sets = [(method, label) for method in (*RIVALS, TIDE) for label in ("normal", "abnormal")]
    ratios = [
        evidence.diversity("pixel", m, (label,))
        for m, label in sets
        if (m, label) != ("tsgan", "abnormal")
    ]
    return max(ratios, key=np.mean), min(ratios, key=np.mean)


def tsgan_pixel_lead(evidence: Evidence) -> Sides:
    ratios = {m: evidence.diversity("pixel", m, ("abnormal",)) for m in (*RIVALS, TIDE)}
    return ratios.pop("tsgan"), max(ratios.values(), key=np.mean)


def tide_feature_lead(evidence: Evidence) -> Sides:
    tide, endovae = (evidence.diversity("feature", m, ("normal",)) for m in (TIDE, "endovae"))
    return tide, endovae


DIVERSITY_CLAIMS = [
    Claim(
        "Fig. 8",
        text,
        "an ordering",
        measure,
        bounds,
        "+.2f",
        Topic.DIVERSITY,
        "",
        DIVERSITY_MARGIN,
    )
    for text, measure, bounds in (
        (
            "Features: both VAEs and TS-GAN are more diverse than the other GANs (smallest lead)",
            feature_lead,
            LEADS,
        ),
        (
            "Features: TIDE is more diverse than EndoVAE on normal images (lead)",
            tide_feature_lead,
            LEADS,
        ),
        (
            "Pixels: all other sets are about equally diverse (largest gap)",
            pixel_spread,
            (-inf, DIVERSITY_MARGIN),
        ),
        ("Pixels: TS-GAN's abnormal set is the most diverse (lead)", tsgan_pixel_lead, LEADS),
    )
]


ABLATION_CLAIMS = [
    Claim(
        "Sec. III",
        f"{part} help (AUC gain)",
        "not tested",
        partial(auc_gap, TIDE, method),
        LEADS,
    )
    for method, part in zip(ABLATIONS, ("Multiscale branches", "Residual paths"), strict=True)
]


def table_claims(dataset: str) -> list[Claim]:
    """Table I's orderings. Its values are no claims here, since our classifier is another."""
    theirs = {method: value for method, (value, _) in paper.AUC.get(dataset, {}).items()}

    def gap(where: str, text: str, other: str, bounds: tuple[float, float], topic: Topic) -> Claim:
        value = f"{theirs[TIDE] - theirs[other]:+.1f}" if theirs else "not on this data"
        lead = against_real if other == REAL else partial(auc_gap, TIDE, other)
        return Claim(where, text, value, lead, bounds, topic=topic, subject=TITLES[other])

    main = "TIDE's images can replace real ones (AUC lead)"
    return [
        gap("Abstract", main, REAL, CAN_REPLACE, Topic.MAIN),
        *(
            gap("Table I", f"TIDE beats {TITLES[rival]} (AUC lead)", rival, LEADS, Topic.RIVALS)
            for rival in RIVALS
        ),
    ]


def claims_on(dataset: str) -> list[Claim]:
    return [*table_claims(dataset), *ABLATION_CLAIMS, *DIVERSITY_CLAIMS]


# Where, the data, the claim, the paper's value, and why nothing here can decide it.
ON_KID = (
    "Table I",
    KID,
    "TIDE's images replace real ones on KID too, where most synthetic sets score higher",
    "{:.1f} against {:.1f}".format(*(paper.AUC[KID][method][0] for method in (TIDE, REAL))),
    "KID needs registration",
)
UNTESTABLE = [
    (
        "Figs. 4 to 7",
        "",
        "TIDE's images look like real ones, and more so than the other generators'",
        "a judgement",
        "needs clinicians; the figures are redrawn",
    ),
    (
        "Tables II, III",
        KID,
        "Endoscopists cannot tell TIDE's images from real ones",
        "50.0% right",
        "needs clinicians; the tables are recomputed from the paper's counts",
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
]
NOT_RUN_IN_FULL = (
    "Sec. IV-A",
    "",
    "The results hold at the published size",
    "5,000 epochs",
    "the paper profile needs a GPU, and has not been run in full",
)
