from unittest import mock

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from tide.models.blocks import MultiscaleBlock
from tide.models.endovae import CompactEndoVae
from tide.models.lbfcn import LbFcnLight
from tide.models.small_maps import Depthwise, Pointwise
from tide.models.tide_compact import CompactTide
from tide.models.tide_full import Tide
from tide.models.trainer import fit_network, place
from tide.models.winograd import WinogradConv2d
from tide.schedule import Schedule


def replaced(network):
    """The names of the convolutions that are not PyTorch's own."""
    layers = {name: one for name, one in network.named_modules() if isinstance(one, nn.Conv2d)}
    return {name for name, layer in layers.items() if type(layer) is not nn.Conv2d}


def test_only_the_layers_that_gain_are_replaced(monkeypatch):
    monkeypatch.setenv("TIDE_DEVICE", "cpu")
    assert not replaced(Tide(16))
    narrow, wide = (replaced(place(Tide(16)).encoder[index]) for index in (1, 3))
    assert narrow == {"branches.1.0", "branches.2.0"}
    assert wide == narrow | {"branches.0.0", "fuse.0", "shortcut.0"}


@pytest.mark.parametrize("has_bf16", [True, False])
def test_bf16_is_used_only_where_the_processor_has_it(monkeypatch, frames, has_bf16):
    monkeypatch.setenv("TIDE_DEVICE", "cpu")
    monkeypatch.setattr("tide.models.trainer.cpu_has_bf16", lambda: has_bf16)
    model, seen = CompactTide(48, (8, 8)), []
    model.encoder.register_forward_hook(lambda _, __, output: seen.append(output.dtype))
    fit_network(lambda: model, frames.images, Schedule(2, 1e-3, steps=1))
    assert seen == [torch.bfloat16 if has_bf16 else torch.float32]
    assert {weights.dtype for weights in model.parameters()} == {torch.float32}
    assert bool(replaced(model)) != has_bf16


@pytest.mark.parametrize("network", [CompactTide, CompactEndoVae])
def test_a_compact_vae_computes_the_same_once_placed(monkeypatch, network):
    monkeypatch.setenv("TIDE_DEVICE", "cpu")
    monkeypatch.setattr("tide.models.trainer.cpu_has_bf16", lambda: False)
    torch.manual_seed(0)
    model, images = network(), torch.rand(2, 3, 96, 96)
    with torch.no_grad():
        plain = model.decoder(model.posterior(images)[0])
        assert replaced(place(model))
        assert (model.decoder(model.posterior(images)[0]) - plain).norm() < 1e-3 * plain.norm()


def test_on_another_device_the_networks_stay_plain(monkeypatch):
    monkeypatch.setattr("tide.models.trainer.best_device", lambda: torch.device("meta"))
    assert not replaced(place(nn.Sequential(MultiscaleBlock(40, 40), LbFcnLight())))


def test_the_classifier_scores_the_same_once_placed(monkeypatch):
    monkeypatch.setenv("TIDE_DEVICE", "cpu")
    torch.manual_seed(0)
    network, images = LbFcnLight(), torch.rand(8, 3, 24, 24)
    plain = network(images)
    assert replaced(place(network))
    torch.testing.assert_close(network(images), plain, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("sides", [(1, 1), (2, 2), (3, 5), (6, 6)])
@pytest.mark.parametrize("kernel", [1, 3, 5, 7])
def test_small_maps_are_convolved_as_pytorch_does(sides, kernel):
    torch.manual_seed(0)
    if kernel == 1:
        layer = Pointwise(4, 6, kernel)
    else:
        layer = Depthwise(4, 4, kernel, padding="same", groups=4, bias=False)
    x = torch.randn(3, 4, *sides, requires_grad=True)
    ours, theirs = (
        [y, *torch.autograd.grad(y.square().sum(), [x, layer.weight])]
        for y in (layer(x), nn.Conv2d.forward(layer, x))
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    kernel=st.sampled_from([3, 5, 7]),
    count=st.integers(1, 9),
    sides=st.tuples(*[st.sampled_from([6, 12, 36])] * 2),
    layout=st.sampled_from([torch.channels_last, torch.contiguous_format]),
)
def test_winograds_values_and_gradients_equal_pytorchs(kernel, count, sides, layout):
    torch.manual_seed(0)
    layer = WinogradConv2d(33, 40, kernel, padding="same").to(memory_format=layout)
    x = torch.randn(count, 33, *sides).contiguous(memory_format=layout).requires_grad_()
    change = torch.randn(count, 40, *sides)
    fast, plain = layer(x), nn.Conv2d.forward(layer, x)
    assert type(fast.grad_fn) is not type(plain.grad_fn)
    ours, theirs = (
        [y, *torch.autograd.grad(y, [x, layer.weight, layer.bias], change)] for y in (fast, plain)
    )
    for own, other in zip(ours, theirs, strict=True):
        assert (own - other).norm() < 1e-3 * other.norm()


def test_a_side_that_tiles_do_not_fill_takes_the_direct_way():
    layer, x = WinogradConv2d(4, 4, 7, padding="same"), torch.randn(1, 4, 12, 8)
    assert torch.equal(layer(x), nn.Conv2d.forward(layer, x))


@pytest.mark.slow
@mock.patch("tide.models.vae.COLLAPSED_KL", -1)
def test_tide_follows_the_plain_loss_curve(frames):
    def losses():
        schedule = Schedule(2, 3e-4, steps=8, window=1, decay=False)
        return [row["loss"] for row in fit_network(lambda: Tide(48), frames.images, schedule)[1]]

    fast, plain = losses(), mock.patch("tide.models.trainer.speed_up", lambda *_: None)(losses)()
    assert plain[-1] < 0.995 * plain[0]
    assert fast == pytest.approx(plain, rel=1e-3)
