"""Do the judges see lesions, and do the generators draw any?"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from tide.data import boxes
from tide.data.frames import CLASSES, Frames
from tide.errors import UnavailableError
from tide.experiments import pictures
from tide.experiments.checkpoints import fit_resumably
from tide.experiments.features import features_job, has_weights
from tide.experiments.generation import sampling_job, synthetic_set
from tide.experiments.patient_folds import Fold, judged_folds
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, cached
from tide.metrics.jackknife import (
    estimate,
    estimate_percentage,
    jackknifed_auc,
    mean_of,
    mean_over_folds,
)
from tide.models.backbones import extract_patches
from tide.models.lbfcn import LbFcnLight
from tide.models.lesion_finder import LesionFinder, best_patches, coverage, frame_scores
from tide.models.probe import probe_scores
from tide.names import DINO, KVASIR, PHANTOM
from tide.profiles import REAL, Recipe
from tide.records import Record

FALSE_ALARMS = 0.1  # on unseen patients' normal frames, which sets each finder's threshold
SEARCHED = pictures.SCREENED  # synthetic images of each class
SECONDS_AN_IMAGE = {DINO: 0.12}
NOT_TESTED = "The judges were not tested on lesions."


def lesion_masks(run: Run) -> np.ndarray:
    if run.dataset.name == PHANTOM:
        return boxes.phantom_masks(size=run.frames.size)
    if run.dataset.name == KVASIR:
        return boxes.kvasir_masks(run.frames, run.dataset.source, run.download)
    raise UnavailableError(f"Only {KVASIR} and the phantom have boxes round their lesions.")


def is_known(frames: Frames, masks: np.ndarray) -> np.ndarray:
    """An abnormal frame without a box can neither teach the finder nor have its lesion erased."""
    return masks.any((1, 2)) | (frames.targets == 0)


def teach_finders(
    backbone: str, frames: Frames, erased: Frames, masks: np.ndarray, tested: np.ndarray
) -> Result:
    """One finder for each fold, with its maps of every frame. `tested` is [folds, frames]."""
    patches, known = extract_patches(backbone, frames.images), is_known(frames, masks)
    finders = [LesionFinder.taught(patches[known & ~x], masks[known & ~x]) for x in tested]
    maps = np.stack([finder.maps(patches) for finder in finders])
    patches = extract_patches(backbone, erased.images)
    thresholds = [
        np.quantile(frame_scores(own[x & (frames.targets == 0)]), 1 - FALSE_ALARMS)
        for own, x in zip(maps, tested, strict=True)
    ]
    # With its threshold taken off, a finder fires over 0, and the finders can be averaged.
    shift = np.array(thresholds, np.float32)
    weights = np.stack([finder.weights for finder in finders])
    weights[:, -1] -= shift
    maps_erased = np.stack([LesionFinder(own).maps(patches) for own in weights])
    maps -= shift[:, None, None, None]
    return Result({"weights": weights, "maps": maps, "maps_erased": maps_erased})


def score_both(train: Frames, frames: Frames, erased: Frames, recipe: Recipe, seed: int) -> Result:
    build = partial(LbFcnLight, **recipe.options)
    model, _ = fit_resumably(None, build, train.images, recipe.schedule, train.targets, seed)
    return Result({"scores": np.stack([model.score(x.images) for x in (frames, erased)])})


def search(backbone: str, finders: Result, synthetic: Result) -> Result:
    finder = LesionFinder(finders.arrays["weights"].mean(0))
    searched = {label: synthetic.arrays[label][:SEARCHED] for label in CLASSES}
    return Result({c: finder.maps(extract_patches(backbone, x)) for c, x in searched.items()})


class Controls:
    """The run's frames with and without their lesions, and the jobs that judge both."""

    def __init__(self, run: Run) -> None:
        self.run, self.folds, self.masks = run, judged_folds(run), lesion_masks(run)
        self.erased = boxes.with_lesions_erased(run.frames, self.masks)
        self.known, self.backbone = is_known(run.frames, self.masks), run.profile.probe_backbone
        self.seconds_an_image = SECONDS_AN_IMAGE.get(self.backbone, 0.001)
        tested = np.stack([fold.tested for fold in self.folds])
        arguments = self.backbone, run.frames, self.erased, self.masks, tested
        seconds = 2 * len(run.frames) * self.seconds_an_image
        self.finders = cached("find", teach_finders, *arguments, seconds=seconds)
        self.features = [features_job(self.backbone, x, len(x)) for x in (run.frames, self.erased)]

    def networks(self, fold: Fold) -> list[Job]:
        recipe = self.run.profile.classifier
        arguments = fold.train, self.run.frames, self.erased, recipe
        return [
            cached("judge", score_both, *arguments, seed, seconds=recipe.seconds(len(fold.train)))
            for seed in range(self.run.profile.repeats)
        ]

    def searching(self, method: str) -> Job:
        drawn, seconds = sampling_job(self.run, method), 2 * SEARCHED * self.seconds_an_image
        return cached("find", search, self.backbone, self.finders, drawn, seconds=seconds)

    def jobs(self) -> list[Job]:
        fits = [job for fold in self.folds for job in self.networks(fold)]
        return [self.finders, *self.features, *fits, *map(self.searching, self.run.generators)]

    def scores(self, number: int) -> dict[str, Sequence[Sequence[np.ndarray]]]:
        """In one fold, for each judge and each of its seeds: of the frames, and of the erased."""
        fold, run = self.folds[number], self.run
        features = [result.arrays["features"] for result in run.results(self.features)]
        probe = partial(probe_scores, features[0][~fold.tested], fold.train.targets)
        maps = run.results([self.finders])[0].arrays
        return {
            "lbfcn": [list(result.arrays["scores"]) for result in run.results(self.networks(fold))],
            "probe": [[probe(x)[:, 1] for x in features]],
            "finder": [[frame_scores(maps[name][number]) for name in ("maps", "maps_erased")]],
        }

    def aucs(self) -> pd.DataFrame:
        found: dict[str, list[list[np.ndarray]]] = {}
        for number, fold in enumerate(self.folds):
            scored = fold.tested & self.known
            auc = partial(jackknifed_auc, fold.frames.targets[scored], patients=fold.groups[scored])
            for judge, seeds in self.scores(number).items():
                both = [mean_of([auc(pair[k][scored]) for pair in seeds]) for k in (0, 1)]
                found.setdefault(judge, []).append(both)
        rows = []
        for judge, folds in found.items():
            whole, erased = map(mean_over_folds, zip(*folds, strict=True))
            rows.append((judge, *estimate_percentage(whole), erased[0], *estimate(whole - erased)))
        columns = ["judge", "auc", "low", "high", "auc_erased", "fall", "fall_low", "fall_high"]
        return pd.DataFrame(rows, columns=columns)

    def unseen_maps(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The frames that some fold tests, and each one's map from that fold's finder."""
        folds, frames = np.nonzero([fold.tested for fold in self.folds])
        return frames, self.run.results([self.finders])[0].arrays[name][folds, frames]

    def pointing(self) -> dict[str, float]:
        frames, maps = self.unseen_maps("maps")
        touched = coverage(self.masks[frames], maps.shape[1]) > 0
        hits, boxed = touched[np.arange(len(maps)), *best_patches(maps)], touched.any((1, 2))
        return {
            "boxed": int(boxed.sum()),
            "pointed": float(100 * hits[boxed].mean()),
            "by_chance": float(100 * touched[boxed].mean()),
        }


def controls_of(run: Run) -> Controls | None:
    """None, with a notice on the run, where the boxes or the weights are not to be had."""
    try:
        controls = Controls(run)
    except UnavailableError as error:
        run.notice(f"{error} {NOT_TESTED}")
        return None
    return controls if has_weights(run, controls.backbone, controls.jobs(), NOT_TESTED) else None


def rates(source: str, labels: np.ndarray, maps: np.ndarray) -> list[dict[str, object]]:
    fired = frame_scores(maps) > 0
    return [
        {"source": source, "label": label, "images": len(own), "fired": int(own.sum())}
        for label in CLASSES
        for own in [fired[labels == label]]
    ]


def record_controls(controls: Controls) -> Record:
    run, labels = controls.run, controls.run.frames.labels
    run.results(controls.jobs())
    rows = rates(REAL, labels, run.results([controls.finders])[0].arrays["maps"].mean(0))
    for source, name in (("unseen", "maps"), ("erased", "maps_erased")):
        frames, maps = controls.unseen_maps(name)
        rows += rates(source, labels[frames][controls.known[frames]], maps[controls.known[frames]])
    tables = {"auc": controls.aucs(), "rates": pd.DataFrame(rows)}
    return run.record("controls", facts=controls.pointing(), tables=tables)


def record_lesions(controls: Controls, method: str) -> Record:
    """Its pictures are those of the generator's sheet, which have passed the copy audit."""
    run = controls.run
    maps = run.results([controls.searching(method)])[0].arrays
    labels = np.repeat(CLASSES, [len(maps[label]) for label in CLASSES])
    rows = rates(method, labels, np.concatenate([maps[label] for label in CLASSES]))
    tables, shown = {"rates": pd.DataFrame(rows)}, {}
    (screened,) = run.results([pictures.screening_job(run, method)])
    if len(kept := pictures.passing(screened)[CLASSES[1]][: pictures.ROW]):
        own = maps[CLASSES[1]][kept]
        y, x = ((place + 0.5) / own.shape[1] for place in best_patches(own))
        tables["marks"] = pd.DataFrame({"x": x, "y": y, "fired": frame_scores(own) > 0})
        shown = {CLASSES[1]: synthetic_set(run, method)[CLASSES[1]][kept]}
    return run.record("lesions", method, tables=tables, pictures=shown)


def lesion_jobs(run: Run) -> list[Job]:
    controls = controls_of(run)
    return controls.jobs() if controls else []


def record_all(run: Run) -> None:
    if controls := controls_of(run):
        record_controls(controls)
        for method in run.generators:
            record_lesions(controls, method)
