"""Pretrained networks: the one feature extractor, and VGG for TS-GAN's texture loss."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from tqdm import tqdm

from tide.errors import UnavailableError
from tide.models.base import INFERENCE_BATCH, float_batches
from tide.models.blocks import conv, relu
from tide.models.trainer import best_device, cpu_has_bf16, place
from tide.names import DINO, RANDOM_FEATURES, VGG

BLOCKS = [0, 2, 5, 8, 11]  # all but the last are pooled, and the last two are kept patch by patch
DINO_SIDE = 112  # the multiple of its 14 px patches next above the frames' size
CPU_BATCH = 8  # as fast as more, in a quarter of the memory
PATCH_SIDE = 224  # where each patch is judged alone, so that one is about a small lesion's size


class Standardise(nn.Module):
    """Resize to a backbone's input size, then to its statistics, from pixels in [`black`, 1]."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, config: dict, size: int | None, black: float = 0.0) -> None:
        super().__init__()
        self.size, self.dtype = size, torch.float32
        self.register_buffer(
            "mean", black + (1 - black) * torch.tensor(config["mean"]).view(3, 1, 1)
        )
        self.register_buffer("deviation", (1 - black) * torch.tensor(config["std"]).view(3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        if self.size:
            images = F.interpolate(images, self.size, mode="bilinear", antialias=True)
        return ((images - self.mean) / self.deviation).to(self.dtype)


def fetch_weights(name: str, download: bool) -> str | None:
    """The path of a backbone's weights, from the Hugging Face cache or, if allowed, the hub."""
    if name == RANDOM_FEATURES:
        return None
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(f"timm/{name}", "model.safetensors")
    if isinstance(cached, str):
        return cached
    if not download:
        raise UnavailableError(
            f"The weights of {name} are not cached, and no download was asked for."
        )
    try:
        return hf_hub_download(f"timm/{name}", "model.safetensors")
    except Exception as error:  # the hub's client raises the errors of whichever library it uses
        raise UnavailableError(
            f"The weights of {name} cannot be fetched from huggingface.co ({type(error).__name__})."
        ) from error


def why_unavailable(name: str, download: bool = True) -> str:
    """Empty if the weights are to be had. Callers do without them, and pass the reason on."""
    try:
        fetch_weights(name, download)
    except UnavailableError as error:
        return str(error)
    return ""


def pretrained(name: str, side: int = DINO_SIDE) -> nn.Module:
    import timm  # slow to import

    source = {"file": fetch_weights(name, download=False)}
    options: dict = {"img_size": side} if name == DINO else {}
    model = timm.create_model(
        name, pretrained=True, num_classes=0, pretrained_cfg_overlay=source, **options
    )
    return model.eval().requires_grad_(False)


@lru_cache(1)
def load_backbone(name: str, side: int = DINO_SIDE, quick: bool = False) -> nn.Sequential:
    """A network from images in [0, 1] to pooled features. `fetch_weights` does the download.

    `quick` allows bf16 on a CPU that has it: three times the speed, for scores within about 1%.
    """
    if name == RANDOM_FEATURES:
        torch.manual_seed(0)
        stages = [relu(conv(i, o, stride=2)) for i, o in pairwise((3, 16, 32, 64))]
        standardise = Standardise({"mean": (0.5,) * 3, "std": (0.1,) * 3}, None)
        return nn.Sequential(standardise, *stages, nn.AdaptiveAvgPool2d(1), nn.Flatten()).eval()
    model = pretrained(name, side)
    config: dict = model.pretrained_cfg  # type: ignore[assignment]
    standardise = Standardise(config, side if name == DINO else config["input_size"][-1])
    if quick and best_device().type == "cpu" and cpu_has_bf16():
        standardise.dtype = torch.bfloat16
    return nn.Sequential(standardise, model.to(standardise.dtype))


class Patches(nn.Module):
    """A vision transformer's last patch tokens, as a map."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        return self.model.forward_intermediates(images, 1, norm=True)[1][0]  # type: ignore[operator]


class Layers(nn.Module):
    """A backbone's features pooled at several depths, and its patches.

    Texture shows in a vision transformer's early blocks, and has mostly gone by the last.
    """

    def __init__(self, name: str, side: int) -> None:
        super().__init__()
        self.is_random, self.network = (
            name == RANDOM_FEATURES,
            load_backbone(name, side, quick=True),
        )

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """[n, depths, features] and [n, features, grid, grid]."""
        if self.is_random:
            planes = self.network[:-2](images)
            return planes.mean((2, 3))[:, None], F.avg_pool2d(planes, 3)
        standardise, model = self.network
        last, maps = model.forward_intermediates(standardise(images), BLOCKS, norm=True)  # type: ignore[operator]
        pooled = [last[:, 0].float(), *(planes.float().mean((2, 3)) for planes in maps[:-1])]
        return torch.stack(pooled, 1), torch.cat(maps[-2:], 1).float()


@torch.no_grad()
def outputs(backbone: nn.Module, images: np.ndarray | list[np.ndarray]) -> Iterator[Any]:
    device = next(place(backbone).parameters()).device
    size = CPU_BATCH if device.type == "cpu" else INFERENCE_BATCH
    batches, total = float_batches(images, device, size), -(-len(images) // size)
    yield from map(backbone, tqdm(batches, "Features", total, leave=False, delay=5, disable=None))


def extract_features(name: str, images: np.ndarray, quick: bool = False) -> np.ndarray:
    """DINOv2 is shown large images at a size that keeps their detail."""
    backbone = load_backbone(name, DINO_SIDE if images.shape[1] <= DINO_SIDE else PATCH_SIDE, quick)
    return torch.cat([x.float().cpu() for x in outputs(backbone, images)]).numpy()


def extract_patches(name: str, images: np.ndarray) -> np.ndarray:
    """[n, grid, grid, features], from DINOv2 or from random features."""
    layers = load_backbone(name, PATCH_SIDE)
    backbone = (
        layers[:-2] if name == RANDOM_FEATURES else nn.Sequential(layers[0], Patches(layers[1]))
    )
    return torch.cat(
        [x.permute(0, 2, 3, 1).half().cpu() for x in outputs(backbone, images)]
    ).numpy()


def load_vgg_stages() -> list[nn.Module]:
    """VGG-16 for pixels in [-1, 1], cut after the first ReLU of each of its five blocks."""
    vgg = pretrained(VGG)
    layers = [Standardise(vgg.pretrained_cfg, None, black=-1.0), *vgg.features]  # type: ignore[arg-type, misc]
    return [nn.Sequential(*layers[start:end]) for start, end in pairwise((0, 3, 8, 13, 20, 27))]
