from unittest import mock

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tide.models import winograd
from tide.models.tide_full import Tide
from tide.models.trainer import fit_network
from tide.schedule import Schedule

plainly = mock.patch.object(winograd.WinogradConv2d, "forward", torch.nn.Conv2d.forward)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    kernel=st.sampled_from([3, 5, 7]),
    count=st.integers(1, 9),
    sides=st.tuples(*[st.sampled_from([6, 12, 36])] * 2),
    layout=st.sampled_from([torch.channels_last, torch.contiguous_format]),
)
def test_values_and_gradients_equal_pytorchs(kernel, count, sides, layout):
    torch.manual_seed(0)
    layer = winograd.WinogradConv2d(33, 40, kernel).to(memory_format=layout)
    x = torch.randn(count, 33, *sides).contiguous(memory_format=layout).requires_grad_()
    change = torch.randn(count, 40, *sides)
    fast, plain = layer(x), torch.nn.Conv2d.forward(layer, x)
    assert type(fast.grad_fn) is not type(plain.grad_fn)
    ours, theirs = (
        [y, *torch.autograd.grad(y, [x, layer.weight, layer.bias], change)] for y in (fast, plain)
    )
    for own, other in zip(ours, theirs, strict=True):
        assert (own - other).norm() < 1e-3 * other.norm()


def test_a_side_that_tiles_do_not_fill_takes_the_direct_way():
    layer, x = winograd.WinogradConv2d(4, 4, 7), torch.randn(1, 4, 12, 8)
    assert torch.equal(layer(x), torch.nn.Conv2d.forward(layer, x))


@pytest.mark.slow
@mock.patch("tide.models.vae.COLLAPSED_KL", -1)
def test_tide_follows_the_plain_loss_curve(frames):
    def losses():
        schedule = Schedule(2, 3e-4, steps=8, window=1, decay=False)
        return [row["loss"] for row in fit_network(lambda: Tide(48), frames.images, schedule)[1]]

    fast, plain = losses(), plainly(losses)()
    assert plain[-1] < 0.995 * plain[0]
    assert fast == pytest.approx(plain, rel=1e-3)
