"""Our code beside a peer, in one process. A peer that is not installed is named."""

import ctypes
import os
import time
from functools import partial, wraps
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from PIL import Image
from sklearn.metrics import roc_auc_score

from benchmarks.measure import Row, timed
from benchmarks.plain import plainly
from tide.atlas import words
from tide.atlas.cases import LUMA, SIDE, read_case
from tide.atlas.search import ChiSquared, chi_squared_terms, nearest
from tide.atlas.whole_frames import WholeFrames
from tide.data.folds import stratified_folds
from tide.data.reader import read_frames
from tide.experiments import classification, generation
from tide.experiments.run import open_run
from tide.metrics import fidelity
from tide.metrics.vendi import vendi
from tide.models import trainer
from tide.models.backbones import extract_features, fetch_weights
from tide.names import DINO
from tide.profiles import PAPER, REAL, TIDE
from tide.schedule import Schedule
from tide.serve import views
from tide.sharing.model import open_model


def where_installed(group):
    @wraps(group)
    def rows(inputs):
        try:
            yield from group(inputs)
        except (ModuleNotFoundError, OSError) as error:
            yield Row(group.__name__, np.nan, note=f"not measured: {error}")

    return rows


def reading(inputs):
    from torchvision import datasets, transforms

    folder = inputs.frames(10_000)
    steps = [transforms.Resize(96, transforms.InterpolationMode.BICUBIC), transforms.PILToTensor()]

    def image_folder():
        frames = datasets.ImageFolder(folder, transforms.Compose(steps))
        return torch.cat([x for x, _ in torch.utils.data.DataLoader(frames, 64, num_workers=2)])

    yield Row(
        "read 10,000 frames",
        timed(lambda: read_frames(folder), 3)[0],
        peer_seconds=timed(image_folder, 3)[0],
        note="ImageFolder, 2 workers",
    )


@where_installed
def metrics(inputs):
    from prdc import compute_prdc
    from torchmetrics.image.fid import FrechetInceptionDistance
    from torchmetrics.image.kid import KernelInceptionDistance
    from vendi_score.vendi import score_X

    fetch_weights(DINO, download=True)
    sets = [read_frames(inputs.frames(200, offset)).images for offset in (0, 25)]

    def features():
        return [extract_features(DINO, images).astype(float) for images in sets]

    class Backbone(torch.nn.Module):
        num_features = 384

        def forward(self, images):
            return torch.tensor(extract_features(DINO, images.numpy())).double()

    def by_torchmetrics(metric):
        for images, real in zip(sets, (True, False), strict=True):
            metric.update(torch.tensor(images), real=real)
        return np.ravel(metric.compute())[0]

    def ours():
        real, synthetic = features()
        return [vendi(real), vendi(synthetic), *fidelity.fidelity(real, synthetic).values()]

    def theirs():
        distances = (
            FrechetInceptionDistance(Backbone()),
            KernelInceptionDistance(Backbone(), 1, 200),
        )
        return [
            *map(score_X, features()),
            *map(by_torchmetrics, distances),
            *compute_prdc(*features(), 5).values(),
        ]

    extract_features(DINO, sets[0][:2])
    (seconds, own), (peer, other) = timed(ours), timed(theirs)
    gap = np.abs(np.subtract(own, other) / np.maximum(np.abs(other), 1e-9)).max()
    yield Row(
        "all metrics, 200 against 200 images",
        seconds,
        peer_seconds=peer,
        note=f"largest relative difference {gap:.0e}",
    )
    for count in (1000, 10_000):
        real, synthetic = np.random.default_rng(0).normal(size=(2, count, 384)).astype(np.float32)
        yield Row(f"vendi of {count:,} features", timed(partial(vendi, real))[0])
        for metric in (fidelity.frechet, fidelity.kernel_distance, fidelity.overlap):
            yield Row(
                f"{metric.__name__} of {count:,} features",
                timed(partial(metric, real, synthetic))[0],
            )


def full_size(inputs):
    images, device = read_frames(inputs.frames(100)).images, trainer.best_device().type
    window = 1 if device == "cpu" else 25

    def step_and_sample():
        build = partial(generation.build, PAPER.generators[TIDE], PAPER.size)
        ends = []
        with mock.patch("tide.models.vae.COLLAPSED_KL", -1):
            model, history = trainer.fit_network(
                build,
                images,
                Schedule(32, 1e-4, 4 * window, window=window),
                on_window=lambda *_: ends.append(time.perf_counter()),
            )
        return (
            np.median(np.diff(ends)) / window,
            timed(lambda: model.sample(32, 0), 3)[0],
            history[-1]["loss"],
        )

    plain, ours = plainly(step_and_sample), step_and_sample()  # ours changes the allocator
    yield Row(
        f"full-size TIDE, a step of 32, {device}",
        ours[0],
        peer_seconds=plain[0],
        note=f"loss {ours[2]:.2f} against {plain[2]:.2f}",
    )
    yield Row(f"full-size TIDE, 32 samples, {device}", ours[1], peer_seconds=plain[1])


