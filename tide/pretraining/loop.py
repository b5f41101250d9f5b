"""Steps that draw their own batches, replayed as a CUDA graph, since launching costs the most."""

import math
import time
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from tide.errors import TrainingError
from tide.models.muon import Muon
from tide.models.trainer import History
from tide.schedule import Schedule

Step = Callable[[], dict[str, Tensor]]
WARM_UP, DECAY = 3, 0.1


def graphed(step: Step) -> Step:
    with torch.cuda.stream(side := torch.cuda.Stream()):
        side.wait_stream(torch.cuda.default_stream())
        for _ in range(WARM_UP):
            step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        log = step()

    def replay() -> dict[str, Tensor]:
        graph.replay()
        return log

    return replay


def in_bf16(device: torch.device) -> torch.autocast:
    return torch.autocast("cuda", torch.bfloat16, device.type == "cuda", cache_enabled=False)


def train(gradients: Step, parts: Iterable[nn.Module], schedule: Schedule) -> History:
    """`gradients` fills those of `parts`. The schedule's seconds, if it has any, end the run."""
    weights = [weight for part in parts for weight in part.parameters()]
    optimiser, device = Muon(weights, schedule.betas), weights[0].device
    rate = optimiser.param_groups[0]["lr"] = torch.zeros((), device=device)

    def step() -> dict[str, Tensor]:
        optimiser.zero_grad()
        log = gradients()
        with in_bf16(device), torch.no_grad():
            optimiser.step()
            torch._foreach_mul_([x for x in weights if x.dim() > 1], 1 - DECAY * rate)
        return {name: value.detach() for name, value in log.items()}

    run = graphed(step) if device.type == "cuda" else step
    history: History = []
    started, progress, done = time.perf_counter(), 0.0, 0
    while progress < 1:
        rate.fill_(schedule.learning_rate * schedule.rate_factor(progress))
        for _ in range(schedule.window):
            log = run()
        row, done = {name: x.item() for name, x in log.items()}, done + schedule.window
        if not all(map(math.isfinite, row.values())):
            raise TrainingError(f"Training diverged by step {done}: {row}")
        history.append({"step": done, "elapsed": (elapsed := time.perf_counter() - started), **row})
        progress = elapsed / schedule.seconds if schedule.seconds else done / schedule.steps
    return history
