"""Every network, by the name that a profile's recipe gives it."""

from collections.abc import Callable

from tide.models.base import Generator
from tide.models.cyclegan import CycleGan
from tide.models.endovae import CompactEndoVae, EndoVae
from tide.models.stylegan2 import StyleGan2
from tide.models.swell import Swell
from tide.models.tide_compact import CompactTide
from tide.models.tide_full import Tide
from tide.models.tsgan import TsGan

GENERATORS: dict[str, Callable[..., Generator]] = {
    "tide": Tide,
    "compact-tide": CompactTide,
    "endovae": EndoVae,
    "compact-endovae": CompactEndoVae,
    "tsgan": TsGan,
    "cyclegan": CycleGan,
    "stylegan2": StyleGan2,
    "swell": Swell,
}
