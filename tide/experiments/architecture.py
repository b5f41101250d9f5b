"""Figs. 1 and 2 start here: layers and shapes, read off the models by running them."""

import pandas as pd
import torch
from torch import nn

from tide.experiments.generation import build
from tide.experiments.run import Run
from tide.models.base import count_parameters
from tide.models.blocks import MultiscaleBlock
from tide.models.tide_full import Tide
from tide.models.vae import Vae
from tide.profiles import PAPER, TIDE
from tide.records import Record

LAYER_NAMES = {
    MultiscaleBlock: "block",
    nn.PixelUnshuffle: "patches",
    nn.PixelShuffle: "pixels",
    nn.Conv2d: "conv",
    nn.ConvTranspose2d: "tconv",
    nn.Linear: "dense",
}


def layers(model: Vae, size: int) -> pd.DataFrame:
    """One row for each layer, with the shape that it gives; reshapes and norms are passed over."""
    rows = []
    inputs = {
        "encoder": torch.zeros(1, 3, size, size),
        "decoder": torch.zeros(1, model.noise_size),
    }
    for part, x in inputs.items():
        for layer in getattr(model, part):
            x = layer(x)
            if name := LAYER_NAMES.get(
                type(layer[0] if isinstance(layer, nn.Sequential) else layer)
            ):
                side = x.shape[2] if x.dim() == 4 else 0
                rows.append({"part": part, "layer": name, "channels": x.shape[1], "side": side})
    return pd.DataFrame(rows)


def block_layers(model: Vae) -> pd.DataFrame:
    """The convolutions of the encoder's first block, by their role in it."""
    block = next(layer for layer in model.encoder if isinstance(layer, MultiscaleBlock))
    return pd.DataFrame(
        {
            "role": name.split(".")[0],
            "kernel": layer.kernel_size[0],
            "inputs": layer.in_channels,
            "outputs": layer.out_channels,
        }
        for name, layer in block.named_modules()
        if isinstance(layer, nn.Conv2d)
    )


@torch.no_grad()
def record_architecture(run: Run) -> Record:
    networks: dict[str, tuple[Vae, int]] = {
        "Published, encoder of the text": (Tide(PAPER.size, "described"), PAPER.size),
        "Published, encoder of the release": (Tide(PAPER.size, "released"), PAPER.size),
    }
    if run.profile.name != PAPER.name:
        trained = build(run.profile.generators[TIDE], run.profile.size)
        assert isinstance(trained, Vae)
        networks[f"{run.profile.scale.capitalize()}, trained in this profile"] = (
            trained,
            run.profile.size,
        )
    sizes = [
        {
            "network": name,
            "encoder": count_parameters(model.encoder),
            "decoder": count_parameters(model.decoder),
            "in_blocks": sum(
                count_parameters(x) for x in model.modules() if isinstance(x, MultiscaleBlock)
            ),
        }
        for name, (model, _) in networks.items()
    ]
    tables = {
        "layers": pd.concat(
            layers(*network).assign(network=name) for name, network in networks.items()
        ),
        "blocks": pd.concat(
            block_layers(model).assign(network=name) for name, (model, _) in networks.items()
        ),
        "sizes": pd.DataFrame(sizes),
    }
    return run.record("architecture", TIDE, tables=tables)
