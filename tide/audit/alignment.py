"""Lay a frame over an image, and measure how well the two agree."""

import math

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tide.audit.describer import IS_FINE, SITES
from tide.audit.light import SIDE, blurred, pattern, places

MATCHES, TOLERANCE = 48, 0.11  # the sites that a pose is fitted to; of half the side
ASKED = ~IS_FINE | (torch.arange(len(SITES)) % 2 == 0)  # half the fine sites are enough
MOST_ZOOM = 2.2
ROUNDS = 3
ALIGNING_BAND, COMPARING_BAND = (1.0, 3.0), (0.5, 2.0)
BEND_COST = 0.02
PLACES = places(SIDE).flatten(0, 1)
X, Y = PLACES.T
TERMS = torch.stack([X, Y, X**0, X * X, X * Y, Y * Y], dim=1)  # a pose, then a gentle bend
TURNS = torch.arange(8) * math.pi / 4
# The whole picture, and each half of it: part of an image may come from elsewhere.
REGIONS = torch.cat(
    [X[None] ** 0, TURNS.cos()[:, None] * X + TURNS.sin()[:, None] * Y > 0.06]
).float()
FULL_AREA, AREA_POWER = math.pi / 4 * SIDE**2, 0.4  # a smaller overlap is weaker evidence
FREQUENCIES = torch.hypot(torch.fft.fftfreq(SIDE)[:, None], torch.fft.rfftfreq(SIDE))
FINEST = 0.25  # cycles a pixel: what a blurred copy still has
RINGS = (-(SIDE * FREQUENCIES.view(-1, 1) - torch.arange(35)).square() / 2).exp()


def poses(asked: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    """From an image's sites and some frames', an affine map to each, and the sites that agree."""
    likeness = asked[ASKED].float() @ known.float().mT  # [frames, the image's sites, theirs]
    best, partners = likeness.amax(2), torch.from_numpy(likeness.numpy().argmax(2))
    # A site counts for more if its partner has no better one.
    chosen = (2 * best - likeness.amax(1).gather(1, partners)).topk(MATCHES).indices
    starts, ends = SITES[ASKED][chosen].numpy(), SITES[partners.gather(1, chosen)].numpy()
    maps, support = np.zeros((len(known), 2, 3), np.float32), np.zeros(len(known), np.float32)
    for pair, (start, end) in enumerate(zip(starts, ends, strict=True)):
        found, agree = cv2.estimateAffine2D(start, end, None, cv2.RANSAC, TOLERANCE, 120, 0.98, 2)
        if found is not None:
            maps[pair], support[pair] = found, agree.sum()
    zooms = np.linalg.svd(maps[:, :, :2], compute_uv=False)
    plausible = (zooms[:, 0] < MOST_ZOOM) & (zooms[:, 1] > 1 / MOST_ZOOM)
    return torch.from_numpy(maps).mT, torch.from_numpy(support * plausible)


def patterns(
    image: Tensor, frame: Tensor, warp: Tensor, band: tuple[float, float]
) -> tuple[Tensor, Tensor]:
    """Both pictures' patterns where they overlap, in the image's geometry; and that overlap."""
    grid = (TERMS @ warp).view(-1, SIDE, SIDE, 2)
    light, seen = F.grid_sample(frame, grid, align_corners=False).split(1, dim=1)
    overlap = image[:, 1:] * (seen > 0.9)
    return pattern(torch.cat([image[:, :1], light], dim=1), overlap, *band), overlap


def refined(warp: Tensor, both: Tensor, overlap: Tensor) -> Tensor:
    """One Gauss-Newton step, which trusts the places that already agree."""
    own, other = both.unbind(1)
    agreement = blurred(own * other, 4) / (blurred(own * own + other * other, 4) / 2 + 1e-3)
    trust = (agreement.relu().square() * (blurred(overlap[:, 0], 0.8) > 0.95)).flatten(1)[:, None]
    down, right = torch.gradient((own + other) * SIDE / 4, dim=(1, 2))
    slopes = (torch.stack([right, down], 1).flatten(2)[:, :, None] * TERMS.T).flatten(1, 2)
    weighted = slopes * trust
    normal = weighted @ slopes.mT
    damping = BEND_COST * normal.diagonal(dim1=1, dim2=2).mean(1)[:, None, None] + 1e-3
    errors = weighted @ (own - other).flatten(1)[:, :, None]
    step = torch.linalg.solve(normal + damping * torch.eye(12), errors).view(-1, 2, 6).mT
    return warp + step @ warp[:, :2]


def whitened(both: Tensor, overlap: Tensor) -> Tensor:
    """Every scale of detail counts alike, as does every place: unrelated frames share folds."""
    spectra = torch.fft.rfft2(both * (2 * blurred(overlap, 2) - 1).relu().square())
    power = (spectra.real.square() + spectra.imag.square()).flatten(2)
    power = power @ (RINGS / RINGS.sum(0)) @ (RINGS.T / RINGS.sum(1))
    gain = (power + 1e-3 * power.amax(2, keepdim=True) + 1e-6).rsqrt().view(spectra.shape)
    white = torch.fft.irfft2(spectra * gain * (-((FREQUENCIES / FINEST) ** 4)).exp()) * overlap
    energy = white.square()
    return white / (blurred(energy, 3) + 0.1 * energy.mean((2, 3), keepdim=True) + 1e-9).sqrt()


def similarities(images: Tensor, frames: Tensor, pose: Tensor) -> Tensor:
    """Each pair's correlation once aligned, over the whole overlap or its best half."""
    warp = F.pad(pose, (0, 0, 0, 3))
    for _ in range(ROUNDS):
        warp = refined(warp, *patterns(images, frames, warp, ALIGNING_BAND))
    both, overlap = patterns(images, frames, warp, COMPARING_BAND)
    a, b = whitened(both, overlap).flatten(2).unbind(1)
    shared, own, other, area = torch.stack([a * b, a * a, b * b, overlap.flatten(1)]) @ REGIONS.T
    correlation = (shared / (own * other + 1e-12).sqrt()).clamp(0, 0.999)
    return (correlation.atanh() * (area / FULL_AREA) ** AREA_POWER).tanh().amax(1)
