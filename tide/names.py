"""The data sets that the project names."""

import re

KVASIR, SEE_AI, KID, PHANTOM = "Kvasir-Capsule", "SEE-AI", "KID", "Phantom"
PUBLIC = (KVASIR, SEE_AI)  # only their results are ever committed


def slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.casefold()).strip("-")
