"""The terms that a newcomer needs, each defined where a page first uses it."""

import re

# A term, and its definition. Any one of the names between bars calls for it.
TERMS = {
    "AUC": "how well a classifier ranks abnormal frames above normal ones, from 50% (chance) to "
    "100% (perfect).",
    "Profile": "a named set of network sizes and training budgets: smoke, laptop or paper.",
    "Compact networks": "smaller than the paper's, so compare the gaps in AUC, not its level.",
    "Redrawn|reference run": "read from the reference run, whose results come with the project.",
    "Phantom": "drawn images that imitate frames, for checking that the code runs.",
    "Interval": "the range of values that our repeats or patients leave plausible.",
    "TS-GAN, CycleGAN, StyleGAN2, EndoVAE|TS-GAN|CycleGAN|StyleGAN2|EndoVAE": "the generators "
    "that the paper compares TIDE with.",
    "Swell": "this project's own generator.",
    "Memoriser": "a control: a small VAE that learns its training frames by heart.",
    "Seed": "the number that fixes a training's random choices. Another seed trains it afresh.",
    "LB-FCN light": "the paper's classifier, a small convolutional network.",
    "Probe|DINOv2": "a linear classifier on a pretrained network's features, such as DINOv2's.",
    "KID": "one of the TIDE paper's two data sets, given only to those who register.",
    "SEE-AI": "a public set of capsule frames that the paper does not use.",
    "Fold": "one of the parts into which the data is split, so that each is tested on in turn.",
    "Epoch": "one pass of training over all the frames.",
    "ROC": "the curve of cases found against false alarms. The AUC is the area under it.",
    "PSNR": "peak signal-to-noise ratio: how closely an image is rebuilt. Higher is closer.",
    "Ablation": "a model with one part taken out, to see what the part adds.",
    "Judge": "the classifier that is trained on each kind of image and tested on real frames.",
    "Lesion finder": "a judge that scores each patch of a frame, taught by boxes round lesions.",
    "Frechet distance|Frechet": "how far apart two sets of images lie, by the mean and covariance "
    "of their features. Lower is closer. The kernel distance is a like measure.",
    "Precision": "with density, how much of a synthetic set lies among real images; recall and "
    "coverage say how much of the real set it reaches.",
    "Audit": "our search for synthetic images that copy a real frame.",
    "Vendi score": "the effective number of distinct images in a set.",
    "Jackknife": "an interval found by leaving out part of the sample at a time.",
    "Turing test": "a test in which readers say of each image whether it is real or synthetic.",
    "Sensitivity": "the share of real images called real; specificity is the share of synthetic "
    "ones called synthetic.",
    "d-prime": "a reader's skill at telling two kinds apart, whichever answer they favour.",
    "Mining|mined": "picking a small set of frames to represent a large one.",
    "Latent": "one of the few numbers into which TIDE's encoder compresses an image.",
    "VAE": "variational autoencoder: a network that compresses images and draws new ones.",
    "GAN": "a generator trained against a critic that tries to spot its images.",
    "KL divergence": "how far the latents stray from a standard normal distribution.",
    "Dense SIFT": "the Smart Atlas's method: it describes the texture of disks on a grid, and "
    "counts the kinds of texture, called words.",
    "Haralick, Textons, HH-SIFT, NBNN|Haralick": "the methods that the Smart Atlas compares with.",
    "Signature": "the histogram of words by which the atlas compares two cases.",
    "Mosaic": "one wide picture, stitched from a video's frames.",
    "Registration": "finding how each frame of a video has moved from the one before.",
    "Stand-in": "public data used in place of a paper's private data.",
}


class Glossary:
    """Remembers which terms one page has defined."""

    def __init__(self) -> None:
        self.left = dict(TERMS)

    def new_in(self, *texts: str) -> list[tuple[str, str]]:
        text = " ".join(texts)
        used = [names for names in self.left if re.search(rf"(?<![\w-])({names})s?\b", text, re.I)]
        return [(names.partition("|")[0], self.left.pop(names)) for names in used]
