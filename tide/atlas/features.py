"""The signature from pretrained features: what a case shows, and then how it looks.

PyTorch is imported only once it is needed, so that an atlas of words never waits for it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from scipy import special

from tide.atlas import projection
from tide.atlas.cases import Case
from tide.machine import refuse_too_large
from tide.names import FEATURES

if TYPE_CHECKING:
    from tide.atlas.patches import Patches

SIDE = 196  # the multiple of DINOv2's 14 px patches next above a case's size
KEY_FRAMES = 3
BYTES_A_FRAME = 160_000
FEWEST_TWINS, MOST_TWINS = 100, 400
DIMMEST = 0.55
TWIN_STEPS = np.array([(5**0.5 - 1) / 2, 2**0.5 - 1])  # irrational, so that no two twins meet
FILTERS = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC)  # they soften fine grain unalike
POOLED_SHARE = 0.2  # of the pooled features' evidence for a class, beside the patches'
LOOKS_WEIGHT = 1.6  # enough for a turned copy to be nearer than other cases of its class
Learned = dict[str, np.ndarray]
Look = Callable[[list[np.ndarray]], Iterator[tuple[np.ndarray, "Patches"]]]


@dataclass(frozen=True, eq=False)
class Seen:
    """What the backbone sees in a case's key frames."""

    case: Case
    pooled: np.ndarray  # [key frames, depths, features]
    patches: tuple["Patches", ...]
    look: Look
    changes: list[np.ndarray] = field(default_factory=list)  # of `pooled`, in disturbed twins


def key_frames(case: Case) -> list[np.ndarray]:
    """At least three, and one more for each further 16."""
    count = min(len(case.frames), KEY_FRAMES + len(case.frames) // 16)
    return [case.frames[int((n + 0.5) * len(case.frames) / count)] for n in range(count)]


def look(
    backbone: str, side: int, images: list[np.ndarray]
) -> Iterator[tuple[np.ndarray, "Patches"]]:
    from tide.atlas.patches import Patches
    from tide.models.backbones import Layers, outputs

    for pooled, maps in outputs(Layers(backbone, side), images):
        yield from zip(pooled.cpu().numpy(), map(Patches.of, maps.cpu()), strict=True)


def describe(cases: Sequence[Case], backbone: str, side: int = SIDE) -> list[Seen]:
    chosen, looking = list(map(key_frames, cases)), partial(look, backbone, side)
    images = [frame for own in chosen for frame in own]
    refuse_too_large(f"The features of {len(images):,} frames", len(images) * BYTES_A_FRAME)
    found, seen = looking(images), []
    for case, own in zip(cases, chosen, strict=True):
        pooled, maps = zip(*(next(found) for _ in own), strict=True)
        seen.append(Seen(case, np.stack(pooled), maps, looking))
    return seen


def pooled_rows(seen: Sequence[Seen]) -> np.ndarray:
    return np.stack([one.pooled.mean(0).ravel() for one in seen])


def twin(case: Case, number: int) -> np.ndarray:
    """Its first key frame, turned and dimmed. A case's twins spread evenly over both."""
    first = np.random.default_rng([int(case.digest, 16), 0]).random(2)
    turn, light = (first + number * TWIN_STEPS) % 1
    turned = Image.fromarray(key_frames(case)[0]).rotate(360 * turn, FILTERS[number % 2])
    return (np.asarray(turned) * (DIMMEST + (1 - DIMMEST) * light)).astype(np.uint8)


def idle_changes(seen: Sequence[Seen]) -> np.ndarray:
    """How features move when nothing that matters does. They are kept, for the next fit."""
    few = sorted(seen, key=lambda one: one.case.digest)[:MOST_TWINS]
    each = -(-FEWEST_TWINS // len(few))
    missing = [(one, number) for one in few for number in range(len(one.changes), each)]
    twins = few[0].look([twin(one.case, number) for one, number in missing])
    for (one, _), (pooled, _) in zip(missing, twins, strict=True):
        one.changes.append((pooled - one.pooled[0]).ravel())
    return np.stack([change for one in few for change in one.changes[:each]])


def learn(seen: Sequence[Seen], labels: np.ndarray) -> Learned:
    from tide.atlas import patches

    rows, members = pooled_rows(seen), np.unique(labels, return_inverse=True)[1]
    columns = [
        POOLED_SHARE * projection.class_evidence(rows, members),
        projection.steady_looks(rows, idle_changes(seen)),
    ]
    frames = [frame for one in seen for frame in one.patches]
    judge = patches.learn(frames, np.repeat(members, [len(one.patches) for one in seen]))
    return {FEATURES: np.hstack(columns).astype(np.float32), **judge}


def encode(seen: Sequence[Seen], learned: Learned) -> np.ndarray:
    """The root of each class's share of the evidence, and then the looks."""
    from tide.atlas import patches

    vectors = projection.project(pooled_rows(seen), learned[FEATURES])
    if judge := patches.judge_in(learned):  # an atlas of format 1 has none
        for vector, one in zip(vectors, seen, strict=True):
            shown, looks = np.split(vector, [judge.classes])
            shown[:] = special.softmax(shown + judge.evidence(one.patches).mean(0)) ** 0.5
            looks *= LOOKS_WEIGHT / (np.linalg.norm(looks) + 1e-9)
    return vectors


def class_scores(vectors: np.ndarray, classes: int) -> np.ndarray:
    """Log-odds, as if the classes were of one size, and not yet calibrated."""
    return 2 * np.log(vectors[..., :classes].clip(1e-9))
