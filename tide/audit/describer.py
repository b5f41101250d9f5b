"""A small network that describes each site of a picture, and the picture as a whole.

A site is read as angular harmonics on rings. Turning it to face its own gradient, and taking it
with its mirror image, makes the description blind to turns and flips. The rest is learned.
"""

from functools import cache
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from tide.audit.light import SIDE, pattern, places

WEIGHTS = Path(__file__).with_name("describer.safetensors")
SIDES = (SIDE, 33)  # a zoomed copy's sites find their like at the other scale
STRIDE, PATCH = 3, 17
RADII, HARMONICS = (1.1, 2.3, 3.6, 5.1, 6.8), 6
HIDDEN, POOLED, LOCAL, GIST = 128, 320, 32, 128
GRID = torch.cat([places(side // STRIDE).flatten(0, 1) for side in SIDES])
IN_DISC = torch.nonzero(GRID.norm(dim=1) < 0.95)[:, 0]
SITES = GRID[IN_DISC]  # [sites, x and y]
IS_FINE = IN_DISC < (SIDE // STRIDE) ** 2
WINDOW_OFFSET, WINDOW_RADIUS = 0.45, 0.5
ASKED_WINDOWS = 6  # an image is looked up by its first few, among all of each frame's


def windows() -> Tensor:
    """[windows, sites]: the whole at the coarse scale; at the fine, the middle and 8 around it."""
    around = WINDOW_OFFSET * (1j * torch.pi / 4 * torch.tensor([0, 2, 4, 6, 1, 3, 5, 7])).exp()
    distances = (torch.view_as_complex(SITES) - F.pad(around, (1, 0))[:, None]).abs()
    return torch.cat([~IS_FINE[None], IS_FINE * (-((distances / WINDOW_RADIUS) ** 3) / 2).exp()])


def ring_filters() -> Tensor:
    """[rings x harmonics x (real, imaginary), 1, PATCH, PATCH]."""
    offsets = torch.view_as_complex(PATCH / 2 * places(PATCH))
    radii = torch.tensor(RADII).view(-1, 1, 1, 1)
    rings = (-((offsets.abs() - radii) / (0.75 + radii / 16)).square()).exp()
    waves = (1j * torch.arange(HARMONICS).view(-1, 1, 1) * offsets.angle()).exp()
    waves[1:, PATCH // 2, PATCH // 2] = 0  # the centre has no angle
    filters = 2 * waves * rings / rings.sum((2, 3), keepdim=True)
    return torch.view_as_real(filters).movedim(-1, 2).flatten(0, 2)[:, None]


class Describer(nn.Module):
    filters: Tensor
    windows: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("filters", ring_filters(), persistent=False)
        self.register_buffer("windows", windows(), persistent=False)
        self.enter = nn.Linear(2 * len(RADII) * HARMONICS, HIDDEN)
        self.mix, self.deepen = nn.Linear(HIDDEN, HIDDEN), nn.Linear(HIDDEN, HIDDEN)
        self.local, self.widen = nn.Linear(HIDDEN, LOCAL), nn.Linear(HIDDEN, POOLED)
        self.gist = nn.Sequential(nn.BatchNorm1d(POOLED), nn.Linear(POOLED, GIST))

    def rings(self, light: Tensor) -> tuple[Tensor, Tensor]:
        """Complex [n, sites, rings, harmonics], and [n, sites, 1]: whether each site is seen."""
        found, seen = [], []
        for side in SIDES:
            scaled = F.interpolate(light * light[:, 1:], side, mode="bilinear", antialias=True)
            plane, share = scaled.split(1, dim=1)
            detail = pattern(plane / (share + 1e-6), share, 0.5, 2.5)
            found.append(F.conv2d(detail, self.filters, None, STRIDE, (PATCH - STRIDE) // 2))
            seen.append(F.avg_pool2d(share, STRIDE) > 0.5)
        parts, shown = (
            torch.cat([x.flatten(2).mT for x in maps], 1)[:, IN_DISC] for maps in (found, seen)
        )
        return torch.view_as_complex(parts.unflatten(2, (len(RADII), HARMONICS, 2))), shown

    def poses(self, rings: Tensor) -> Tensor:
        """[4, n, sites, features]: facing the inner and the outer gradient, and each mirrored."""
        gradients = torch.stack([rings[:, :, :3, 1].sum(2), rings[:, :, 3:, 1].sum(2)])
        angles = gradients.angle()[..., None, None] * torch.arange(HARMONICS)
        faced = torch.view_as_real(rings * torch.complex(angles.cos(), -angles.sin())).flatten(3)
        return torch.cat([faced, faced * torch.tensor([1.0, -1.0]).repeat(faced.shape[3] // 2)])

    def describe(self, poses: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
        hidden = F.silu(self.mix(F.silu(self.enter(poses)))).sum(0)
        hidden = F.layer_norm(hidden + F.silu(self.deepen(hidden)), [HIDDEN])
        shares = F.normalize(self.windows * seen.mT, p=1, dim=2)
        pooled = (shares @ F.silu(self.widen(hidden)).square()).float()
        gists = self.gist((pooled + 1e-3).sqrt().flatten(0, 1)).view(len(seen), -1, GIST)
        sites = F.normalize(self.local(hidden).float(), dim=2) * seen
        return F.normalize(gists.float(), dim=2) * (shares.sum(2, keepdim=True) > 0), sites

    def forward(self, light: Tensor) -> tuple[Tensor, Tensor]:
        """Unit vectors: [n, windows, GIST] and [n, sites, LOCAL]; 0 where nothing is seen."""
        rings, seen = self.rings(light)
        return self.describe(self.poses(rings), seen)


@cache
def shipped_describer() -> Describer:
    with torch.random.fork_rng([]):  # building it must not move a caller's random stream
        network = Describer()
    network.load_state_dict(load_file(WEIGHTS))
    return network.eval().requires_grad_(False)
