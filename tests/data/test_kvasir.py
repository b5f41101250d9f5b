"""The download, against a loopback server with archives of the real ones' shape."""

import hashlib
import http.server
import shutil
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from tide.data import kvasir
from tide.data.boxes import kvasir_masks
from tide.data.datasets import named_frames, paper_frames
from tide.errors import DataError, UnavailableError

LISTED = [
    f"Normal clean mucosa/{'a' * 16}_1.jpg",
    f"Erosion/{'b' * 16}_2.jpg",
    f"Ulcer/{'b' * 16}_3.jpg",
]
BOXES = f"""filename;video_id;finding_class;x1;y1;x2;y2;x3;y3;x4;y4
{"a" * 16}_1.jpg;a;Normal clean mucosa;;;;;;;
{"b" * 16}_2.jpg;b;Erosion;70;7;140;7;140;21;70;21
{"b" * 16}_2.jpg;b;Erosion;343;336;329;336;329;329;343;329
{"b" * 16}_2.jpg;b;Pylorus;;;;;;;
"""


@pytest.fixture
def server(tmp_path, frames, save, monkeypatch):
    source, packed = tmp_path / "source", tmp_path / "packed"
    for name, image in zip([*LISTED, f"Ulcer/{'c' * 16}_9.jpg"], frames.images, strict=False):
        save(source / name, image)
    shutil.copytree(
        source / "Erosion", source / "Pylorus"
    )  # as in the real set: one frame, two classes
    for folder in source.iterdir():
        shutil.make_archive(
            packed / "labelled_images" / folder.name.lower().replace(" ", "_"),
            "gztar",
            source,
            folder.name,
        )
    shutil.make_archive(tmp_path / "all", "zip", packed)
    listing = ("% A TITLE\n\n" + "".join(f'"{name}"\n' for name in LISTED)).encode()
    archive = (tmp_path / "all.zip").read_bytes()
    state = SimpleNamespace(
        files={"/list": listing, "/first": archive, "/second": archive, "/boxes": BOXES.encode()},
        asked=[],
        cuts={},  # by path: after how many bytes each answer breaks off
        lengths=True,
        ranges=True,
        sent=0,
    )

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            if self.path not in state.files:
                return self.send_error(404)
            content = state.files[self.path]
            content = content.pop(0) if isinstance(content, list) else content  # one an answer
            if isinstance(content, int):
                return self.send_error(content)
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if state.ranges else 0
            if start >= len(content):
                return self.send_error(416)
            self.send_response(206 if start else 200)
            if content.startswith(b"<html"):
                self.send_header("Content-Type", "text/html; charset=utf-8")
            if state.lengths:
                self.send_header("Content-Length", str(len(content) - start))
            self.end_headers()
            cuts = state.cuts.get(self.path)
            state.sent += self.wfile.write(content[start:][: cuts.pop(0) if cuts else None])

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{listener.server_port}"
        sources = (
            (f"{address}/first", f"sha256:{hashlib.sha256(archive).hexdigest()}"),
            (f"{address}/second", None),
        )
        monkeypatch.setattr("tide.data.download.CHUNK_BYTES", 100)
        monkeypatch.setattr(kvasir, "ARCHIVES", sources)
        monkeypatch.setattr(kvasir, "METADATA_URL", f"{address}/boxes")
        monkeypatch.setattr(kvasir, "LIST_URL", f"{address}/list")
        monkeypatch.setattr(
            kvasir, "LIST_CHECKSUM", f"sha256:{hashlib.sha256(listing).hexdigest()}"
        )
        monkeypatch.setattr(
            kvasir, "LIST_FINGERPRINT", kvasir.fingerprint(kvasir.parse_list(listing))
        )
        yield state
        listener.shutdown()


def test_it_downloads_once_and_the_list_decides_the_labels(server):
    first, again = kvasir.load(48, download=True), kvasir.load(48, download=True)
    assert first.class_counts == {"Erosion": 1, "Normal clean mucosa": 1, "Ulcer": 1}
    assert (first.patient_count, first.digest) == (2, again.digest)
    assert server.asked == ["/list", "/first", "/boxes"]


def test_the_boxes_come_with_the_frames_and_are_scaled_to_them(server):
    frames = paper_frames(48, download=True).frames
    expected = np.zeros((3, 48, 48), bool)
    expected[frames.names == LISTED[1], 1:3, 10:20] = True
    expected[frames.names == LISTED[1], 47, 47] = True
    assert np.array_equal(kvasir_masks(frames, None, download=False), expected)


def test_the_frames_do_without_the_boxes_which_can_be_fetched_later(server):
    boxes = server.files.pop("/boxes")
    frames = paper_frames(48, download=True).frames
    with pytest.raises(UnavailableError, match="boxes are missing"):
        kvasir_masks(frames, None, download=True)
    server.files["/boxes"] = boxes
    assert kvasir_masks(frames, None, download=True).any()


