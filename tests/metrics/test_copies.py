import pytest
from scipy import ndimage

from tide.data.phantom import phantom
from tide.metrics.copies import CopyIndex, blur


@pytest.fixture(scope="module")
def scenes():
    found = phantom(videos=60, length=1, size=96)
    index = CopyIndex(found.images[:40])
    return index, index.threshold(found.patients[:40]), found.images[40:]


@pytest.mark.parametrize(
    "disguise",
    [
        lambda images: images[:, :, ::-1],
        lambda images: ndimage.rotate(images, 37, axes=(1, 2), reshape=False, order=1),
        lambda images: blur(images, 2),
        lambda images: (1.1 * images).clip(0, 255),
        lambda images: ndimage.zoom(images[:, 5:-5, 5:-5], (1, 96 / 86, 96 / 86, 1), order=1),
    ],
)
def test_a_disguised_copy_finds_its_frame(scenes, disguise):
    index, threshold, _ = scenes
    scores = index.similarities(disguise(index.frames[:8]))
    assert scores.argmax(1).tolist() == list(range(8))
    assert scores.max(1).min() > threshold


def test_other_patients_mostly_pass(scenes):
    index, threshold, others = scenes
    assert (index.similarities(others).max(1) > threshold).mean() <= 0.1
