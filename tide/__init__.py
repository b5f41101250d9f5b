"""A reproducible companion to the TIDE and Smart Atlas papers. `docs/api.md` lists these names."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each is imported when it is first used, so that `tide --help` need not wait for PyTorch.
HOMES = {
    "read_frames": "data.reader",
    "Frames": "data.frames",
    "phantom": "data.phantom",
    "train": "sharing.training",
    "generate": "sharing.generating",
    "evaluate": "sharing.evaluating",
    "Audit": "audit.index",
    "Atlas": "atlas.atlas",
    "open_run": "experiments.run",
    "status": "experiments.status",
    "show": "display",
    "fit": "fitting",
    "Tide": "models.tide_full",
    "CompactTide": "models.tide_compact",
    "MultiscaleBlock": "models.blocks",
    "LbFcnLight": "models.lbfcn",
    "to_floats": "models.base",
    "kl_divergence": "models.vae",
    "psnr": "metrics.psnr",
    "vendi": "metrics.vendi",
    "vendi_of_kernel": "metrics.vendi",
    "frechet": "metrics.fidelity",
}
__all__ = list(HOMES)


def __getattr__(name: str) -> Any:
    if name not in HOMES:
        raise AttributeError(f"module 'tide' has no attribute {name!r}")
    return getattr(import_module(f"tide.{HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