def test_a_page_saved_in_place_of_the_boxes_is_named(server):
    server.files["/boxes"] = b"Sign in"
    with pytest.raises(DataError, match=r"metadata\.csv is not as its owners wrote it"):
        kvasir_masks(paper_frames(48, download=True).frames, None, download=True)


def test_nothing_is_downloaded_unasked(server):
    with pytest.raises(UnavailableError, match="To supply it"):
        kvasir.load(48)
    assert server.asked == []


@pytest.mark.parametrize("fault", ["absent", "a page", "altered", "cut", "cut, with no length"])
def test_the_second_source_stands_in(server, fault):
    server.lengths = "no length" not in fault
    if fault.startswith("cut"):
        server.cuts["/first"] = [10] * 9
    elif fault == "absent":
        del server.files["/first"]
    else:
        server.files["/first"] = (
            b"<html>Busy" if fault == "a page" else b"!" + server.files["/first"]
        )
    assert len(kvasir.load(48, download=True)) == len(LISTED)
    assert "/second" in server.asked and not list(kvasir.cache_folder().glob(".*"))


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("lengths", [True, False])
def test_a_cut_transfer_goes_on_from_where_it_can(server, lengths, ranges):
    server.lengths, server.ranges, server.cuts = lengths, ranges, {"/first": [2000, 1000]}
    kvasir.load(48, download=True)
    needed = sum(len(server.files[path]) for path in ("/list", "/first", "/boxes"))
    assert "/second" not in server.asked and server.sent == needed + (0 if ranges else 3000)


def test_a_later_run_resumes_what_an_earlier_one_left(server):
    del server.files["/second"]
    server.cuts["/first"] = [100] * 4
    with pytest.raises(UnavailableError, match="breaks off"):
        kvasir.load(48, download=True)
    kvasir.load(48, download=True)
    assert server.sent == sum(len(server.files[path]) for path in ("/list", "/first", "/boxes"))


def test_a_busy_server_is_asked_again(server):
    server.files["/first"] = [503, 429, server.files["/first"]]
    kvasir.load(48, download=True)
    assert server.asked == ["/list", "/first", "/first", "/first", "/boxes"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("absent", "status 404"),
        ("a page", "web page"),
        ("cut", "damaged or cut short"),
        ("incomplete", "lacks frames"),
    ],
)
def test_when_all_fail_it_ends_with_the_causes_and_the_addresses(server, tmp_path, fault, cause):
    server.files["/first"] += b"!"
    server.lengths = False
    (tmp_path / "packed" / "labelled_images" / "erosion.tar.gz").unlink()
    shutil.make_archive(tmp_path / "all", "zip", tmp_path / "packed")
    second = {"a page": b"<html>", "cut": server.files["/first"][:500], "absent": [404]}
    server.files["/second"] = second.get(fault, (tmp_path / "all.zip").read_bytes())
    with pytest.raises(UnavailableError, match=f"(?s)wrong checksum.*{cause}.*To supply it") as end:
        kvasir.load(48, download=True)
    assert all(str(end.value).count(url) == 2 for url, _ in kvasir.ARCHIVES)
    assert not list(kvasir.cache_folder().rglob("*.[jz][pi][gp]"))


def test_an_altered_list_is_not_kept(server):
    server.files["/list"] += b"!"
    with pytest.raises(UnavailableError, match="wrong checksum"):
        kvasir.load(48, download=True)
    assert not (kvasir.cache_folder() / kvasir.LIST_NAME).exists()


def test_a_users_own_metadata_is_not_taken_for_the_boxes(server, tmp_path):
    frames = paper_frames(48, download=True).frames
    (tmp_path / "metadata.csv").write_text("filename,age\n")
    assert kvasir_masks(frames, tmp_path, download=False).any()


def test_files_put_in_the_cache_by_hand(server):
    kvasir.cache_folder().mkdir(parents=True)
    (kvasir.cache_folder() / "any name.zip").write_bytes(server.files["/first"])
    (kvasir.cache_folder() / kvasir.LIST_NAME).write_bytes(server.files["/list"])
    assert (len(kvasir.load(48)), server.asked) == (len(LISTED), [])


def test_the_reference_set_is_known_by_its_names_not_its_bytes(server, tmp_path, frames, save):
    for name, image in zip(LISTED, frames.images[::-1], strict=False):
        save(tmp_path / "copy" / name, image)
    assert named_frames(tmp_path / "copy", 48).name == "Kvasir-Capsule"
    (tmp_path / "copy" / LISTED[2]).unlink()
    assert named_frames(tmp_path / "copy", 48).name == "Own data: copy"
