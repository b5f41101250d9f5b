"""The one training loop. Each step is reseeded, so a resumed run is the same run."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from tide.errors import TideError, TrainingError
from tide.models.base import Batch, Trainable, to_floats
from tide.models.on_cpu import speed_up
from tide.schedule import Schedule

LEAST_STEPS = 10  # of a training that the clock ends
EARLY_STEPS = 2000  # after which a network that has learned nothing is given up

History = list[dict[str, float]]


@dataclass
class Checkpoint:
    """Everything that training needs in order to go on: weights, their moments, the history."""

    tensors: dict[str, Tensor] = field(default_factory=dict)
    history: History = field(default_factory=list)


def best_device() -> torch.device:
    """`TIDE_DEVICE`, or else CUDA if it is there. MPS is used only when asked for."""
    present = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    present += ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()
    asked = os.environ.get("TIDE_DEVICE", "").strip().lower()
    if asked and asked not in present:
        raise TideError(f"Expected a TIDE_DEVICE out of {', '.join(present)}, got {asked!r}.")
    return torch.device(asked or ("cuda" if "cuda" in present else "cpu"))


def cpu_has_bf16() -> bool:
    """Other processors emulate it, slowly."""
    return torch.cpu._is_avx512_bf16_supported()


def trains_in_bf16(model: Trainable) -> bool:
    if model.device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return model.device.type == "cpu" and model.gains_from_bf16 and cpu_has_bf16()


def place[Module: torch.nn.Module](module: Module) -> Module:
    """Move a network to the best device, in the form that is fastest there."""
    if (device := best_device()).type == "cpu":
        speed_up(module, cpu_has_bf16())
    if device.type != "mps":
        return module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    # There, batch norm's gradients are wrong with channels last (PyTorch issue 175189).
    for layer in module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d | torch.nn.InstanceNorm2d):
            layer.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())
    return module.to(device)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def on_every_core[Item, Done](work: Callable[[Item], Done], items: Iterable[Item]) -> list[Done]:
    """For layers too small to split between cores: each core takes whole items."""
    cores = torch.get_num_threads()
    with using_threads(1), ThreadPoolExecutor(cores, "", torch.set_num_threads, (1,)) as pool:
        return list(pool.map(work, items))


def seconds_a_step(build: Callable[[], Trainable], images: np.ndarray, schedule: Schedule) -> float:
    """Timed on this machine, after two steps to warm up."""
    model, labels = build(), np.zeros(len(images), np.int64)
    model.prepare(images, labels)
    trainer, times = Trainer(place(model).train(), images, labels, schedule, 0), []
    for step in range(7):
        started = time.perf_counter()
        trainer.run_step(step)["loss"].item()
        times.append(time.perf_counter() - started)
    return float(np.median(times[2:]))


def fit_network[Model: Trainable](
    build: Callable[[], Model],
    images: np.ndarray,
    schedule: Schedule,
    *,
    labels: np.ndarray | None = None,
    seed: int = 0,
    start: dict[str, Tensor] | None = None,
    resume: Checkpoint | None = None,
    on_window: Callable[[float, Callable[[], Checkpoint]], None] | None = None,
    watch: Callable[[Model], dict[str, float]] | None = None,
) -> tuple[Model, History]:
    """Build a network and fit it to uint8 `images`; return it with one history row a window.

    `on_window` gets the share of training done and a function that takes a checkpoint. `watch`
    measures the network after each window, for the history; training does not depend on it.
    `start` holds weights to begin from.
    """
    labels = np.zeros(len(images), np.int64) if labels is None else labels
    torch.manual_seed(seed)
    model = build()
    model.prepare(images, labels)
    if start:
        model.load_state_dict(start)
    trainer = Trainer(place(model).train(), images, labels, schedule, seed)
    if resume:
        trainer.restore(resume)
    while trainer.step < trainer.total and not has_stalled(trainer.history, schedule.patience):
        before = trainer.step
        trainer.run_window()
        if before < EARLY_STEPS <= trainer.step:
            model.check_early(images)
        if watch:
            trainer.history[-1] |= watch(model.eval())
            model.train()
        if on_window:
            on_window(trainer.step / trainer.total, trainer.checkpoint)
    model.check(trainer.history[-1])
    return model.eval(), trainer.history


def has_stalled(history: History, patience: int | None) -> bool:
    """Early stopping: has the training loss gone `patience` windows without a new low?"""
    if patience is None or len(history) <= patience:
        return False
    return len(history) - 1 - int(np.argmin([row["loss"] for row in history])) >= patience


class Trainer:
    def __init__(
        self,
        model: Trainable,
        images: np.ndarray,
        labels: np.ndarray,
        schedule: Schedule,
        seed: int,
    ) -> None:
        self.model, self.schedule, self.seed = model, schedule, seed
        shareable = np.require(images, requirements=["C_CONTIGUOUS", "WRITEABLE"])
        self.images = torch.from_numpy(shareable).to(model.device)
        self.labels = torch.tensor(labels, device=model.device)
        self.history: History = []
        self.optimisers = {
            name: model.optimiser(part.parameters(), schedule.betas)
            for name, part in model.parts().items()
        }
        self.bf16 = trains_in_bf16(model)
        if model.device.type == "cuda":
            torch.backends.cudnn.deterministic = True

    @property
    def step(self) -> int:
        return int(self.history[-1]["step"]) if self.history else 0

    @property
    def total(self) -> int:
        """By the clock, it is guessed anew after each window, from that window's pace."""
        if not (self.schedule.seconds and self.history):
            return self.schedule.total_steps(len(self.images))
        *_, before, now = ({"step": 0, "elapsed": 0}, *self.history[-2:])
        pace = (now["step"] - before["step"]) / (now["elapsed"] - before["elapsed"])
        return max(
            LEAST_STEPS, round(self.step + pace * max(0, self.schedule.seconds - now["elapsed"]))
        )

    def batch(self, step: int) -> Batch:
        """Batches run through one shuffle of the frames after another."""
        count, size = len(self.images), self.schedule.batch
        epochs, places = np.divmod(np.arange(step * size, (step + 1) * size), count)
        chosen = np.concatenate(
            [
                np.random.default_rng([self.seed, int(epoch)]).permutation(count)[
                    places[epochs == epoch]
                ]
                for epoch in np.unique(epochs)
            ]
        )
        rows = torch.from_numpy(chosen)
        return Batch(to_floats(self.images[rows]), self.labels[rows], step, step / self.total)

    def precision(self) -> AbstractContextManager:
        device = self.model.device.type
        return torch.autocast(device, torch.bfloat16) if self.bf16 else nullcontext()

    def run_step(self, step: int) -> dict[str, Tensor]:
        torch.manual_seed(int(np.random.SeedSequence([self.seed, step]).generate_state(1)[0]))
        batch = self.batch(step)
        updates = self.model.updates(batch)
        log: dict[str, Tensor] = {}
        while True:
            with self.precision():
                update = next(updates, None)
            if update is None:
                return log
            optimiser = self.optimisers[update.part]
            group = optimiser.param_groups[0]
            group["lr"] = self.schedule.learning_rate * self.schedule.rate_factor(batch.progress)
            optimiser.zero_grad()
            update.loss.backward(inputs=group["params"])
            with self.precision():  # for Muon's matrix products; weights and moments stay float32
                optimiser.step()
            log |= {name: value.detach().float() for name, value in update.log.items()}

    def run_window(self) -> None:
        # On a CPU, a core's seconds, which are the same whatever else the machine is doing.
        clock = time.process_time if self.model.device.type == "cpu" else time.perf_counter
        started, on_the_wall, values = clock(), time.perf_counter(), defaultdict(list)
        last = min(self.step + self.schedule.window, self.total)
        for step in range(self.step, last):
            for name, value in self.run_step(step).items():
                values[name].append(value)
        means = {name: torch.stack(logged).mean().item() for name, logged in values.items()}
        for name, mean in means.items():
            if not math.isfinite(mean):
                raise TrainingError(
                    f"Training diverged: {name} became {mean} between steps {self.step} and "
                    f"{last}. Try a learning rate under {self.schedule.learning_rate}."
                )
        self.history.append({"step": last, "seconds": clock() - started, **means})
        if self.schedule.seconds:
            earlier = self.history[-2]["elapsed"] if len(self.history) > 1 else 0
            self.history[-1]["elapsed"] = earlier + time.perf_counter() - on_the_wall

    def checkpoint(self) -> Checkpoint:
        tensors = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        for part, optimiser in self.optimisers.items():
            for index, moments in optimiser.state_dict()["state"].items():
                tensors |= {f"{part}/{index}/{name}": value for name, value in moments.items()}
        return Checkpoint({k: v.cpu().clone() for k, v in tensors.items()}, list(self.history))

    def restore(self, checkpoint: Checkpoint) -> None:
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for path, value in checkpoint.tensors.items():
            group, name = path.rsplit("/", 1)
            groups[group][name] = value
        self.model.load_state_dict(groups["model"])
        for part, optimiser in self.optimisers.items():
            for index, parameter in enumerate(optimiser.param_groups[0]["params"]):
                # Fused Adam walks raw memory, so a moment must be laid out like its parameter.
                optimiser.state[parameter] = {
                    name: torch.empty_like(parameter).copy_(value)
                    if name != "step"
                    else value.to(parameter.device, copy=True)
                    for name, value in groups[f"{part}/{index}"].items()
                }
        self.history = list(checkpoint.history)