def classifiers(inputs):
    """On SEE-AI where it is at hand: on the phantom, any classifier scores 100."""
    real = Path(os.environ.get("TIDE_DATA", "absent"), "capsule-vision")
    run = open_run("laptop", real if real.exists() else inputs.frames(1000), out=inputs.new())
    jobs, targets = classification.classifier_jobs(run, REAL)[:10], run.frames.targets
    folds = stratified_folds(targets, run.profile.folds, 0)

    def auc(results):
        return 100 * np.mean(
            [
                roc_auc_score(targets[folds == f], r.arrays["scores"][folds == f])
                for f, r in enumerate(results)
            ]
        )

    seconds, ours = timed(lambda: run.results(jobs))
    peer, plain = timed(lambda: plainly(lambda: [job.compute(None) for job in jobs]))
    yield Row(
        "10 fits of Table I's grid",
        seconds,
        peer_seconds=peer,
        note=f"{run.dataset.name}: AUC {auc(ours):.1f} against {auc(plain):.1f}",
    )


def drawing(_):
    model = open_model()
    views.grid(model, "normal", 0)
    yield Row("Swell, 320 samples", timed(lambda: model.generators["normal"].sample(320, 0))[0])
    yield Row("the page's grid", timed(lambda: views.grid(model, "normal", 1), 3)[0])


def search(_):
    for count in (10_000, 100_000):
        signatures = (
            np.random.default_rng(0).dirichlet(np.ones(200) / 2, count + 1).astype(np.float32)
        )
        index, query = ChiSquared(signatures[1:]), signatures[0]
        seconds, found = timed(
            lambda index=index, query=query: nearest(index.distances(query), 5), 9
        )
        peer, exact = timed(
            lambda rows=signatures: chi_squared_terms(rows[0], rows[1:]).sum(1).argsort()[:5]
        )
        yield Row(
            f"query among {count:,}",
            seconds,
            peer_seconds=peer,
            note=f"NumPy's formula; same neighbours: {np.array_equal(found.places, exact)}",
        )


class DsiftFilter(ctypes.Structure):
    """The start of VLFeat's `VlDsiftFilter`; the setter of its fast mode is not exported."""

    _fields_ = [("sizes", ctypes.c_int * 13), ("use_flat_window", ctypes.c_int)]


@where_installed
def sift(_):
    """Each starts from the 576 px frame, at radii of 30 and 60 px on a grid of about 20 px."""
    import cv2

    video = Path(os.environ.get("TIDE_DATA", "absent"), "cellvizio", "S01V01.mpeg")
    vlfeat = ctypes.CDLL(os.environ.get("VLFEAT", "libvl.so"))
    vlfeat.vl_dsift_new_basic.restype = ctypes.POINTER(DsiftFilter)
    ((_, large),) = WholeFrames(video).sized(3 * SIDE, 3 * SIDE, [100])
    frame, mask = large @ LUMA, read_case(video).in_view
    grey = frame.astype(np.uint8)

    def ours():
        small = Image.fromarray(grey).resize((SIDE, SIDE), Image.Resampling.BICUBIC)
        return words.dense_sift(np.asarray(small, np.float32), mask)

    filters = [vlfeat.vl_dsift_new_basic(3 * SIDE, 3 * SIDE, 20, cell) for cell in (15, 30)]
    for made in filters:
        made.contents.use_flat_window = 1
    # OpenCV's descriptor spans six times a keypoint's size.
    points = [
        cv2.KeyPoint(3.0 * x, 3.0 * y, 10 * scale, 0)
        for scale, (centres, _) in enumerate(ours(), 1)
        for y, x in centres
    ]
    rivals = {
        "VLFeat dsift, fast": lambda: [
            vlfeat.vl_dsift_process(f, ctypes.c_void_p(frame.ctypes.data)) for f in filters
        ],
        "OpenCV SIFT": lambda: cv2.SIFT_create().compute(grey, points),
    }
    for name, rival in rivals.items():
        yield Row(
            "describe a Cellvizio frame",
            timed(ours, 21)[0],
            peer_seconds=timed(rival, 7)[0],
            note=name,
        )


GROUPS = {
    "reading": reading,
    "metrics": metrics,
    "classifiers": classifiers,
    "drawing": drawing,
    "search": search,
    "sift": sift,
    "full-size": full_size,
}
