import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tide.data.mining import mine
from tide.data.reader import read_frames
from tide.data.selection import select
from tide.errors import DataError


@given(st.integers(1, 90), st.integers(1, 90), st.data())
def test_mining_gives_exactly_the_count_without_repeats(total, scenes, data):
    count, rng = data.draw(st.integers(1, total)), np.random.default_rng(total)
    images = rng.integers(256, size=(scenes, 8, 8, 3), dtype=np.uint8)[
        rng.integers(scenes, size=total)
    ]
    assert len(set(mine(images, count))) == count
    videos = rng.integers(5, size=total)
    picks = mine(images, count, videos, np.arange(total))
    assert (len(set(picks)), len(set(videos[picks]))) == (count, min(count, len(set(videos))))


@pytest.mark.parametrize("scenes", [12, 200])
def test_mining_finds_rare_scenes_among_common_ones(scenes):
    rng = np.random.default_rng(0)
    shown = np.concatenate([np.zeros(1500, int), np.arange(scenes).repeat(3)])
    images = rng.uniform(20, 230, (scenes, 8, 8, 3))[shown] + rng.normal(
        0, 2, (len(shown), 8, 8, 3)
    )
    assert len(set(shown[mine(images.astype(np.uint8), scenes)])) >= 0.95 * scenes


def test_a_folder_keeps_its_layout_and_bytes(tree, tmp_path):
    select(tree, 7, tmp_path / "out")
    written = list((tmp_path / "out").rglob("*.png"))
    assert len(written) == 7
    assert all(
        p.read_bytes() == (tree / p.relative_to(tmp_path / "out")).read_bytes() for p in written
    )


def test_a_tables_paths_and_labels_stay_inside_the_output(tree, tmp_path):
    rows = [f"{path},../{path.parent.parent.name},p" for path in tree.rglob("*.png")]
    (tmp_path / "t.csv").write_text("\n".join(["path,label,patient", *rows]))
    select(tmp_path / "t.csv", 5, tmp_path / "out")
    assert len(read_frames(tmp_path / "out")) == 5


def test_a_video_gives_one_frame_of_each_scene(tmp_path, frames):
    with av.open(tmp_path / "clip.avi", "w") as container:
        stream = container.add_stream("ffv1", rate=5, width=48, height=48, pix_fmt="bgr0")
        for image in frames.images[::12].repeat(10, axis=0):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())
    assert select(tmp_path / "clip.avi", 3, tmp_path / "out").total == 30
    assert np.array_equal(read_frames(tmp_path / "out", 48).images, frames.images[::12])


def test_refusals_leave_nothing_behind(tree, tmp_path):
    (tmp_path / "bad.mp4").write_text("not a video")
    for source, count, out, message in [
        (tree, 1, tree, "has files in it"),
        (tree, 999, tmp_path / "out", "from 1 to 36"),
        (tmp_path / "bad.mp4", 1, tmp_path / "out", "cannot be read as a video"),
    ]:
        with pytest.raises(DataError, match=message):
            select(source, count, out)
    assert {path.name for path in tmp_path.iterdir()} == {"tree", "bad.mp4"}
