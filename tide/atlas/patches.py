"""A small network that looks for each class in every patch of a frame.

A lesion is small, and is lost in the mean of a frame's features. Here a frame counts for a class
as much as its best patches do, so the frames' classes alone teach it where to look.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

PREFIX = "patches."
HIDDEN, WHOLE_SHARE = 64, 0.3
EPOCHS, FEWEST_STEPS, BATCH, RATE, DECAY = 3, 100, 32, 3e-3, 0.05


class Patches(NamedTuple):
    """One frame's, in 8 bits, since those of every case are held while an atlas is built."""

    levels: Tensor  # [grid * grid, features]
    scales: Tensor  # [features]

    @classmethod
    def of(cls, planes: Tensor) -> "Patches":
        rows = planes.flatten(1).T
        scales = rows.abs().amax(0) / 127 + 1e-9
        return cls((rows / scales).round().to(torch.int8).contiguous(), scales)


def unpacked(frames: Sequence[Patches]) -> Tensor:
    levels, scales = map(torch.stack, zip(*frames, strict=True))
    return levels.float().mul_(scales[:, None])


class PatchJudge(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.classes = classes
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        self.hidden, self.local = nn.Linear(features, HIDDEN), nn.Linear(HIDDEN, classes)
        self.context, self.whole = nn.Linear(features, HIDDEN), nn.Linear(features, classes)
        for weights in (*self.context.parameters(), *self.whole.parameters()):
            nn.init.zeros_(weights)

    def forward(self, frames: Sequence[Patches]) -> tuple[Tensor, Tensor]:
        """Each class's evidence in the frames, [n, classes], and in their patches."""
        patches, weights = unpacked(frames), self.hidden.weight / self.spread
        whole = (patches.mean(1) - self.mean) / self.spread
        # Standardising the weights costs far less than standardising every patch.
        hidden = F.linear(patches, weights, self.hidden.bias - weights @ self.mean)
        local = self.local(F.gelu(hidden + self.context(whole)[:, None]))
        return local.logsumexp(1) + WHOLE_SHARE * self.whole(whole), local

    @torch.no_grad()
    def evidence(self, frames: Sequence[Patches]) -> np.ndarray:
        return self(frames)[0].numpy()

    @torch.no_grad()
    def maps(self, frames: Sequence[Patches]) -> np.ndarray:
        """[n, grid, grid, classes]."""
        local = self(frames)[1]
        return local.unflatten(1, (round(local.shape[1] ** 0.5), -1)).numpy()


@torch.random.fork_rng(devices=[])
def learn(frames: Sequence[Patches], members: np.ndarray) -> dict[str, np.ndarray]:
    torch.default_generator.manual_seed(0)
    sample, targets = unpacked(frames[:: -(-len(frames) // 256)]), torch.from_numpy(members)
    sizes = torch.bincount(targets).log()  # added while it learns, so that it favours no class
    judge = PatchJudge(sample.shape[2], len(sizes))
    judge.mean, judge.spread = sample.mean((0, 1)), sample.std((0, 1)) + 1e-3 * sample.std() + 1e-9
    batch = min(BATCH, len(frames))
    steps = max(FEWEST_STEPS, EPOCHS * len(frames) // batch)
    epochs = [torch.randperm(len(frames)) for _ in range(-(-steps * batch // len(frames)))]
    optimiser = torch.optim.AdamW(judge.parameters(), weight_decay=DECAY, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, RATE, steps, pct_start=0.1, cycle_momentum=False
    )
    for chosen in torch.cat(epochs).split(batch)[:steps]:
        evidence = judge([frames[index] for index in chosen.tolist()])[0]
        optimiser.zero_grad()
        F.cross_entropy(evidence + sizes, targets[chosen]).backward()
        optimiser.step()
        rates.step()
    return {PREFIX + name: weights.numpy() for name, weights in judge.state_dict().items()}


def judge_in(learned: dict[str, np.ndarray]) -> PatchJudge | None:
    own = {
        k.removeprefix(PREFIX): torch.tensor(x) for k, x in learned.items() if k.startswith(PREFIX)
    }
    if not own:
        return None
    judge = PatchJudge(len(own["mean"]), len(own["local.bias"]))
    judge.load_state_dict(own)
    return judge
