"""The base's three stages: the code, the flow, and the decoder again on the flow's codes."""

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from torch import Tensor, nn

from tide.models.base import to_floats
from tide.models.codec import CELL, COLOURS, CONTENTS, GRAINS
from tide.models.latent_swell import POSES, LatentSwell, posed
from tide.models.trainer import History
from tide.pretraining import views
from tide.pretraining.critics import (
    MOST_SHIFT,
    Eye,
    FeatureCritic,
    PixelCritic,
    doubt,
    pixel_error,
    unit_gradient,
)
from tide.pretraining.loop import in_bf16, train
from tide.schedule import Schedule

AT_ONCE = 256
MOST_CODE_NOISE = 0.5  # so that the decoder forgives the flow's errors
OTHER_CAMERAS = 0.4  # their share of the frames that the code is taught on
PIXELS, PIXEL_CRITIC, FEATURE_CRITIC = 0.6, 0.3, 0.5  # each beside DINOv2's features at 1
OTHER_VIEWS = 4  # of each frame, for the flow, beside its eight poses
DRAWN_A_FRAME = 6
SCHEDULES = {
    stage: Schedule(batch, rate, steps, betas=(0.9, 0.99), window=20, patience=None)
    for stage, batch, rate, steps in (
        ("code", 48, 2e-3, 15_000),
        ("flow", 512, 3e-3, 20_000),
        ("decoder", 48, 7e-4, 5000),
    )
}


