"""The three profiles: which networks train, for how long, and how they are judged."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from types import MappingProxyType
from typing import Any, NamedTuple

from tide.errors import TideError
from tide.names import DINO, INCEPTION, RANDOM_FEATURES, VGG
from tide.revisions import REVISIONS
from tide.schedule import Schedule

LATENTS = 6
REAL, TIDE, SWELL, MEMORISER = "real", "tide", "swell", "memoriser"
FOLD_GENERATORS, PATIENT_FOLDS = (TIDE, SWELL), 3  # of the test on unseen patients


@dataclass(frozen=True)
class Recipe:
    network: str
    schedule: Schedule
    rate: float  # training images a second on one core, roughly: for estimates only
    options: dict[str, Any] = field(default_factory=dict)
    pretrained: str = ""  # a backbone that training needs
    seed: int = 0

    @property
    def conditional(self) -> bool:
        """Does one network draw every class?"""
        return self.network == SWELL

    def settings(self) -> dict[str, Any]:
        """All that decides what is learned."""
        return {
            "network": self.network,
            "revision": REVISIONS.get(self.network, 1),
            "options": self.options,
            "schedule": self.schedule.settings(),
        } | ({"seed": self.seed} if self.seed else {})

    def seconds(self, images: int) -> float:
        return self.schedule.total_steps(images) * self.schedule.batch / self.rate


@dataclass(frozen=True)
class Profile:
    name: str
    scale: str  # how the networks compare with the published ones, as tables say it
    size: int
    generators: dict[str, Recipe]
    classifier: Recipe
    folds: int
    repeats: int  # of whatever is trained on real frames alone
    synthetic_repeats: int  # more, since a classifier's seed matters more there
    classifier_per_fold: bool  # if not, a synthetic set trains one, scored on every real fold
    backbone: str  # for diversity, as in the paper
    probe_backbone: str = DINO
    seed: int = 0  # of the generators, and of Table I's folds and classifiers

    def repeats_of(self, method: str) -> int:
        return self.repeats if method == REAL else self.synthetic_repeats

    def changed(self, latents: int = LATENTS, epochs: int = 0, seed: int = 0) -> "Profile":
        """With another seed, or a reader's own settings for TIDE. 0 epochs keeps the budget."""
        for name, value, least in (
            ("latents", latents, 1),
            ("epochs", epochs, 0),
            ("seed", seed, 0),
        ):
            if not isinstance(value, Integral) or isinstance(value, bool) or value < least:
                raise TideError(f"Expected a whole number from {least} for {name}, got {value!r}.")
        recipe = self.generators[TIDE]
        if latents != LATENTS:
            recipe = replace(recipe, options=recipe.options | {"latents": int(latents)})
        if epochs:
            recipe = replace(recipe, schedule=replace(recipe.schedule, steps=0, epochs=int(epochs)))
        recipes, seed = self.generators | {TIDE: recipe}, int(seed)
        seeded = {name: replace(each, seed=seed) for name, each in recipes.items()}
        return replace(self, generators=seeded, seed=seed)


class Method(NamedTuple):
    """A way to generate images, with its recipe in each profile. Only `laptop`'s is needed."""

    title: str
    laptop: Recipe
    paper: Recipe | None = None
    tiny: Mapping[str, Any] = MappingProxyType({})  # the options that `smoke` changes
    smoke_steps: int = 40


def adversarial(batch: int, rate: float, momentum: float, **budget: Any) -> Schedule:
    """A GAN's loss says nothing of its progress, so it never stops early."""
    return Schedule(batch, rate, betas=(momentum, 0.99), patience=None, **budget)


def flow(batch: int, rate: float, steps: int) -> Schedule:
    """A flow's loss is mostly noise that no network can predict, so it never stops early."""
    return Schedule(batch, rate, steps, betas=(0.9, 0.99), patience=None)


