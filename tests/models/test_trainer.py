from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from tide.errors import TideError, TrainingError
from tide.experiments.generation import build
from tide.models.base import Trainable, Update
from tide.models.trainer import Trainer, best_device, fit_network, place
from tide.profiles import SMOKE, TIDE
from tide.schedule import Schedule


class Scripted(Trainable):
    def __init__(self, loss_at):
        super().__init__()
        self.weight, self.loss_at, self.seen = torch.nn.Parameter(torch.zeros(())), loss_at, []

    def updates(self, batch):
        self.seen += batch.labels.tolist()
        loss = 0 * self.weight + self.loss_at(batch.step)
        yield Update("all", loss, {"loss": loss})


@pytest.mark.parametrize("method", [TIDE, "tsgan", "cyclegan", "stylegan2"])
def test_a_resumed_run_is_the_same_run(frames, quick, method):
    recipe, taken = quick.generators[method], []
    fit = partial(fit_network, partial(build, recipe, 48), frames.images, recipe.schedule, seed=3)
    whole = fit(on_window=lambda _, take: taken.append(take()))[0].state_dict()
    resumed = fit(resume=taken[0])[0].state_dict()
    assert len(taken) == 2
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


def test_every_frame_is_seen_once_an_epoch(frames):
    labels = np.arange(len(frames))
    model = fit_network(
        partial(Scripted, float), frames.images, Schedule(8, 0.1, steps=9), labels=labels
    )[0]
    epochs = np.reshape(model.seen, (2, -1))
    assert (np.sort(epochs) == labels).all()
    assert not np.array_equal(*epochs)


def test_training_stops_once_the_loss_stalls(frames):
    schedule = Schedule(4, 0.1, steps=100, window=2, patience=3)
    assert (
        fit_network(partial(Scripted, lambda step: max(0, 10 - step)), frames.images, schedule)[1][
            -1
        ]["step"]
        == 18
    )


def test_nan_is_an_error_that_says_when(frames):
    with pytest.raises(TrainingError, match="between steps 4 and 6"):
        fit_network(
            partial(Scripted, lambda step: np.nan if step == 5 else 1),
            frames.images,
            Schedule(4, 0.1, steps=9, window=2),
        )


def test_a_collapsed_posterior_is_an_error(frames):
    recipe = SMOKE.generators[TIDE]
    with pytest.raises(TrainingError, match="collapsed"):
        fit_network(
            partial(build, recipe, 48),
            frames.images[[0] * 8],
            replace(recipe.schedule, steps=150, batch=4, learning_rate=0.01),
        )


@pytest.mark.parametrize(("rate", "is_stuck"), [(1e-9, True), (2e-3, False)])
def test_a_network_that_stays_at_the_mean_frame_is_stopped_early(
    frames, monkeypatch, rate, is_stuck
):
    monkeypatch.setattr("tide.models.trainer.EARLY_STEPS", 100)
    recipe, done = SMOKE.generators[TIDE], []
    schedule = replace(recipe.schedule, steps=120, window=20, learning_rate=rate)
    with pytest.raises(TrainingError, match="mean frame") if is_stuck else nullcontext():
        network = partial(build, recipe, 48)
        fit_network(network, frames.images, schedule, on_window=lambda x, _: done.append(x))
    assert len(done) == (4 if is_stuck else 6)


def test_mps_is_used_only_when_asked_for(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert best_device().type == "cpu"
    monkeypatch.setenv("TIDE_DEVICE", "MPS")
    assert best_device().type == "mps"


def test_the_user_may_choose_the_cpu_but_not_what_is_absent(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setenv("TIDE_DEVICE", "cpu")
    assert best_device().type == "cpu"
    monkeypatch.setenv("TIDE_DEVICE", "gpu")
    with pytest.raises(TideError, match="TIDE_DEVICE out of cpu"):
        best_device()


def test_on_mps_batch_norm_never_sees_channels_last(monkeypatch):
    monkeypatch.setattr("tide.models.trainer.best_device", lambda: torch.device("mps"))
    layer = torch.nn.BatchNorm2d(3)
    monkeypatch.setattr(layer, "to", lambda _: layer)  # it stays here, where it can run
    images = torch.rand(2, 3, 4, 4).contiguous(memory_format=torch.channels_last)
    assert not layer(images).is_contiguous() and place(layer)(images).is_contiguous()


@pytest.mark.parametrize(("at_first", "later"), [(1.0, 0.1), (0.1, 1.0)])
def test_a_time_limit_holds_when_the_pace_changes(monkeypatch, at_first, later):
    now, rates = 0.0, []

    def run_step(trainer, step):
        nonlocal now
        now += at_first if now < 60 else later
        rates.append(trainer.schedule.rate_factor(trainer.batch(step).progress))
        return {"loss": torch.zeros(())}

    class Idle(Trainable):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.zeros(1))

    monkeypatch.setattr("tide.models.trainer.time.perf_counter", lambda: now)
    monkeypatch.setattr(Trainer, "run_step", run_step)
    schedule = Schedule(1, 1e-3, round(300 / at_first), window=10, patience=None, seconds=300)
    fit_network(Idle, np.zeros((2, 4, 4, 3), np.uint8), schedule)
    assert now == pytest.approx(300, abs=2) and rates[-1] < 1e-3
