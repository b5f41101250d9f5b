"""Class names go into shared sets and reports, so they must not name a patient."""

import re
from dataclasses import replace

import numpy as np

from tide.data import layouts
from tide.data.frames import Frames
from tide.data.reader import gist
from tide.errors import DataError

PATIENT_ID = re.compile(r"(patient|pat|pt|p|subject|subj|case|mrn|id)[-_ ]?\d+|[0-9a-f]{16}")


def with_safe_classes(frames: Frames) -> Frames:
    """A lone class is only a folder's name, which may be a patient's."""
    classes = list(frames.class_counts)
    if len(classes) == 1 and not layouts.is_known_class(classes[0]):
        return replace(frames, labels=np.full(len(frames), "frames"))
    patients = set(map(gist, set(frames.patients)))
    if named := [c for c in classes if gist(c) in patients or PATIENT_ID.fullmatch(gist(c))]:
        raise DataError(
            f"The classes {named[:5]} look like patients, and would name them in what you share. "
            "Sort the frames into class/patient folders."
        )
    return frames
