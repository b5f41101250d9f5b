"""Names, dates and logos that a recorder burned into the frames, and how they are hidden."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from tide.data import fixed_marks
from tide.data.fixed_marks import DARK, MOST_FRAMES
from tide.data.frames import Frames
from tide.data.lettering import mask_of

MARK = 60  # grey levels of anything drawn on the border
# Text that lies in one place in this many frames is taken to be there in the rest.
USUAL_SHARE, USUAL_SHARE_OF_A_PATIENT, LEAST_FRAMES = 1 / 3, 1 / 2, 2
PREVIEW_COLUMNS, PREVIEW_ROWS = 8, 8
GREEN = (0, 255, 0)


def border_of(images: np.ndarray) -> np.ndarray:
    side = images.shape[1]
    typical = np.median(images[:: -(-len(images) // 128)], axis=0)
    outer = np.hypot(*(np.indices((side, side)) - (side - 1) / 2)) > side / 2
    return ndimage.grey_closing(typical.max(2) < DARK, side // 16 + 1, mode="nearest") & outer


def painted_over(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Filled in from its surroundings. A generator would learn to draw black boxes."""
    if not mask.any():
        return image
    return cv2.inpaint(image * ~mask[..., None], mask.astype(np.uint8), 3, cv2.INPAINT_TELEA)


@dataclass(frozen=True, eq=False)
class Overlays:
    boxes: list[np.ndarray]  # of the text that was read in each frame
    usual: list[np.ndarray]  # for each frame, where frames like it have text or a fixed mark
    border: np.ndarray
    marks: np.ndarray  # bright in some frame where frames are black: a logo needs no reading

    @classmethod
    def of(cls, frames: Frames, boxes: list[np.ndarray]) -> "Overlays":
        def usual(chosen: np.ndarray, share: float) -> np.ndarray:
            found = (mask_of(boxes[i], frames.size) for i in chosen if len(boxes[i]))
            counts = sum(found, np.zeros((frames.size,) * 2, int))
            unread = fixed_marks.in_frames(frames.images[chosen[:: -(-len(chosen) // MOST_FRAMES)]])
            return unread | (counts >= max(LEAST_FRAMES, share * len(chosen)))

        everyone = usual(np.arange(len(frames)), USUAL_SHARE)
        own = {
            patient: everyone
            | usual(np.flatnonzero(frames.patients == patient), USUAL_SHARE_OF_A_PATIENT)
            for patient in set(frames.patients) - {""}
        }
        border = border_of(frames.images)
        inner = ndimage.minimum_filter(border, 5, mode="nearest")
        bright = inner & (frames.images.max(0).max(2) > MARK)
        marks = border & ndimage.maximum_filter(bright, frames.size // 48 * 2 + 3)
        return cls(
            boxes, [own.get(patient, everyone) for patient in frames.patients], border, marks
        )

    @property
    def found(self) -> np.ndarray:
        """The frames that have something to hide."""
        pairs = zip(self.boxes, self.usual, strict=True)
        return np.flatnonzero([bool(len(boxes) or usual.any()) for boxes, usual in pairs])

    def text(self, index: int) -> np.ndarray:
        mask = self.usual[index] | mask_of(self.boxes[index], len(self.border))
        return ndimage.maximum_filter(mask, 3) if mask.any() else mask

    def hidden(self, image: np.ndarray, index: int) -> np.ndarray:
        text = self.text(index)
        return painted_over(image, text) * ~(self.marks | (text & self.border))[..., None]


def preview(images: np.ndarray, masks: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """Rows of frames with their masks' edges in green, each above the same frames afterwards."""
    edged = images.copy()
    edged[ndimage.maximum_filter(masks, 3, axes=(1, 2)) & ~masks] = GREEN
    pairs = np.concatenate([edged, hidden], axis=1)
    columns = min(len(pairs), PREVIEW_COLUMNS)
    pairs = np.pad(pairs, ((0, -len(pairs) % columns), (0, 4), (0, 0), (0, 0)))
    return np.vstack([np.hstack(list(row)) for row in np.split(pairs, len(pairs) // columns)])


def previewed(found: np.ndarray, count: int) -> np.ndarray:
    """The frames with text, thinned out evenly if they are many; without any, a row of all."""
    pool, most = (found, PREVIEW_ROWS * PREVIEW_COLUMNS) if len(found) else (np.arange(count), 8)
    return pool[np.linspace(0, len(pool) - 1, min(most, len(pool))).astype(int)]
