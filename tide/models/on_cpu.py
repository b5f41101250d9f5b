"""What makes the networks faster on a CPU. Their own files know nothing of it.

A convolution is given a subclass with another `forward`, so its weights and their names stay.
"""

from torch import nn

from tide.models import small_maps, winograd
from tide.models.allocator import keep_freed_memory
from tide.models.blocks import MultiscaleBlock
from tide.models.lbfcn import LbFcnLight
from tide.models.tide_compact import PatchGridVae
from tide.models.tide_full import Tide


def convolutions(network: nn.Module, within: type[nn.Module]) -> list[nn.Conv2d]:
    parts = (part for part in network.modules() if isinstance(part, within))
    return [layer for part in parts for layer in part.modules() if isinstance(layer, nn.Conv2d)]


def speed_up(network: nn.Module, has_bf16: bool) -> None:
    """Winograd's method needs float32, and gains less than bf16 does."""
    wide = convolutions(network, within=MultiscaleBlock) if isinstance(network, Tide) else []
    if wide or (isinstance(network, LbFcnLight) and not network.compact):
        keep_freed_memory()
    if not has_bf16:
        wide += convolutions(network, within=PatchGridVae)
    for layer in filter(winograd.saves_work, wide):
        layer.__class__ = winograd.WinogradConv2d
    for layer in convolutions(network, within=LbFcnLight):
        if layer.groups > 1:
            layer.__class__ = small_maps.Depthwise
        elif layer.kernel_size == (1, 1):
            layer.__class__ = small_maps.Pointwise
