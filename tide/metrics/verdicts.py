"""The one rule by which an interval decides a claim, and its margins."""

from math import inf

SUPPORTED, CONTRADICTED, INCONCLUSIVE = "supported", "contradicted", "inconclusive"
NO_DIFFERENCE = "no difference that matters"
NO_VERDICT = "no verdict"  # the comparison itself is unsound

# Within these, two values count as the same.
AUC_MARGIN = 3.0  # points
COPY_MARGIN = 1.0  # points of flagged images, over the rate of unseen patients' frames
DIVERSITY_MARGIN = 0.1

LEADS, CAN_REPLACE = (0.0, inf), (-AUC_MARGIN, inf)


def verdict(interval: tuple[float, float], needs: tuple[float, float], margin: float = 0) -> str:
    """`needs` is the range in which the claim puts the quantity.

    A claim that one thing leads another also has a `margin`, within which no lead matters.
    """
    (low, high), (least, most) = interval, needs
    if -margin < low and high < margin:
        return NO_DIFFERENCE
    if least < low and high < most:
        return SUPPORTED
    return CONTRADICTED if high < least or most < low else INCONCLUSIVE
