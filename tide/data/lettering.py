"""Find writing in a picture, with RapidOCR. Only where it lies is kept, never what it says."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from tqdm import tqdm

from tide.data import in_memory
from tide.data.bulk import from_squares
from tide.data.files import File
from tide.data.frames import Frames
from tide.data.reader import Source
from tide.data.sources import listing_of
from tide.data.white import White
from tide.errors import DataError
from tide.machine import cores
from tide.names import KID

USUAL_SIDE, MOST_SIDE, STRIDE = 384, 768, 32
SECOND_LOOK = 0.7  # smaller, and after a quarter turn: the detector is best on level lines
LEAST_LENGTH = 1.25  # heights; the detector also boxes whole frames and single bubbles
# Bubbles and folds can read as a few characters, but seldom with this confidence for their number.
CONFIDENCE = {2: 0.98, 3: 0.85, 4: 0.75, 5: 0.6}
SUSPICION = {2: 0.6, 3: 0.3}  # for generated images: their text is garbled, and a redraw is cheap
OVERHANG, MARGIN = 0.8, 0.15  # heights, along and across a line: its ends are often missed
NO_BOXES = np.empty((0, 4, 2), np.float32)
ENGINE_LOCK, ENGINES = threading.Lock(), list[Any]()


def engine() -> Any:
    """Its weights are inside its package, and each thread's call takes one core."""
    with ENGINE_LOCK:
        if not ENGINES:
            os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime would report to its maker
            from rapidocr import RapidOCR

            settings = {
                "Global.log_level": "error",
                "Det.limit_side_len": STRIDE,
                "Det.thresh": 0.1,
                "Det.box_thresh": 0.15,
                "Rec.rec_img_shape": [3, 48, 48],  # lines are not padded to a usual length
                "EngineConfig.onnxruntime.intra_op_num_threads": 1,
                "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
            }
            ocr, blank = RapidOCR(params=settings), np.zeros((STRIDE, STRIDE, 3), np.uint8)
            for step in (True, False):  # each network is loaded by its first use
                ocr(blank, use_det=step, use_cls=False, use_rec=not step)
            ENGINES.append(ocr)
        return ENGINES[0]


def lines_in(pixels: np.ndarray) -> list[np.ndarray]:
    """Boxes that may hold a line, each with a long side first."""
    found = engine().text_det(pixels).boxes
    lines = []
    for box in NO_BOXES if found is None else found.astype(np.float32):
        first, second = np.linalg.norm(np.diff(box[:3], axis=0), axis=1)
        if max(first, second) > LEAST_LENGTH * min(first, second):
            lines.append(box if first > second else np.roll(box, -1, axis=0))
    return lines


def reads(pixels: np.ndarray, box: np.ndarray, bar: dict[int, float]) -> bool:
    from rapidocr.ch_ppocr_rec import TextRecInput
    from rapidocr.utils.process_img import get_rotate_crop_image

    line = get_rotate_crop_image(pixels, box)
    for way_up in (line, line[::-1, ::-1]):
        read = engine().text_rec(TextRecInput(np.ascontiguousarray(way_up)))
        count = sum(map(str.isalnum, read.txts[0]))
        if read.scores[0] >= bar.get(min(count, max(bar)), np.inf):
            return True
    return False


def widened(box: np.ndarray) -> np.ndarray:
    along, across = box[1] - box[0], box[3] - box[0]
    along = along * OVERHANG * np.linalg.norm(across) / np.linalg.norm(along)
    return box + np.outer([-1, 1, 1, -1], along) + np.outer([-1, -1, 1, 1], MARGIN * across)


def find_text(picture: Image.Image, bar: dict[int, float] = CONFIDENCE) -> np.ndarray:
    """[lines, 4 corners, x and y] in a square picture, as shares of its side."""
    side = np.clip(picture.width, min(2 * picture.width, USUAL_SIDE), MOST_SIDE)
    boxes: list[np.ndarray] = []
    for turns, scale in enumerate((1, SECOND_LOOK)):
        seen = STRIDE * max(2, round(scale * side / STRIDE - 0.01))
        resized = np.asarray(picture.resize((seen, seen), Image.Resampling.BICUBIC))
        pixels, known = np.rot90(resized, turns)[..., ::-1].copy(), mask_of(boxes, STRIDE * 2)
        for box in lines_in(pixels):
            placed = (np.c_[seen - box[:, 1], box[:, 0]] if turns else box) / seen
            is_new = (mask_of([placed], len(known)) & ~known).sum() > len(known) // 8
            if (is_new or not boxes) and reads(pixels, box, bar):
                boxes.append(widened(placed))
    return np.array(boxes, np.float32).reshape(-1, 4, 2)


def text_in(
    images: Sequence[np.ndarray] | np.ndarray, bar: dict[int, float] = CONFIDENCE
) -> list[np.ndarray]:
    """`find_text` on each image, on every core."""
    with ThreadPoolExecutor(cores()) as pool:
        found = pool.map(lambda image: find_text(Image.fromarray(image), bar), images)
        return list(
            tqdm(found, "Looking for text", len(images), leave=False, delay=3, disable=None)
        )


def text_of(frames: Frames, source: Source) -> list[np.ndarray]:
    """`find_text` on each frame's file or picture, at its own size; `Frames` have no other."""
    if isinstance(source, Frames):
        return text_in(frames.images)
    if not isinstance(source, str | Path):
        given = in_memory.by_name(source)
        return text_in([np.asarray(in_memory.square_of(given[n].picture)) for n in frames.names])
    wanted, listing = set(frames.names.tolist()), listing_of(source)

    def found() -> Iterator[File]:
        return (file for file in listing.files() if str(file.path) in wanted)

    is_kid = frames.layout == KID
    read = from_squares(find_text, found(), MOST_SIDE, [], White(found), is_kid)
    boxes = {str(path): lines for path, lines in read}
    if lost := wanted - boxes.keys():
        raise DataError(f"{min(lost)} was changed or removed while it was being read.")
    return [boxes[name] for name in frames.names]


def mask_of(boxes: Sequence[np.ndarray] | np.ndarray, size: int) -> np.ndarray:
    sheet = Image.new("1", (size, size))
    for box in boxes:
        ImageDraw.Draw(sheet).polygon((box * size).ravel().tolist(), 1, 1)
    return np.array(sheet)