class Pretraining(nn.Module):
    """The model, with all else that has to be kept between stages."""

    frames: Tensor
    targets: Tensor
    bounds: Tensor

    def __init__(
        self, model: LatentSwell, backbone: str, images: np.ndarray, labels: np.ndarray
    ) -> None:
        super().__init__()
        self.model, self.eye = model, Eye(backbone)
        self.feature_critic = FeatureCritic(self.eye.features)
        self.pixel_critic = PixelCritic()
        self.images, self.labels = images, labels
        self.register_buffer("frames", torch.from_numpy(images), persistent=False)
        self.register_buffer("targets", torch.from_numpy(labels), persistent=False)
        # Rare classes are seen more often, by the root of their rarity.
        weights = torch.from_numpy(np.bincount(labels)[labels] ** -0.5)
        self.register_buffer("bounds", (weights.cumsum(0) / weights.sum()).float(), False)

    def rows(self, count: int) -> Tensor:
        drawn = torch.rand(count, device=self.model.device)
        return torch.searchsorted(self.bounds, drawn).clamp(max=len(self.frames) - 1)

    def viewed(self, count: int) -> Tensor:
        own = views.flipped(to_floats(self.frames[self.rows(count)]))
        seen = views.sometimes(OTHER_CAMERAS, views.as_from_another_camera(own), own)
        return seen.contiguous(memory_format=torch.channels_last)

    @torch.no_grad()
    def contents(self) -> tuple[Tensor, Tensor]:
        """Of DINOv2's pooled features: the directions that part classes, and the largest."""
        still = self.targets.new_zeros(2)
        with in_bf16(self.model.device):
            seen = [
                self.eye(to_floats(x), still)[-1, :, 0].cpu() for x in self.frames.split(AT_ONCE)
            ]
        pooled = torch.cat(seen).double().numpy()
        parting = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.1).fit(pooled, self.labels)
        first = parting.scalings_[:, : self.labels.max()]
        largest = PCA(CONTENTS - first.shape[1], random_state=0).fit(pooled).components_.T
        axes = np.hstack([first, largest])
        axes /= (pooled @ axes).std(0)
        return self.bounds.new_tensor(pooled.mean(0)), self.bounds.new_tensor(axes)

    def judge(self, drawn: Tensor, frames: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        """Backpropagate `drawn`, whose first images are of `frames`, and teach the critics."""
        device, images = frames.device, drawn.detach().requires_grad_()
        shift = torch.randint(-MOST_SHIFT, MOST_SHIFT + 1, (2,), device=device)
        with in_bf16(device):
            with torch.no_grad():
                real = self.eye(frames, shift)
            found = self.eye(images, shift)
            tokens = found.detach().requires_grad_()
            unlike = 1 - F.cosine_similarity(tokens[:, : len(frames)], real, dim=3)
            log = {
                "pixels": pixel_error(images[: len(frames)], frames),
                "features": unlike.mean() + 0.1 * unlike[-1, :, 0].mean(),
                "feature_doubt": doubt(self.feature_critic(tokens)),
                "pixel_doubt": doubt(self.pixel_critic(images)),
            }
        of_tokens = unit_gradient(log["features"], tokens)
        of_tokens += FEATURE_CRITIC * unit_gradient(log["feature_doubt"], tokens)
        drawn.backward(
            unit_gradient((found * of_tokens).sum(), images)
            + PIXELS * unit_gradient(log["pixels"], images)
            + PIXEL_CRITIC * unit_gradient(log["pixel_doubt"], images)
        )
        pairs = (self.feature_critic, real, found), (self.pixel_critic, frames, drawn)
        with in_bf16(device):
            errors = [doubt(critic(x)) + doubt(critic(y.detach()), -1) for critic, x, y in pairs]
        (errors[0] + errors[1]).backward()
        return log | {"feature_critic": errors[0], "pixel_critic": errors[1]}, real[-1, :, 0]

    def decoded(self, code: Tensor, colour: Tensor) -> Tensor:
        grain = torch.randn(len(code), sum(GRAINS), device=code.device)
        with in_bf16(code.device):
            return self.model.codec.decode(code, colour, grain)

    def teach_code(self, schedule: Schedule) -> History:
        codec, (mean, axes) = self.model.codec, self.contents()
        small = F.avg_pool2d(to_floats(self.images[:: -(-len(self.images) // 1024)]), CELL)
        codec.colours.fit(small - small.mean((2, 3), keepdim=True))

        def gradients() -> dict[str, Tensor]:
            frames = self.viewed(schedule.batch)
            with in_bf16(frames.device):
                code, colour = codec.encode(frames)
            spread, centre = torch.std_mean(code[:, COLOURS:], (0, 2, 3), keepdim=True)
            code = torch.cat([code[:, :COLOURS], (code[:, COLOURS:] - centre) / spread], dim=1)
            log, pooled = self.judge(self.decoded(disturbed(code), colour), frames)
            with in_bf16(frames.device):
                contents = codec.traits(code.detach(), colour)[:, COLOURS:]
            log["contents"] = F.mse_loss(contents, (pooled - mean) @ axes)
            log["contents"].backward()
            return log

        history = train(gradients, [codec, self.feature_critic, self.pixel_critic], schedule)
        self.fold_standardising()
        return history

    @torch.no_grad()
    def fold_standardising(self) -> None:
        """Each batch's code was standardised; from now on the encoder does that itself."""
        count, codec = min(AT_ONCE, len(self.frames)), self.model.codec
        codes = torch.cat([codec.encode(self.viewed(count))[0] for _ in range(4)])
        spread, centre = torch.std_mean(codes[:, COLOURS:], (0, 2, 3))
        codec.encoder[-1].get_parameter("weight").div_(spread.view(-1, 1, 1, 1))
        codec.encoder[-1].get_parameter("bias").sub_(centre).div_(spread)

    def teach_flow(self, schedule: Schedule) -> History:
        model = self.model
        model.fit_to(self.images, self.labels)

        def coded(frames: Tensor, view: int) -> tuple[Tensor, Tensor]:
            floats = to_floats(frames)
            seen = posed(floats, view) if view < POSES else views.as_from_another_camera(floats)
            with in_bf16(model.device):
                return model.coded(seen)

        batches, count = self.frames.split(AT_ONCE), POSES + OTHER_VIEWS
        found = [coded(frames, view) for view in range(count) for frames in batches]
        codes, traits = (torch.cat(x).unflatten(0, (count, -1)) for x in zip(*found, strict=True))

        def gradients() -> dict[str, Tensor]:
            rows = self.rows(schedule.batch)
            view = torch.randint_like(rows, count)
            known = codes[view, rows], traits[view, rows], view.clamp(max=POSES), self.targets[rows]
            with in_bf16(model.device):
                loss = model.loss(*known)
            loss.backward()
            return {"loss": loss}

        return train(gradients, [model.flow], schedule)

    def teach_decoder(self, schedule: Schedule) -> History:
        """Half of each batch is drawn, and only the critics judge that half."""
        model, half = self.model, schedule.batch // 2
        counts = torch.bincount(self.targets[self.rows(DRAWN_A_FRAME * len(self.frames))]).tolist()
        with torch.no_grad():
            drawn = [
                model.of_class(label).code_from(
                    self.bounds.new_empty(size, model.noise_size).normal_()
                )
                for label, count in enumerate(counts)
                for size in map(len, torch.arange(count).split(4 * AT_ONCE))
            ]
        codes, colours = map(torch.cat, zip(*drawn, strict=True))

        def gradients() -> dict[str, Tensor]:
            upright = to_floats(self.frames[self.rows(half)])
            frames = views.sometimes(0.5, upright, self.viewed(half))
            rows = torch.randint(len(codes), (half,), device=model.device)
            with torch.no_grad(), in_bf16(model.device):
                code, colour = model.codec.encode(frames)
            both = torch.cat([disturbed(code), codes[rows]]), torch.cat([colour, colours[rows]])
            return self.judge(self.decoded(*both), frames)[0]

        parts = [model.codec.decoder, self.feature_critic, self.pixel_critic]
        return train(gradients, parts, schedule)


def disturbed(code: Tensor) -> Tensor:
    noise = views.uniform(code, 0, MOST_CODE_NOISE) * torch.randn_like(code)
    noise[:, :COLOURS] /= 4
    return code + noise
