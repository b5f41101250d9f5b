"""Public implementations' values on the sets of `tests/metrics/test_fidelity.py`.

Needs `pip install torchmetrics prdc`.
"""

import numpy as np
import torch
from prdc import compute_prdc
from torchmetrics.image.fid import _compute_fid
from torchmetrics.image.kid import poly_mmd

rng = np.random.default_rng(0)
real, synthetic = rng.normal(size=(40, 64)), 0.1 + 1.05 * rng.normal(size=(40, 64))
a, b = torch.tensor(real), torch.tensor(synthetic)
values = {
    "frechet": _compute_fid(a.mean(0), a.T.cov(), b.mean(0), b.T.cov()),
    "kernel_distance": poly_mmd(a, b),
    **compute_prdc(real, synthetic, nearest_k=5),
}
print({name: round(float(value), 6) for name, value in values.items()})
