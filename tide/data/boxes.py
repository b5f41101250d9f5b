"""Where the lesions are: Kvasir-Capsule's boxes, the phantom's, and frames with them erased."""

from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
from scipy import ndimage

from tide.data import kvasir
from tide.data.frames import Frames
from tide.data.overlays import painted_over
from tide.data.phantom import phantom
from tide.errors import DataError

KVASIR_SIDE = 336  # of the frames that the boxes were drawn on
CORNERS = {axis: [f"{axis}{corner}" for corner in range(1, 5)] for axis in "xy"}
VISIBLE = 20  # grey levels by which the phantom's lesion changes a pixel


def kvasir_masks(frames: Frames, source: Path | None, download: bool) -> np.ndarray:
    """[n, size, size]: true inside each abnormal frame's boxes. Some have none."""
    file = kvasir.metadata_file(source, download)
    try:
        columns = ["filename", *CORNERS["x"], *CORNERS["y"]]
        boxes = pd.read_csv(file, sep=";", usecols=columns, index_col="filename").astype(float)
    except ValueError as error:
        raise DataError(
            f"{file} is not as its owners wrote it. Delete it or replace it."
        ) from error
    boxes = boxes.dropna() * frames.size / KVASIR_SIDE
    masks = np.zeros((len(frames), frames.size, frames.size), bool)
    for index in np.flatnonzero(frames.targets):
        for _, box in boxes[boxes.index == PurePosixPath(frames.names[index]).name].iterrows():
            masks[index, span(box[CORNERS["y"]]), span(box[CORNERS["x"]])] = True
    return masks


def span(corners: pd.Series) -> slice:
    return slice(max(0, int(corners.min())), int(np.ceil(corners.max())))


def phantom_masks(videos: int = 12, length: int = 16, size: int = 48) -> np.ndarray:
    """The boxes of `phantom` with these arguments."""
    ill, healed = (phantom(videos, length, size, healed=x).images for x in (False, True))
    changed = abs(ill.astype(int) - healed).max(3) > VISIBLE
    return changed.any(2)[:, :, None] & changed.any(1)[:, None, :]


def with_lesions_erased(frames: Frames, masks: np.ndarray) -> Frames:
    """Each box is filled from its surroundings.

    A frame without one borrows another frame's, or the smooth patch would give the class away.
    """
    is_boxed = masks.any((1, 2))
    borrowed = masks[np.random.default_rng(0).choice(np.flatnonzero(is_boxed), len(masks))]
    chosen = np.where(is_boxed[:, None, None], masks, borrowed)
    wider = ndimage.maximum_filter(chosen, 3, axes=(1, 2))  # the filling starts from the rim
    return replace(frames, images=np.stack(list(map(painted_over, frames.images, wider))))
