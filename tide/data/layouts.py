"""What a path says of its frame: the class, the patient, and which public layout it follows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import PurePosixPath

import numpy as np

from tide.data.findings import is_finding, is_heading
from tide.data.frames import ABNORMAL, NORMAL, Frames
from tide.errors import DataError
from tide.names import KID, KVASIR

CAPSULE_VISION, FOLDERS = "Capsule Vision", "class folders"
SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}
PLAIN_FOLDERS = {"images", "frames", "img"}
CAPSULE_VISION_SOURCES = {"see-ai", "kid", "kvasir", "aiims"}
INFLAMMATORY = {"erosion", "erythema", "ulcer", "inflammatory"}
LESIONS = INFLAMMATORY | {ABNORMAL, "polyp", "polypoid", "vascular", "angiectasia", "bleeding"}
NO_VALUE = (
    r"[-\u2013\u2014?.#(_ ]*(n[\W_]?[ad]|nan|null|nil|none|missing|blank|tbd|unknown|unsorted"
    r"|unlabell?ed|not[\W_]?(available|applicable|known|labell?ed))?[.)]?"
    r"|#(value|ref|name|div/0|num)[!?]"
)
KID_SMALL_BOWEL = "normalsb"
KVASIR_NAME = re.compile(r"([0-9a-f]{16})_\d+", re.IGNORECASE)
KATHER_NAME = re.compile(r"_(CRC-Prim-HE-\d\d)")


def is_normal(label: str) -> bool:
    return re.match(r"(normal|healthy)(?![a-z])", label.casefold()) is not None


def is_missing(label: str) -> bool:
    """A blank, or what people and spreadsheets write in place of one."""
    return (
        re.fullmatch(NO_VALUE, unicodedata.normalize("NFKC", label).casefold().strip()) is not None
    )


def is_known_class(name: str) -> bool:
    return is_normal(name) or is_finding(name)


def video_of(path: PurePosixPath) -> str:
    """The video in a Kvasir-style name, `<video>_<frame>.jpg`, Kather's slide, or ""."""
    match = KVASIR_NAME.fullmatch(path.stem) or KATHER_NAME.search(path.stem)
    return match[1].lower() if match else ""


def frame_number(name: str) -> int | None:
    """The place in its video that a name such as `<video>_<frame>.jpg` gives."""
    match = re.search(r"_(\d+)$", PurePosixPath(name).stem)
    return int(match[1]) if match else None


def natural_order(path: str | PurePosixPath) -> list[str]:
    """A sorting key that puts `9.png` before `10.png`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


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
    level, found = class_level(chains), []
    for path, chain in zip(paths, chains, strict=True):
        label = chain[level] if len(chain) > level and not is_missing(chain[level]) else ""
        others = [f for f in chain[:level] + chain[level + 1 :] if not names_no_patient(f)]
        found.append((label, "/".join(others[: level + 1]) or video_of(path)))
    return found


def class_level(chains: list[list[str]]) -> int:
    """The level at which most paths name a finding; of equals, the first."""
    findings, normals = Counter[int](), set()
    for (level, folder), paths in Counter(p for chain in chains for p in enumerate(chain)).items():
        if names_a_kind(folder) and not is_heading(folder):
            findings[level] += paths
        if is_normal(folder):  # `Normal - Jane Doe` counts for less: it may be a patient's folder
            normals.add(level)
    # One patient among many may have a finding for a surname.
    levels = normals | {level for level, paths in findings.items() if paths >= len(chains) / 4}
    return min(levels, key=lambda level: (-findings[level], level), default=0)


@cache
def names_a_kind(folder: str) -> bool:
    """`control` does, and `control_07` is somebody."""
    return is_finding(folder) and not folder[-1].isdigit()


@cache
def names_no_patient(folder: str) -> bool:
    return names_a_kind(folder) or is_missing(folder) or folder.casefold() in PLAIN_FOLDERS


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
    if len(others) < len(classes) and (len(others) <= 1 or others <= LESIONS):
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
