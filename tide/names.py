"""The data sets and backbones that the project names."""

import re

KVASIR, SEE_AI, KID, PHANTOM = "Kvasir-Capsule", "SEE-AI", "KID", "Phantom"
PUBLIC = (KVASIR, SEE_AI)  # only their results are ever committed
INCEPTION, VGG, STAND_IN = "inception_v3.tv_in1k", "vgg16.tv_in1k", "stand-in"
DINO = "vit_small_patch14_dinov2.lvd142m"
BACKBONE_TITLES = {INCEPTION: "Inception-v3", DINO: "DINOv2", STAND_IN: "stand-in"}


def slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.casefold()).strip("-")
