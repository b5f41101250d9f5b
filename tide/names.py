"""The data sets and backbones that the project names."""

import re

KVASIR, SEE_AI, KID, PHANTOM = "Kvasir-Capsule", "SEE-AI", "KID", "Phantom"
PUBLIC = (KVASIR, SEE_AI)
INCEPTION, VGG, RANDOM_FEATURES = "inception_v3.tv_in1k", "vgg16.tv_in1k", "stand-in"
DINO = "vit_small_patch14_dinov2.lvd142m"
BACKBONE_TITLES = {INCEPTION: "Inception-v3", DINO: "DINOv2", RANDOM_FEATURES: "random features"}

CLIPS, KATHER, ROCKS, CELLVIZIO = "Kvasir-Capsule clips", "Kather 2016", "Rocks", "Cellvizio video"
ATLAS_DATA = (CLIPS, KATHER, ROCKS, CELLVIZIO)
SEE_AI_BLOCKS = "SEE-AI test blocks"
SIDE_DATA = (*ATLAS_DATA, SEE_AI_BLOCKS)  # that a run reads beside its own frames
COMMITTED = (*PUBLIC, *SIDE_DATA)  # only their results are committed
DENSE_SIFT, FEATURES, NBNN, BALANCED = "sift", "features", "nbnn", "balanced"
APPEARANCE = "appearance"  # kept for each case of an atlas, beside its signatures
ATLAS_METHODS = {
    "haralick": "Haralick",
    "textons": "Textons",
    "hh-sift": "HH-SIFT",
    NBNN: "NBNN",
    DENSE_SIFT: "Dense SIFT",
    "explicit": "Dense SIFT, explicit mosaic",
    FEATURES: "Pretrained features",
    BALANCED: "Pretrained features, balanced vote",
}


def slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.casefold()).strip("-")
