"""The losses against answers that are known beforehand."""

import math

import pytest
import torch
from torch import nn

from tide.errors import TrainingError
from tide.models.base import Batch
from tide.models.flow import Sampler, flow_loss
from tide.models.tide_full import Tide

SIDE = 8
MEAN, SPREAD = 1.5, 0.4


@pytest.fixture
def tide():
    torch.manual_seed(0)
    return Tide(SIDE, latents=2)


def step(model, images):
    torch.manual_seed(1)
    return next(model.updates(Batch(images, torch.zeros(len(images)), 0, 0.0)))


def answer_always(layer, values):
    nn.init.zeros_(layer.weight)
    layer.bias.data.copy_(torch.tensor(values))


def test_the_published_loss_is_the_one_worked_out_by_hand(tide):
    # Means of 1 and -2; variances of 4 and 1, once the soft bound has been applied.
    answer_always(tide.encoder[-1], [1, -2, 16 * math.atanh(math.log(4) / 16), 0])
    answer_always(tide.decoder[-1], [math.log(3), 0, -math.log(4)])  # pixels of 3/4, 1/2 and 1/5
    red_and_black = torch.tensor([[1.0, 0, 0], [0, 0, 0]])[:, :, None, None]
    update = step(tide, red_and_black.expand(2, 3, SIDE, SIDE))
    # KL: (1 + 4 - ln 4 - 1) / 2 + (4 + 1 - 0 - 1) / 2 = 3.3069
    # Red frame: -ln(3/4 * 1/2 * 4/5) / 3 * 64 = 25.6848
    # Black frame: -ln(1/4 * 1/2 * 4/5) / 3 * 64 = 49.1218
    expected = {"kl": 3.3069, "reconstruction": 37.4033, "loss": 40.7102}
    assert {k: v.item() for k, v in update.log.items()} == pytest.approx(expected, abs=1e-3)
    assert update.loss.item() == pytest.approx(expected["loss"], abs=1e-3)


def test_the_decoder_is_given_draws_from_the_posterior(tide):
    answer_always(tide.encoder[-1], [1, -2, math.log(4), 0])
    latents = []
    tide.decoder = nn.Sequential(nn.Linear(2, 3 * SIDE**2), nn.Unflatten(1, (3, SIDE, SIDE)))
    tide.decoder.register_forward_pre_hook(lambda _, inputs: latents.append(inputs[0]))
    step(tide, torch.zeros(200, 3, SIDE, SIDE))
    assert latents[0].mean(0).tolist() == pytest.approx([1, -2], abs=0.4)
    assert latents[0].std(0).tolist() == pytest.approx([2, 1], rel=0.15)


def test_the_loss_reaches_every_weight_of_the_published_network(tide):
    step(tide, torch.rand(2, 3, SIDE, SIDE)).loss.backward()
    assert [name for name, weight in tide.named_parameters() if not weight.grad.any()] == []


def test_a_dead_network_scores_ln_2_a_pixel_and_is_refused(tide):
    for weight in tide.parameters():
        nn.init.zeros_(weight)
    log = {k: v.item() for k, v in step(tide, torch.rand(2, 3, SIDE, SIDE)).log.items()}
    assert (log["loss"], log["kl"]) == pytest.approx((SIDE**2 * math.log(2), 0))
    with pytest.raises(TrainingError, match="collapsed"):
        tide.check(log)


def test_the_flow_learns_a_gaussian():
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Linear(2, 32), nn.SiLU(), nn.Linear(32, 32), nn.SiLU(), nn.Linear(32, 2)
    )

    def velocity(x, angles):
        return network(torch.stack([x.flatten(), angles], 1)).T.reshape(2, *x.shape)

    optimiser = torch.optim.Adam(network.parameters(), 0.02)
    decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 600)
    for _ in range(600):
        optimiser.zero_grad()
        flow_loss(velocity, MEAN + SPREAD * torch.randn(512, 1, 1, 1)).backward()
        optimiser.step()
        decay.step()
    noise = torch.linspace(-2, 2, 9).view(-1, 1, 1, 1)
    drawn = Sampler(12, 8, 0.06, guidance=1)(velocity, noise)
    # From one Gaussian to another, the exact flow only shifts and scales.
    torch.testing.assert_close(drawn, MEAN + SPREAD * noise, atol=0.08, rtol=0)


def exact_velocity(x, angles, mean):
    cos, sin = (wave(angles).view(-1, 1, 1, 1) for wave in (torch.cos, torch.sin))
    variance = (cos * SPREAD) ** 2 + sin**2
    return cos * sin * (1 - SPREAD**2) * (x - cos * mean) / variance - sin * mean


@pytest.mark.parametrize(("guidance", "mean"), [(1, MEAN), (3, MEAN + 2 * 0.5)])
def test_guidance_moves_samples_away_from_the_early_guess(guidance, mean):
    def velocity(x, angles):
        return exact_velocity(x, angles, MEAN), exact_velocity(x, angles, MEAN - 0.5)

    noise = torch.linspace(-2, 2, 9).view(-1, 1, 1, 1)
    drawn = Sampler(24, 8, 0.06, guidance)(velocity, noise)
    torch.testing.assert_close(drawn, mean + SPREAD * noise, atol=0.02, rtol=0)
