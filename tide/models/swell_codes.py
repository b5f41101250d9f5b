"""A frame as Swell draws it: six traits, a quarter-size picture, and the detail that it lacks."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy.fft import dct
from torch import Tensor, nn

from tide.models.patches import PATCH, Whitening

TRAITS = 6  # mean red, green and blue; the logarithms of contrast, detail and grain
CHANNELS = 12  # of both codes
MOST_CLUSTERS, FRAMES_A_CLUSTER = 4, 50


def shrink(tissue: Tensor) -> Tensor:
    return F.avg_pool2d(tissue, PATCH)


def enlarge(small: Tensor) -> Tensor:
    return F.interpolate(small, scale_factor=PATCH, mode="bilinear")


def traits_of(tissue: Tensor) -> Tensor:
    small = shrink(tissue)
    colour = small.mean((2, 3), keepdim=True)
    detail = (tissue - enlarge(small)).mean(1, keepdim=True)
    sizes = [part.square().mean((1, 2, 3)).sqrt() for part in (small - colour, detail)]
    grain = detail.diff(dim=2).diff(dim=3).abs().mean((1, 2, 3))
    return torch.cat([colour.flatten(1), (torch.stack([*sizes, grain], 1) + 1e-3).log()], dim=1)


def colour_contrast_detail(traits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    planes = traits[:, :, None, None]
    return planes[:, :3], planes[:, 3:4].exp(), planes[:, 4:5].exp()


class TraitPrior(nn.Module):
    """A small Gaussian mixture for each class. Small flows get a frame's overall colour wrong."""

    mean: Tensor
    whitening: Tensor
    shares: Tensor
    centres: Tensor
    spreads: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(TRAITS))
        self.register_buffer("whitening", torch.eye(TRAITS))
        self.register_buffer("shares", torch.zeros(classes, MOST_CLUSTERS))
        self.register_buffer("centres", torch.zeros(classes, MOST_CLUSTERS, TRAITS))
        self.register_buffer("spreads", torch.zeros(classes, MOST_CLUSTERS, TRAITS, TRAITS))

    def fit(self, traits: Tensor, labels: np.ndarray) -> None:
        from sklearn.mixture import GaussianMixture  # slow to import, and drawing does not need it

        self.mean.copy_(traits.mean(0))
        root = torch.linalg.cholesky(traits.T.cov(correction=0) + 1e-5 * torch.eye(TRAITS))
        self.whitening.copy_(root.inverse().T)
        for label in np.unique(labels):
            own = self.whiten(traits[labels == label]).double().numpy()
            distinct = len(np.unique(own, axis=0))
            k = int(np.clip(distinct // FRAMES_A_CLUSTER, 1, MOST_CLUSTERS))
            # Doubled, since scikit-learn refuses a class of one frame.
            mixture = GaussianMixture(k, reg_covar=0.02, random_state=0).fit(np.tile(own, (2, 1)))
            self.shares[label, :k] = torch.tensor(mixture.weights_)
            self.centres[label, :k] = torch.tensor(mixture.means_)
            self.spreads[label, :k] = (
                root @ torch.tensor(np.linalg.cholesky(mixture.covariances_)).float()
            )
            self.centres[label] = self.centres[label] @ root.T + self.mean

    def whiten(self, traits: Tensor) -> Tensor:
        return (traits - self.mean) @ self.whitening

    def draw(self, noise: Tensor, label: int) -> Tensor:
        """From [n, 1 + TRAITS] of normal noise; the first number picks the cluster."""
        bounds = self.shares[label].cumsum(0) / self.shares[label].sum()
        cluster = (torch.special.ndtr(noise[:, :1]) > bounds).sum(1)
        return (
            self.centres[label, cluster]
            + (self.spreads[label, cluster] @ noise[:, 1:, None])[..., 0]
        )


class CoarseCode(nn.Module):
    """The small picture without its colour and contrast, and with its spectrum half flattened."""

    cosines: Tensor
    gain: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        basis = torch.tensor(dct(np.eye(side), axis=0, norm="ortho")).float()
        self.register_buffer("cosines", basis, persistent=False)
        self.register_buffer("gain", torch.ones(3, side, side))
        self.colours = Whitening(1, 3)

    def fit(self, small: Tensor, traits: Tensor) -> None:
        colour, contrast, _ = colour_contrast_detail(traits)
        plain = (small - colour) / contrast
        self.colours.fit(plain)
        self.colours.scale.fill_(1)
        power = (self.cosines @ self.colours(plain) @ self.cosines.T).square().mean(0) + 1e-6
        power[:, 0, 0] = power[:, 0, 1]
        self.gain.copy_(power**-0.25 / power.sqrt().mean().sqrt())

    def filtered(self, planes: Tensor, gain: Tensor) -> Tensor:
        return self.cosines.T @ (gain * (self.cosines @ planes @ self.cosines.T)) @ self.cosines

    def forward(self, small: Tensor, traits: Tensor) -> Tensor:
        colour, contrast, _ = colour_contrast_detail(traits)
        planes = self.colours((small - colour) / contrast)
        return F.pixel_unshuffle(self.filtered(planes, self.gain), 2)

    def invert(self, code: Tensor, traits: Tensor) -> Tensor:
        """Guidance inflates the contrast, so it is set back to the traits'."""
        colour, contrast, _ = colour_contrast_detail(traits)
        plain = self.colours.invert(self.filtered(F.pixel_shuffle(code, 2), 1 / self.gain))
        plain = plain - plain.mean((2, 3), keepdim=True)
        return colour + contrast * plain / (plain.std((1, 2, 3), keepdim=True) + 1e-6)


class DetailCode(nn.Module):
    """Half-whitened 4x4 patches of what the small picture misses."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = Whitening(PATCH, CHANNELS)

    def residual(self, tissue: Tensor, traits: Tensor) -> Tensor:
        return (tissue - enlarge(shrink(tissue))) / colour_contrast_detail(traits)[2]

    def fit(self, tissue: Tensor, traits: Tensor) -> None:
        self.patches.fit(self.residual(tissue, traits))
        self.patches.scale.copy_((self.patches.scale * self.patches.scale.mean()).sqrt())

    def forward(self, tissue: Tensor, traits: Tensor) -> Tensor:
        return self.patches(self.residual(tissue, traits))

    def context(self, small: Tensor, traits: Tensor) -> Tensor:
        """The small picture, and its own finest detail."""
        rough = small - F.avg_pool2d(small, 3, 1, 1, count_include_pad=False)
        return torch.cat([4 * (small - 0.4), rough / colour_contrast_detail(traits)[2]], dim=1)

    def invert(self, code: Tensor, small: Tensor, traits: Tensor) -> Tensor:
        return enlarge(small) + self.patches.invert(code) * colour_contrast_detail(traits)[2]
