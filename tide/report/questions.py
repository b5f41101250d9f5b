"""The report's sections: each notebook's question, its drawings, and what the paper says."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tide import paper
from tide.records import Record
from tide.report import (
    architecture,
    atlas_perception,
    atlas_pictures,
    atlas_retrieval,
    atlas_trial,
    auc,
    data,
    diversity,
    ledger,
    lesions,
    pictures,
    training,
    turing,
    unseen,
)
from tide.report.exhibit import Exhibit
from tide.report.needs import Drawing


@dataclass(frozen=True)
class Question:
    topic: str
    text: str
    notebook: int
    drawings: dict[Drawing, str]  # each with what the paper says of it
    retrain: str = ""  # the notebook computes it only when asked to retrain this
    promised: dict[str, str] = field(default_factory=dict)  # by name: why it may be absent

    def answer(self, records: Sequence[Record]) -> "Answer":
        drawn = [(each, said) for draw, said in self.drawings.items() for each in draw(records)]
        names = {exhibit.name for exhibit, _ in drawn}
        absences = [why for name, why in self.promised.items() if name not in names]
        if not drawn:
            asked = f", when asked to retrain '{self.retrain}'" if self.retrain else ""
            where = f"Notebook {self.notebook} computes them{asked}."
            absences.insert(0, f"There are no results for this question here. {where}")
        return Answer(self, drawn, absences)


@dataclass(frozen=True)
class Answer:
    question: Question
    exhibits: list[tuple[Exhibit, str]]
    absences: list[str]


NO_COUNTERPART = "It has no such result; this one is our addition."
NO_UNSEEN = "It does not test this: its generators were trained on the frames that it tests on."
NO_AUDIT = "It argues that synthetic images can be shared, but does not look for copies."
TABLE_ONE = "TIDE's images train as good a classifier as real ones, and a better one than the rest."
ORDERINGS = "By pixels, {pixel-diversity}. By features, {feature-diversity}.".format_map(
    paper.DIVERSITY
)
MIXED_TEST = "The endoscopists were right {}% ± {} of the time in the mixed test, which is chance."
AT_CHANCE = MIXED_TEST.format(*paper.TURING["Third test"][1])
SIFT_LEADS = "Dense SIFT is significantly better than Haralick, Textons, HH-SIFT and NBNN."
SIFT_FOLLOWS = "Dense SIFT follows people best, and a learned distance improves on it."

QUESTIONS = (
    Question(
        "Replacing real images",
        "Can synthetic images replace real ones?",
        5,
        {
            auc.table_one: TABLE_ONE,
            auc.roc_curves: "It gives only the areas under these curves, in Table I.",
            auc.ablation: "It credits TIDE's quality to both parts, but removes neither.",
            auc.table_one_as_published: TABLE_ONE,
        },
    ),
    Question(
        "The level of AUC",
        "Why do real frames score so much higher here than in the paper?",
        5,
        {auc.auc_by_epoch: "It does not say how long its classifier trained, or what it scored."},
        retrain="epochs",
    ),
    Question(
        "Lesions",
        "Do the classifiers see lesions, and do the generators draw any?",
        15,
        {
            lesions.controls_table: "It does not ask what its classifier looks at.",
            lesions.lesion_rates: "By eye, TIDE's lesions look like real ones and lie naturally.",
            lesions.found_lesions: NO_COUNTERPART,
        },
        retrain="lesions",
    ),
    Question(
        "Unseen patients",
        "Do they still replace real ones for patients who were never seen in training?",
        8,
        {
            unseen.unseen_table: NO_UNSEEN,
            unseen.unseen_plot: NO_UNSEEN,
            unseen.fidelity_table: NO_COUNTERPART,
        },
        retrain="unseen",
    ),
    Question(
        "Copies",
        "Can a synthetic image be a patient's frame, and would we notice?",
        9,
        {unseen.planted_table: NO_AUDIT, pictures.closest_pairs: NO_AUDIT},
    ),
    Question(
        "The images",
        "What do TIDE and the other generators draw?",
        4,
        {
            pictures.real_beside_synthetic: "TIDE keeps real tissue's colour, texture and shape.",
            pictures.sample_sheets: "TIDE's images are the clearest and the most realistic.",
        },
        promised={
            "fig4_real_and_synthetic": "Fig. 4 is absent. It sets real frames of KID beside "
            "TIDE's, and KID is given only to those who register. A run with KID as its data "
            "draws it.",
            "fig5_real_and_synthetic": "Fig. 5 is absent. It shows real frames, which the "
            "reference run does not keep, so it appears once notebook 3 has trained TIDE on data "
            "other than KID.",
        },
    ),
    Question(
        "Diversity",
        "Is a synthetic set as varied as the real one?",
        6,
        {diversity.diversity_bars: ORDERINGS, diversity.diversity_table: ORDERINGS},
    ),
    Question(
        "Turing tests",
        "Could the paper's endoscopists tell TIDE's images from real ones?",
        7,
        {
            turing.accuracy_tables: AT_CHANCE,
            turing.detection_table: "It does not separate a reader's skill from their bias.",
            turing.interval_plot: AT_CHANCE,
        },
    ),
    Question(
        "The data",
        "Which frames are used, and how many patients stand behind them?",
        1,
        {
            data.frame_counts: "It uses {normal} normal and {abnormal} abnormal frames.".format_map(
                paper.FRAME_COUNTS
            ),
            pictures.example_frames: "Its abnormal frames show inflammation of the small bowel.",
            data.frames_by_patient: "It does not count patients.",
            data.mining_against_random: "Its mined frames are representative and do not overlap.",
        },
    ),
    Question(
        "Architecture",
        "What is TIDE made of, and how does the compact version differ?",
        2,
        {
            architecture.block_diagram: "Three filter sizes run side by side, with a shortcut.",
            architecture.network_diagram: "The encoder ends in six latents.",
            architecture.parameter_counts: "It gives the layers, but no count of parameters.",
        },
    ),
    Question(
        "Training",
        "What does TIDE learn from a few hundred frames?",
        3,
        {
            training.training_curves: "It trains one TIDE for each class, and shows no curves.",
            pictures.reconstructions: NO_COUNTERPART,
            training.training_summary: "It trains for up to 5,000 epochs, in batches of 128.",
        },
    ),
    Question(
        "Atlas: retrieval",
        "Can similar cases, found by their texture, tell the class of a new patient's?",
        11,
        {
            atlas_retrieval.accuracy_table: SIFT_LEADS,
            atlas_retrieval.accuracy_curves: SIFT_LEADS,
            atlas_pictures.retrieval_figures: "It shows the same on its own colonic polyps.",
            atlas_retrieval.invariance_table: "Shifts, turns and brightness change no signature.",
            atlas_trial.diagnosis_table: NO_COUNTERPART,
            atlas_trial.limits_table: NO_COUNTERPART,
        },
        retrain="atlas",
        promised={
            "atlas_fig4_retrieval": "Atlas Figs. 2 to 4 are absent. They show real cases, which "
            "the reference run does not keep, so they appear once notebook 11 has built an atlas."
        },
    ),
    Question(
        "Atlas: mosaics",
        "How does a video become one picture, and one signature?",
        12,
        {
            atlas_retrieval.tracking_table: "It relies on registration, and reports no errors.",
            atlas_pictures.mosaics: "Its Fig. 1 shows a mosaic of a colonic polyp.",
        },
        retrain="atlas",
    ),
    Question(
        "Atlas: perception",
        "Do the atlas's distances, difficulties and concepts agree with people's?",
        13,
        {
            atlas_perception.correlation_table: SIFT_FOLLOWS,
            atlas_perception.recall_curves: SIFT_FOLLOWS,
            atlas_perception.difficulty_histogram: "The correlation is significant.",
            atlas_perception.concept_curves: "All eight concepts' curves lie above the diagonal.",
            atlas_pictures.star_plots: "It shows such stars for a polyp and its neighbours.",
        },
        retrain="atlas",
        promised={
            "atlas_fig10_stars": "Atlas Fig. 10 is absent. It shows the pictures that people "
            "judged, which are not ours to hand out, so it is drawn only where they are in the "
            "cache. A run of the smoke profile draws it on the phantom."
        },
    ),
    Question(
        "Every claim",
        "Which of the two papers' claims does this run bear out?",
        14,
        {ledger.ledger: ""},
    ),
)
