"""The paper's 955 Kvasir-Capsule frames: find them, or download them once."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from filelock import FileLock

from tide.data import bulk, files, layouts, reader
from tide.data.download import DownloadError, fetch
from tide.data.files import File
from tide.data.frames import Frames
from tide.data.left_out import Skipped
from tide.data.listing import Entry
from tide.data.white import White
from tide.errors import DataError, UnavailableError

LIST_NAME = "sampled-kvasir-capsule-filenames.txt"
LIST_URL = (
    "https://raw.githubusercontent.com/innoisys/TIDE/"
    f"63500857525c68831185d8f12472a824faf986e1/{LIST_NAME}"
)
LIST_CHECKSUM = "sha256:6ac98cdea6e02ee61367fe3204bd64187d752413011173788a40881faced791e"
# `fingerprint` of the list's entries: it recognises the set where the list itself is absent.
LIST_FINGERPRINT = "b917bc1a92d57eb386a5ef1085755b9c87effab51a17b43dc4670a13810a9627"
ARCHIVES: tuple[tuple[str, str | None], ...] = (
    (
        "https://datasets.simula.no/downloads/kvasir-capsule/kvasir-capsule-labeled-images.zip",
        "sha256:f8fcaee9e45d58c76a1e156259cbdab946b67974ba93a0bfe4dbe9c69a81e9d6",
    ),
    # Zipped on the fly, so it has no fixed checksum: the listed frames must be there and decode.
    ("https://files.osf.io/v1/resources/dv2ag/providers/googledrive/labelled_images/?zip=", None),
)
METADATA_NAME = "metadata.csv"  # with the lesions' boxes
METADATA_URL = f"https://files.osf.io/v1/resources/dv2ag/providers/googledrive/{METADATA_NAME}"


def cache_folder(name: str = "kvasir-capsule") -> Path:
    if not (root := os.environ.get("TIDE_DATA")):
        import platformdirs  # `tide compute` runs without it

        root = platformdirs.user_cache_dir("tide")
    return Path(root).expanduser() / name


def entry_of(path: PurePosixPath) -> str:
    """`class/file`, as the list spells a frame, whatever the case of the folder."""
    return f"{path.parent.name.replace('_', ' ')}/{path.name}".casefold()


def fingerprint(paths: Iterable[PurePosixPath]) -> str:
    return hashlib.sha256("\n".join(sorted(map(entry_of, paths))).encode()).hexdigest()


def parse_list(content: bytes) -> list[PurePosixPath]:
    lines = content.decode().splitlines()
    return [PurePosixPath(line.strip().strip('"')) for line in lines if line.startswith('"')]


def list_in(folder: Path) -> list[PurePosixPath] | None:
    if not (folder / LIST_NAME).is_file():
        return None
    listed = parse_list((folder / LIST_NAME).read_bytes())
    if fingerprint(listed) != LIST_FINGERPRINT:
        raise DataError(f"{folder / LIST_NAME} is not the paper's list. Delete it or replace it.")
    return listed


def read_listed(source: Path, listed: list[PurePosixPath], size: int) -> Frames | None:
    """The listed frames, labelled by the list; None if `source` lacks any of them."""
    wanted = {entry_of(path): path for path in listed}

    def listed_files() -> Iterator[File]:
        for file in files.walk(source):
            if path := wanted.pop(entry_of(file.path), None):
                yield file._replace(path=path)

    skipped: list[Skipped] = []
    decoded = bulk.decode_all(listed_files(), size, skipped, White(lambda: files.walk(source)))
    paths, images = bulk.stacked(decoded, size)
    if wanted:
        return None
    if skipped:
        raise DataError(f"{skipped[0].path}, a frame of the paper's list, is {skipped[0].reason}.")
    entries = (Entry(str(p), p.parent.name, layouts.video_of(p), i) for i, p in enumerate(paths))
    return reader.assemble(entries, images, layouts.KVASIR)


def find_in(source: Path, size: int) -> Frames | None:
    """The paper's frames, if `source` holds them all and the list is near or in the cache."""
    if not (source.is_dir() or (source.is_file() and files.is_archive(source.name))):
        return None
    listed = list_in(source) or list_in(source.parent) or list_in(cache_folder())
    return read_listed(source, listed, size) if listed else None


def load(size: int, download: bool = False) -> Frames:
    """The paper's frames from the cache, which is filled first if `download` allows."""
    folder = cache_folder()
    frames = find_in(folder, size)
    if frames is None and download:
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(folder.with_suffix(".lock")).acquire()
        except OSError as error:
            raise unavailable(f"its cache cannot be written ({error.strerror})") from error
        with lock:
            frames = find_in(folder, size) or fill_cache(folder, size)
    if frames is None:
        raise unavailable("it is not in the cache, and no download was asked for")
    return frames


def unavailable(cause: str) -> UnavailableError:
    images = "\n  or ".join(url for url, _ in ARCHIVES)
    return UnavailableError(
        f"Kvasir-Capsule is not available: {cause}.\n"
        f"To supply it, put these two files in {cache_folder()}\n"
        f"(TIDE_DATA names the folder above that one; the archive may be unpacked):\n"
        f"  {images}\n  {LIST_URL}"
    )


def fill_cache(folder: Path, size: int) -> Frames:
    try:
        if not list_in(folder):
            fetch(LIST_URL, LIST_CHECKSUM, folder / LIST_NAME)
    except DownloadError as error:
        raise unavailable(f"the paper's list cannot be had from {error}") from error
    failures, staging = [], folder / ".download"  # hidden, so that the reader passes over it
    for number, (url, checksum) in enumerate(ARCHIVES):
        try:
            fetch(url, checksum, archive := staging / f"source-{number}.zip")
            frames = unpacked(archive, folder, size)
        except DownloadError as error:
            failures.append(str(error))
        except DataError as error:
            failures.append(f"{url}: {error}".removesuffix("."))
        else:
            shutil.rmtree(staging)
            with suppress(UnavailableError):  # only the test on lesions needs it, and asks again
                metadata_file(None, download=True)
            return frames
    raise unavailable("every source failed" + "".join(f"\n  {each}" for each in failures))


def unpacked(archive: Path, folder: Path, size: int) -> Frames:
    """The archive's frames reach `folder` only if the paper's are all there."""
    trial = archive.with_suffix("")
    try:
        trial.mkdir(exist_ok=True)
        unpack(archive, trial)
        if not (frames := read_listed(trial, list_in(folder) or [], size)):
            raise DataError("it lacks frames of the paper's list")
        shutil.copytree(trial, folder, copy_function=os.replace, dirs_exist_ok=True)
    finally:
        shutil.rmtree(trial)
        archive.unlink()
    return frames


def metadata_file(source: Path | None, download: bool) -> Path:
    """The owners' table of frames: in or beside `source`, or in the cache."""
    for file in (folder / METADATA_NAME for folder in ((source, source.parent) if source else ())):
        if file.is_file() and b";x1;" in file.read_bytes()[:1000]:  # and not a table of the user's
            return file
    if (file := cache_folder() / METADATA_NAME).is_file():
        return file
    if download:
        with suppress(OSError, DownloadError):
            fetch(METADATA_URL, None, file)
            return file
    raise UnavailableError(f"Kvasir-Capsule's boxes are missing. Save {METADATA_URL} as {file}.")


def unpack(archive: Path, folder: Path) -> None:
    for file in files.walk(archive):
        if file.path.suffix.lower() == ".jpg":
            target = folder / file.path.parent.name / file.path.name
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.read())