def shortened(recipe: Recipe, steps: int, **options: Any) -> Recipe:
    schedule = replace(recipe.schedule, batch=16, steps=steps, epochs=0, window=max(2, steps // 15))
    return Recipe(recipe.network, schedule, 3 * recipe.rate, recipe.options | options)


PUBLISHED = Schedule(batch=128, learning_rate=1e-3, epochs=5000, decay=False, patience=40)
PUBLISHED_GAN = {"epochs": 5000, "decay": False}
# Every compact generator has about as many parameters as TIDE, and costs about as much to train.
COMPACT_VAE = Schedule(16, 2.5e-3, epochs=120, betas=(0.9, 0.99), patience=None)
COMPACT_TSGAN = {
    "compact": True, "down": (96, 160), "blocks": 3, "up": (160, 96, 64), "critic": (64, 128, 256),
    "l1_weight": 40, "gram_weight": 1e5,
}  # fmt: skip
COMPACT_CYCLEGAN = {
    "compact": True, "widths": (64, 128), "blocks": 2, "critic": (64, 128, 256), "norm": "batch",
}  # fmt: skip
COMPACT_STYLEGAN = {
    "compact": True, "widths": (192, 64, 32), "depth": 1, "latent": 128, "mapping": 2,
    "mapping_rate": 0.1, "r1_weight": 10, "path_weight": 0, "mixing": 0.5,
}  # fmt: skip
TINY_VAE = {"widths": (16,)}

# In the order of the paper's Table I, then this project's own. A new generator is a line here.
GENERATORS = {
    "tsgan": Method(
        "TS-GAN",
        laptop=Recipe("tsgan", adversarial(16, 5e-4, 0.5, steps=10_400), 330, COMPACT_TSGAN),
        paper=Recipe("tsgan", adversarial(16, 2e-4, 0.5, **PUBLISHED_GAN), 1.2, pretrained=VGG),
        tiny={"down": (16,), "up": (16, 16), "critic": (16, 16)},
    ),
    "cyclegan": Method(
        "CycleGAN",
        laptop=Recipe("cyclegan", adversarial(16, 5e-4, 0.5, steps=4800), 170, COMPACT_CYCLEGAN),
        paper=Recipe("cyclegan", adversarial(16, 2e-4, 0.5, **PUBLISHED_GAN), 0.4),
        tiny={"widths": (16,), "blocks": 1, "critic": (16, 16)},
    ),
    "stylegan2": Method(
        "StyleGAN2",
        laptop=Recipe("stylegan2", adversarial(16, 5e-3, 0.0, steps=5800), 215, COMPACT_STYLEGAN),
        paper=Recipe("stylegan2", adversarial(32, 2e-3, 0.0, **PUBLISHED_GAN), 0.12),
        tiny={"widths": (16, 16), "latent": 16},
    ),
    "endovae": Method(
        "EndoVAE",
        laptop=Recipe("compact-endovae", COMPACT_VAE, 125),
        paper=Recipe("endovae", PUBLISHED, 10),
        tiny=TINY_VAE,
        smoke_steps=100,
    ),
    TIDE: Method(
        "TIDE",
        laptop=Recipe("compact-tide", COMPACT_VAE, 125),
        paper=Recipe("tide", PUBLISHED, 1.5, {"encoder": "described"}),
        tiny=TINY_VAE,
        smoke_steps=200,
    ),
    SWELL: Method(
        "Swell",
        laptop=Recipe(SWELL, flow(32, 1e-2, 4800), 160),
        paper=Recipe(SWELL, flow(128, 3e-3, 10_000), 40, {"width": 96, "detail": 64}),
        tiny={"width": 8, "inner": 1, "detail": 8},
    ),
    MEMORISER: Method(
        "Memoriser",
        laptop=Recipe(MEMORISER, Schedule(32, 2e-3, steps=2400, betas=(0.9, 0.99)), 900),
        tiny={"width": 16, "hidden": 64},
        smoke_steps=100,
    ),
}
METHODS = {REAL: "Real"} | {name: method.title for name, method in GENERATORS.items()}
ABLATIONS = {
    "tide-single-scale": "TIDE, single scale",
    "tide-no-residual": "TIDE, no residual paths",
}
TITLES = METHODS | ABLATIONS


def recipes(of: Callable[[Method], Recipe]) -> dict[str, Recipe]:
    generators = {name: of(method) for name, method in GENERATORS.items()}
    tide = generators[TIDE]
    return generators | {
        "tide-single-scale": replace(tide, options=tide.options | {"multiscale": False}),
        "tide-no-residual": replace(tide, options=tide.options | {"residual": False}),
    }


PAPER = Profile(
    name="paper",
    scale="published size",
    size=96,
    generators=recipes(lambda method: method.paper or method.laptop),
    classifier=Recipe("lbfcn", Schedule(32, 1e-3, epochs=100), 20),
    folds=10,
    repeats=10,
    synthetic_repeats=10,
    classifier_per_fold=True,
    backbone=INCEPTION,
)
LAPTOP = Profile(
    name="laptop",
    scale="compact",
    size=96,
    generators=recipes(lambda method: method.laptop),
    classifier=Recipe(
        "lbfcn",
        Schedule(32, 5e-3, steps=500),
        1100,
        {"widths": (16, 32, 48, 64), "compact": True},
    ),
    folds=10,
    repeats=3,
    synthetic_repeats=10,
    classifier_per_fold=False,
    backbone=INCEPTION,
)
SMOKE = Profile(
    name="smoke",
    scale="tiny",
    size=48,
    generators=recipes(lambda method: shortened(method.laptop, method.smoke_steps, **method.tiny)),
    classifier=shortened(LAPTOP.classifier, 60, widths=(16, 16)),
    folds=3,
    repeats=2,
    synthetic_repeats=2,
    classifier_per_fold=False,
    backbone=RANDOM_FEATURES,
    probe_backbone=RANDOM_FEATURES,
)

PROFILES = {profile.name: profile for profile in (SMOKE, LAPTOP, PAPER)}


def followed_classifier(profile: Profile) -> Recipe:
    """The one whose AUC is followed epoch by epoch: the published size, wherever that is useful."""
    return (SMOKE if profile.name == SMOKE.name else PAPER).classifier


def profile_named(name: str) -> Profile:
    if name not in PROFILES:
        raise TideError(f"Expected a profile out of {', '.join(PROFILES)}, got {name!r}.")
    return PROFILES[name]
