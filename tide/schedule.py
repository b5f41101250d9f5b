"""How long and how fast a network trains. Free of torch, so that profiles load at once."""

import math
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Schedule:
    """A training budget, given as `steps` or as `epochs`, with Adam's settings."""

    batch: int
    learning_rate: float
    steps: int = 0
    epochs: int = 0
    betas: tuple[float, float] = (0.9, 0.999)
    decay: bool = True  # a short ramp up, then a cosine down to zero
    window: int = 50  # steps averaged into one row of the history
    patience: int | None = 20  # windows without a lower loss before stopping; None never stops
    seconds: float = 0  # if given, the clock ends the training, and `steps` is a first guess

    def __post_init__(self) -> None:
        if (self.steps > 0) == (self.epochs > 0):
            raise ValueError(f"Expected either steps or epochs, got {self.steps} and {self.epochs}")

    def settings(self) -> dict[str, Any]:
        return {name: x for name, x in asdict(self).items() if name != "seconds" or x}

    def total_steps(self, images: int) -> int:
        return self.steps or math.ceil(self.epochs * images / self.batch)

    def rate_factor(self, progress: float) -> float:
        """The share of the learning rate in force at `progress`, from 0 to 1."""
        if not self.decay:
            return 1.0
        return min(1.0, 0.1 + progress / 0.03) * (1 + math.cos(math.pi * progress)) / 2
