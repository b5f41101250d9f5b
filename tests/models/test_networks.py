from functools import partial

import numpy as np
import pytest
import torch

from tide import paper
from tide.experiments.generation import build
from tide.metrics.psnr import psnr
from tide.models.base import count_parameters, to_bytes, to_floats
from tide.models.blocks import MultiscaleBlock
from tide.models.endovae import EndoVae
from tide.models.lbfcn import LbFcnLight, WhitePatches
from tide.models.patches import PatchCode, PyramidCode
from tide.models.tide_full import Tide
from tide.models.trainer import fit_network
from tide.models.vae import kl_divergence
from tide.names import KVASIR
from tide.profiles import LAPTOP, TIDE, TITLES


@pytest.mark.parametrize(("encoder", "size"), [("released", 45_195_404), ("described", 21_011_948)])
def test_tide_has_its_published_size(encoder, size):
    with torch.device("meta"):
        model = Tide(encoder=encoder)
    assert (count_parameters(model.encoder), count_parameters(model.decoder)) == (size, 13_679_139)


def test_endovae_and_lbfcn_have_their_published_sizes():
    assert count_parameters(EndoVae()) == 11_124_847
    assert count_parameters(LbFcnLight()) == pytest.approx(0.3e6, rel=0.15)


def test_kl_agrees_with_torch():
    mean, log_variance = torch.randn(2, 5, 6, generator=torch.Generator().manual_seed(0))
    posterior, prior = (
        torch.distributions.Normal(mean, (log_variance / 2).exp()),
        torch.distributions.Normal(0, 1),
    )
    assert torch.allclose(
        kl_divergence(mean, log_variance),
        torch.distributions.kl_divergence(posterior, prior).sum(1),
    )


def test_the_log_variance_is_bounded():
    model = build(LAPTOP.generators[TIDE], 48)
    torch.nn.init.constant_(model.encoder[-1].bias, 1e4)
    assert model.posterior(torch.zeros(1, 3, 48, 48))[1].exp().isfinite().all()


@pytest.mark.parametrize("code", [PatchCode(48), PyramidCode(48)])
def test_a_front_end_keeps_the_frame(frames, code):
    code.fit(frames.images)
    assert psnr(frames.images, to_bytes(code.invert(code(to_floats(frames.images))))) > 32


def test_the_classifiers_stem_is_a_convolution_of_whitened_colours(frames):
    stem, images = WhitePatches(8), to_floats(frames.images)
    stem.fit(frames.images)
    plain = torch.nn.Conv2d.forward(stem, stem.colours(images - stem.mean))
    torch.testing.assert_close(stem(images), plain, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("size", [32, 48, 80, 96])
def test_compact_tide_is_mostly_the_published_blocks(size):
    model = build(LAPTOP.generators["tide"], size)
    blocks = [layer for layer in model.modules() if isinstance(layer, MultiscaleBlock)]
    assert len(blocks) == 6 and sum(map(count_parameters, blocks)) > count_parameters(model) / 2
    assert model.reconstruction_loss.__func__ is Tide.reconstruction_loss
    assert model.sample(2, 0).shape == (2, size, size, 3)


def test_the_papers_generators_have_about_the_same_size_and_cost():
    recipes = [LAPTOP.generators[method] for method in paper.AUC[KVASIR] if method != "real"]
    sizes = [sum(map(count_parameters, build(r, 96).parts().values())) for r in recipes]
    costs = [sum(map(r.seconds, paper.FRAME_COUNTS.values())) for r in recipes]
    assert max(sizes) < 1.5 * min(sizes) and max(costs) < 1.25 * min(costs)


def test_each_ablation_removes_its_part():
    block = partial(MultiscaleBlock, 8, 8)
    assert {branch[0].kernel_size for branch in block(multiscale=False).branches} == {(3, 3)}
    for residual in (True, False):
        torch.manual_seed(0)
        silenced = block(residual=residual)
        for parameter in silenced.fuse.parameters():
            torch.nn.init.zeros_(parameter)
        assert silenced(torch.randn(1, 8, 4, 4)).any() == residual


@pytest.mark.parametrize("method", list(TITLES)[1:])
def test_a_sample_depends_on_its_seed_and_index_alone(frames, quick, method):
    recipe = quick.generators[method]
    model = fit_network(lambda: build(recipe, 48), frames.images, recipe.schedule)[0]
    many = model.sample(40, seed=1)
    assert (many.shape, many.dtype) == ((40, 48, 48, 3), np.uint8)
    assert np.abs(model.sample(3, seed=1).astype(int) - many[:3]).max() <= 1
    assert not np.array_equal(model.sample(40, seed=2), many)
