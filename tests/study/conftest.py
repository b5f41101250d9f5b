import json
import re
from dataclasses import replace

import pytest
from scipy import ndimage

from tide.data.phantom import phantom
from tide.study.turing import make_turing


@pytest.fixture(scope="session")
def sets():
    """Real frames, and blurred ones of other scenes with a grey border, as if synthetic."""
    real, other = phantom(videos=24, length=2), phantom(videos=40, length=2, seed=1)
    return real, replace(
        other, images=ndimage.gaussian_filter(other.images, 1, axes=(1, 2)).clip(15)
    )


@pytest.fixture
def study(sets, tmp_path):
    make_turing(*sets, tmp_path / "study", readers="Ana,=Ben,<i>Cy</i>", count=12, seed=0)
    return tmp_path / "study"


@pytest.fixture
def inside():
    def embedded(kit):
        return json.loads(re.search(r'application/json">(.*?)</script>', kit.read_text())[1])

    return embedded
