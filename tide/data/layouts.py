"""What a path says of its frame: the class, the patient, and which public layout it follows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from tide.data.frames import ABNORMAL, NORMAL, Frames
from tide.errors import DataError
from tide.names import KID, KVASIR

CAPSULE_VISION, FOLDERS = "Capsule Vision", "class folders"
SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}
CAPSULE_VISION_SOURCES = {"see-ai", "kid", "kvasir", "aiims"}
INFLAMMATORY = {"erosion", "erythema", "ulcer", "inflammatory"}
FINDINGS = INFLAMMATORY | {ABNORMAL, "polyp", "polypoid", "vascular", "angiectasia", "bleeding"}
KID_SMALL_BOWEL = "normalsb"
KVASIR_NAME = re.compile(r"([0-9a-f]{16})_\d+", re.IGNORECASE)
KATHER_NAME = re.compile(r"_(CRC-Prim-HE-\d\d)")


def is_normal(label: str) -> bool:
    return re.match(r"(normal|healthy)(?![a-z])", label.casefold()) is not None


def is_known_class(name: str) -> bool:
    return is_normal(name) or name.casefold() in FINDINGS


def video_of(path: PurePosixPath) -> str:
    """The video in a Kvasir-style name, `<video>_<frame>.jpg`, Kather's slide, or ""."""
    match = KVASIR_NAME.fullmatch(path.stem) or KATHER_NAME.search(path.stem)
    return match[1].lower() if match else ""


def frame_number(name: str) -> int | None:
    """The place in its video that a name such as `<video>_<frame>.jpg` gives."""
    match = re.search(r"_(\d+)$", PurePosixPath(name).stem)
    return int(match[1]) if match else None


def is_annotation(path: PurePosixPath) -> bool:
    """KID, like many sets, keeps masks of the lesions beside the frames."""
    return bool({"annotations", "masks"} & {part.casefold() for part in path.parent.parts})


def recognise(paths: Sequence[PurePosixPath]) -> str:
    if all(path.parent.name.casefold() in CAPSULE_VISION_SOURCES for path in paths) and all(
        len(path.parts) > 2 for path in paths
    ):
        return CAPSULE_VISION
    if any(path.name.casefold().startswith(KID_SMALL_BOWEL) for path in paths):
        return KID
    folders = {part.casefold() for path in paths for part in path.parent.parts}
    return KVASIR if "normal clean mucosa" in folders else FOLDERS


def classes_and_patients(
    paths: Sequence[PurePosixPath], layout: str, lone_class: str
) -> list[tuple[str, str]]:
    """Each path's class and patient; "" where its folders give none."""
    depth = -1 if layout == CAPSULE_VISION else None  # its last folder names the source
    chains = [
        [p for p in path.parent.parts[:depth] if p.casefold() not in SPLITS] for path in paths
    ]
    if not any(chains):
        return [(lone_class, video_of(path)) for path in paths]
    shared = wrapper_depth([chain for chain in chains if chain])
    chains = [chain[shared:] for chain in chains]
    named = [i for chain in chains for i, folder in enumerate(chain) if is_known_class(folder)]
    level = min(named, default=0)
    found = []
    for path, chain in zip(paths, chains, strict=True):
        label = chain[level] if len(chain) > level else ""
        others = [f for f in chain[:level] + chain[level + 1 :] if not names_no_patient(f)]
        found.append((label, video_of(path) or "/".join(others[: level + 1])))
    return found


def names_no_patient(folder: str) -> bool:
    return is_known_class(folder) or folder.casefold() in {"images", "frames", "img"}


def wrapper_depth(chains: list[list[str]]) -> int:
    """How many leading folders, such as `Dataset/`, wrap everything and name no class."""
    depth = 0
    while (
        all(len(chain) > depth + 1 for chain in chains)
        and len({chain[depth] for chain in chains}) == 1
        and not is_known_class(chains[0][depth])
    ):
        depth += 1
    return depth


def abnormal_by_default(classes: list[str], layout: str) -> set[str]:
    """Only where it is plain: a misspelt `normal`, or `bubbles`, must not pass for a lesion."""
    others = {label.casefold() for label in classes if not is_normal(label)}
    if layout == KID or (layout in (KVASIR, CAPSULE_VISION) and others & INFLAMMATORY):
        return others & INFLAMMATORY
    if len(others) < len(classes) and (len(others) <= 1 or others <= FINDINGS):
        return others
    raise DataError(
        f"It is not plain which of the classes {classes} are abnormal. "
        "Say which: --abnormal NAME,NAME (ABNORMAL= with make)."
    )


def normal_and_abnormal(frames: Frames, abnormal: Sequence[str] = ()) -> Frames:
    """Relabel frames as normal or abnormal, leaving out the classes that are neither."""
    classes = list(frames.class_counts)
    named = {name.strip().casefold() for name in abnormal}
    if unknown := named - {label.casefold() for label in classes}:
        raise DataError(f"No class is called {sorted(unknown)}. The classes are {classes}.")
    normal = {label for label in classes if is_normal(label) and label.casefold() not in named}
    named = named or abnormal_by_default(classes, frames.layout)
    positive = np.isin([label.casefold() for label in frames.labels], list(named))
    negative = np.isin(frames.labels, list(normal)) if normal else ~positive
    if frames.layout == KID:
        # The authors chose by file name, whichever folder a file was in.
        stems = np.array([PurePosixPath(name).name.casefold() for name in frames.names])
        negative &= np.strings.startswith(stems, KID_SMALL_BOWEL)
        if not abnormal:
            positive |= np.strings.startswith(stems, "inflammatory")
    if not positive.any() or not negative.any():
        raise DataError(f"Expected normal and abnormal frames, got the classes {classes}.")
    return replace(frames, labels=np.where(positive, ABNORMAL, NORMAL))[positive | negative]
