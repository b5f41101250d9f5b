"""The explicit mosaic: each frame is bent to fit those before it, and all are fused."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F

from tide.atlas.cases import LUMA, SIDE, Case
from tide.atlas.filters import smooth
from tide.atlas.registration import Track, moving_detail, register
from tide.atlas.sift import depth
from tide.atlas.whole_frames import WholeFrames
from tide.atomic import new_png, write_atomically
from tide.data.decode import encode_png

ZOOM = 3  # of the picture that is written, over the frames that are registered
FLOW_STEP = 4  # pixels between the points at which a bend is worked out
# Lucas-Kanade passes: how much the frames are blurred, and the window's width.
PASSES = ((2.5, 28.0), (1.5, 20.0), (0.6, 14.0), (0.6, 10.0))
CENTRE_BIAS = 24  # a frame's middle outweighs its rim, so that few frames blend at any point
REST = SIDE / 10  # a frame this near to an earlier one shows nothing new, and would only blur it
GAP = 8


class Piece(NamedTuple):
    picture: np.ndarray  # uint8 [h, w, 3]
    covered: np.ndarray


def warp(planes: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """[c, h, w], read at each pixel plus `flow`, which is in pixels of a registered frame."""
    shape = planes.shape[1:]
    offsets = F.interpolate(torch.from_numpy(flow)[None], shape, mode="bilinear")
    places = F.affine_grid(torch.eye(2, 3)[None], [1, 1, *shape], align_corners=False)
    registered = FLOW_STEP * torch.tensor(flow.shape[:0:-1])  # width, height
    places = places + offsets.flip(1).permute(0, 2, 3, 1) * (2 / registered)
    return F.grid_sample(torch.from_numpy(planes)[None], places, align_corners=False)[0].numpy()


def bend(frame: np.ndarray, target: np.ndarray, shared: np.ndarray, flow: np.ndarray) -> np.ndarray:
    for blur, window in PASSES:
        moved = warp(frame[None], flow)[0]
        y, x = (smooth((moved + target) / 2, blur, 1, orders) for orders in ((1, 0), (0, 1)))
        error = smooth(target - moved, blur)
        sums = smooth(
            shared * np.stack([y * y, x * x, x * y, y * error, x * error]), window, FLOW_STEP
        )
        yy, xx, xy, ye, xe = sums
        damping = 0.05 * (yy + xx).mean() + 1e-6
        yy, xx = yy + damping, xx + damping
        flow = flow + np.stack([xx * ye - xy * xe, yy * xe - xy * ye]) / (yy * xx - xy**2)
    return flow


def fuse(
    frames: np.ndarray, detail: np.ndarray, positions: np.ndarray, mask: np.ndarray, rigid: bool
) -> Piece:
    """`frames` may be a whole multiple larger than the others, which are as registered."""
    zoom, corners = frames.shape[1] // len(mask), positions.round().astype(int)
    height, width = mask.shape
    weight = np.exp(CENTRE_BIAS * (depth(mask) / depth(mask).max() - 1)) * mask
    large_weight = np.kron(weight, np.ones((zoom, zoom), np.float32))[None]
    guide = np.zeros((2, *(corners.max(0) + mask.shape)), np.float32)
    fused = np.zeros((4, *(zoom * (corners.max(0) + mask.shape))), np.float32)
    for frame, own, position, (top, left) in zip(frames, detail, positions, corners, strict=True):
        seen = guide[:, top : top + height, left : left + width]
        flow = np.empty((2, height // FLOW_STEP, width // FLOW_STEP), np.float32)
        flow[:] = ((top, left) - position)[:, None, None]
        if not rigid:
            flow = bend(
                own, seen[0] / (seen[1] + 1e-20), (seen[1] > 1e-10) & (weight > 1e-10), flow
            )
        seen += warp(np.stack([own * weight, weight]), flow)
        weighted = np.concatenate([frame.transpose(2, 0, 1) * large_weight, large_weight])
        fused[:, zoom * top : zoom * (top + height), zoom * left : zoom * (left + width)] += warp(
            weighted, flow
        )
    picture = (fused[:3] / (fused[3] + 1e-30)).transpose(1, 2, 0)
    return Piece(picture.round().clip(0, 255).astype(np.uint8), fused[3] > 0)


def showing_more(track: Track) -> Iterator[list[int]]:
    """Each piece's frames that are fused."""
    for members in track.members():
        used = [members[0]]
        for index in members:
            if np.linalg.norm(track.positions[used] - track.positions[index], axis=1).min() > REST:
                used.append(index)
        yield used


def pieces(
    case: Case, track: Track, large: dict[int, np.ndarray] | None = None, rigid: bool = False
) -> Iterator[Piece]:
    """`large` may hold larger copies of the frames that are fused."""
    detail = moving_detail(case.grey(), case.in_view)
    for used in showing_more(track):
        frames = np.stack([(large or case.frames)[index] for index in used])
        yield fuse(frames, detail[used], track.positions[used], case.in_view, rigid)


def sharpness(piece: Piece) -> float:
    """Mean gradient, away from the edge."""
    slopes = np.hypot(*np.gradient(piece.picture @ LUMA))
    return float(slopes[depth(piece.covered) > 3].mean())


def shelve(pictures: list[np.ndarray]) -> np.ndarray:
    """The pieces in their order, in rows, on a sheet that is roughly square."""
    area = sum((p.shape[0] + GAP) * (p.shape[1] + GAP) for p in pictures)
    width = max(int(1.2 * area**0.5), *(p.shape[1] for p in pictures))
    corners, top, left, bottom = [], 0, 0, 0
    for picture in pictures:
        if left + picture.shape[1] > width:
            top, left = bottom + GAP, 0
        corners.append((top, left))
        left, bottom = left + picture.shape[1] + GAP, max(bottom, top + picture.shape[0])
    right = max(x + p.shape[1] for (_, x), p in zip(corners, pictures, strict=True))
    sheet = np.zeros((bottom, right, 3), np.uint8)
    for (y, x), picture in zip(corners, pictures, strict=True):
        sheet[y : y + picture.shape[0], x : x + picture.shape[1]] = picture
    return sheet


def mosaic(video: str | Path, out: str | Path) -> Track:
    """Write a video's pieces side by side as one PNG, at 576 px for a frame's shorter side."""
    out, footage = new_png(out, video), WholeFrames(video)
    width, height = (FLOW_STEP * round(SIDE * x / FLOW_STEP) for x in footage.proportions)
    case = Case(footage.name, "", "", np.stack([x for _, x in footage.sized(width, height)]))
    track = register(case.grey(), case.in_view)
    wanted = {index for used in showing_more(track) for index in used}
    large = dict(footage.sized(ZOOM * width, ZOOM * height, wanted))
    fused = [piece.picture for piece in pieces(case, track, large)]
    write_atomically(out, encode_png(shelve(fused)))
    return track
