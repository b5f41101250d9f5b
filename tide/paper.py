"""The TIDE paper's own numbers. None of these was measured by this project."""

from tide.names import KID, KVASIR

# Table I: AUC in percent, and its standard deviation over ten repeats.
AUC = {
    KID: {
        "real": (90.9, 0.8),
        "tsgan": (79.1, 0.7),
        "cyclegan": (62.9, 1.2),
        "stylegan2": (61.7, 1.1),
        "endovae": (81.9, 0.9),
        "tide": (89.4, 1.2),
    },
    KVASIR: {
        "real": (80.0, 0.7),
        "tsgan": (68.8, 0.7),
        "cyclegan": (72.1, 1.1),
        "stylegan2": (71.8, 1.0),
        "endovae": (71.3, 0.3),
        "tide": (80.2, 0.6),
    },
}
# Fig. 8 prints no values; these are the orderings that the text reads from it.
DIVERSITY = {
    "pixel-diversity": "all are alike, but TS-GAN's abnormal set is more diverse",
    "feature-diversity": "TIDE, EndoVAE and TS-GAN are above CycleGAN and StyleGAN2,\n"
    "and TIDE is above EndoVAE on normal images",
}
FRAME_COUNTS = {"normal": 728, "abnormal": 227}

# The Turing tests as right answers out of 55, for each endoscopist: the only counts that give the
# published percentages.
READERS = ("Endoscopist I", "Endoscopist II", "Endoscopist III")
IMAGES_OF_A_KIND = 55
RIGHT_ANSWERS = {
    "first": (21, 26, 29),
    "second": (40, 38, 31),
    "third_real": (35, 42, 31),
    "third_synthetic": (20, 15, 22),
}
# Tables II and III as printed: each endoscopist, then the mean and its standard deviation.
TURING = {
    "First test": ((38.2, 47.3, 52.7), (46.1, 7.3)),
    "Second test": ((72.7, 69.1, 56.4), (66.1, 8.6)),
    "Third test": ((50.0, 51.8, 48.2), (50.0, 1.8)),
    "Sensitivity": ((63.6, 76.4, 56.4), (65.5, 10.1)),
    "Specificity": ((36.4, 27.3, 40.0), (34.6, 6.5)),
}
