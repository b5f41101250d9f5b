"""Muon (Jordan et al. 2024): momentum, orthogonalised for each weight matrix.

torch's own takes no convolutions and always works in bfloat16, which most CPUs only emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
SMALLEST_MATRIX = 8
ADAM_SIZE = 0.2  # the typical size of Adam's update, so that one learning rate serves both


def orthogonalise(matrix: Tensor, rounds: int = 4) -> Tensor:
    """Push every singular value towards 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T, rounds).T
    a, b, c = NEWTON_SCHULZ
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(rounds):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    """Vectors and thin matrices follow Adam."""

    def __init__(self, parameters: Iterable[Tensor], betas: tuple[float, float]) -> None:
        super().__init__(parameters, {"lr": 0.0, "betas": betas})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weights in group["params"]:
            weights.sub_(self.direction(weights, *group["betas"]), alpha=group["lr"])

    def direction(self, weights: Tensor, first: float, second: float) -> Tensor:
        state, gradient = self.state[weights], weights.grad
        assert gradient is not None
        mean = state.setdefault("mean", torch.zeros_like(weights)).lerp_(gradient, 1 - first)
        rows, columns = len(weights), weights[0].numel()
        if min(rows, columns) >= SMALLEST_MATRIX:
            ahead = gradient.lerp(mean, first).reshape(rows, columns)
            return (
                orthogonalise(ahead).reshape(weights.shape) * ADAM_SIZE * max(rows, columns) ** 0.5
            )
        square = state.setdefault("square", torch.zeros_like(weights))
        return mean / (square.lerp_(gradient.square(), 1 - second).sqrt() + 1e-8)
