"""Revisions of the code behind stored results.

Raise one whenever its output changes: stored results then go unused, and committed records count
as outdated. `tests/experiments/test_revisions.py` fails until you do.
"""

REVISIONS = {
    # Steps
    "train": 1,
    "sample": 1,
    "classify": 2,
    "follow": 1,
    "features": 1,
    "screen": 4,
    "gaussian": 1,
    "judge": 2,
    "baseline": 1,
    "find": 1,
    "audit": 4,
    "plant": 4,
    "mine": 2,
    "retrieve": 2,
    "trial": 1,
    "disturb": 1,
    "track": 2,
    "perceive": 3,
    "intervals": 2,  # over patients; worked out as a record is made
    # Networks
    "tide": 1,
    "compact-tide": 2,
    "memoriser": 1,
    "endovae": 1,
    "compact-endovae": 2,
    "tsgan": 2,
    "cyclegan": 1,
    "stylegan2": 2,
    "swell": 1,
    "lbfcn": 3,
}
