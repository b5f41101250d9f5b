"""How many patients and scenes each class rests on.

A generator of one lesion draws blurred versions of that lesion. None matches a single frame, so the
audit passes them, and yet each shows that patient.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tide.audit.index import MOST_THRESHOLD, OVER_CHANCE, Audit
from tide.data.frames import Frames

NEIGHBOURS, LEAST_LINK = 7, 0.45  # one scene's frames are less alike than a copy
SAMPLED = 200  # frames of a class in which its scenes are counted
MOST_FROM_ONE, MOST_FROM_TWO = 0.5, 0.8


def largest_shares(groups: np.ndarray) -> tuple[float, float]:
    """The share of the frames in the largest group, and in the largest two."""
    counts = np.sort(np.unique(groups, return_counts=True)[1])
    return float(counts[-1] / len(groups)), float(counts[-2:].sum() / len(groups))


def is_narrow(one: float, two: float) -> bool:
    return one > MOST_FROM_ONE or two > MOST_FROM_TWO


class Support(NamedTuple):
    patients: int  # 0 where they are unknown
    scenes: int  # among the frames sampled
    largest_share: float  # of one patient or one scene
    thin: str  # why the class is too thin to share; "" if it is not


def scenes_of(frames: Frames) -> np.ndarray:
    """Frames are of one scene if a chain of matches joins them."""
    _, first, picture = np.unique(frames.fingerprints(), return_index=True, return_inverse=True)
    audit = Audit.of(frames.images[first])
    others, scores = audit.closest(audit.frames, NEIGHBOURS)
    linked = scores >= np.clip(audit.chance + OVER_CHANCE, LEAST_LINK, MOST_THRESHOLD)
    links = (np.ones(linked.sum()), (np.nonzero(linked)[0], others[linked]))
    graph = sparse.coo_array(links, (len(first),) * 2)
    return sparse.csgraph.connected_components(graph, directed=False)[1][picture]


def support_of(frames: Frames, label: str) -> Support:
    own = np.flatnonzero(frames.labels == label)
    patients, groups = frames.patients[own], {}
    if all(patients):
        groups["patient"] = patients
    groups["scene"] = scenes_of(frames[own[:: -(-len(own) // SAMPLED)]])
    shares = {kind: largest_shares(members) for kind, members in groups.items()}
    reasons = [
        f"one {kind} gives {one:.0%} of its frames"
        if one > MOST_FROM_ONE
        else f"two {kind}s give {two:.0%} of its frames"
        for kind, (one, two) in shares.items()
        if is_narrow(one, two)
    ]
    largest = round(max(one for one, _ in shares.values()), 3)
    counts = len(set(patients) - {""}), len(set(groups["scene"]))
    return Support(*counts, largest, reasons[0] if reasons else "")
