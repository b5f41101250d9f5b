"""Walk a folder or an archive, without unpacking anything to disk."""

import gzip
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, NamedTuple

from tide.errors import DataError

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
MAX_ARCHIVE_DEPTH = 2  # Kvasir-Capsule comes as a zip of tars
USUAL_FILE_BYTES, MAX_FILE_BYTES = 2**16, 256 * 2**20
CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}
ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    gzip.BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    NotImplementedError,
)


class File(NamedTuple):
    """A file inside an archive can be opened only until the walk moves on."""

    path: PurePosixPath
    open: Callable[[], IO[bytes]]

    def read(self) -> bytes:
        try:
            with self.open() as stream:
                content = stream.read(USUAL_FILE_BYTES)  # a read reserves all that it asks for
                if len(content) == USUAL_FILE_BYTES:
                    content += stream.read(MAX_FILE_BYTES + 1 - len(content))
        except ARCHIVE_ERRORS as error:
            raise DataError(f"The archive is damaged at {self.path}: {error}") from error
        if len(content) > MAX_FILE_BYTES:
            raise DataError(f"{self.path} is past the limit of {MAX_FILE_BYTES >> 20} MiB a file.")
        return content


def legible(name: str) -> str:
    """A byte that is not UTF-8, as an old archive leaves in a name, is written as `%E9`."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:X}", name)


def on_disk(location: Path, shown_as: str) -> File:
    return File(PurePosixPath(legible(shown_as)), lambda: location.open("rb"))


def is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVE_SUFFIXES)


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in CLUTTER


def walk(source: Path) -> Iterator[File]:
    """Every file under `source`, with archives opened in place and system clutter passed over."""
    if source.is_dir():
        return expand(folder_files(source, PurePosixPath()), depth=0)
    return expand(archive_files(on_disk(source, source.name)), depth=1)


def expand(files: Iterator[File], depth: int) -> Iterator[File]:
    for file in files:
        if any(is_clutter(part) for part in file.path.parts):
            continue
        if is_archive(file.path.name) and depth < MAX_ARCHIVE_DEPTH:
            name = file.path.name
            stem = next(name[: -len(end)] for end in ARCHIVE_SUFFIXES if name.lower().endswith(end))
            for member in expand(archive_files(file), depth + 1):
                # An archive of bare images stands for a folder of its own name.
                folder = file.path.parent / (stem if len(member.path.parts) == 1 else "")
                yield member._replace(path=folder / member.path)
        else:
            yield file


def folder_files(
    folder: Path, prefix: PurePosixPath, above: tuple[Path, ...] = ()
) -> Iterator[File]:
    real = folder.resolve()
    if real in above:  # a link back up the tree
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if not entry.is_dir():
            yield on_disk(Path(entry), str(prefix / entry.name))
        elif not is_clutter(entry.name):
            yield from folder_files(Path(entry), prefix / entry.name, (*above, real))


def archive_files(archive: File) -> Iterator[File]:
    list_members = zip_members if archive.path.suffix.lower() == ".zip" else tar_members
    try:
        with archive.open() as stream:
            yield from list_members(stream)
    except ARCHIVE_ERRORS as error:
        raise DataError(f"The archive {archive.path} is damaged or cut short: {error}") from error
    except UnicodeDecodeError as error:
        raise DataError(
            f"The names in {archive.path} are not in UTF-8, and a zip does not say what they are "
            "in. Unpack it on the computer that made it, and name the folder."
        ) from error


def zip_members(stream: IO[bytes]) -> Iterator[File]:
    with zipfile.ZipFile(stream, metadata_encoding="utf-8") as archive:
        members = [(inside(member.filename), member) for member in archive.infolist()]
        for path, member in members:
            if member.flag_bits & 1:
                raise DataError(f"{path} is encrypted. Unpack the archive and name the folder.")
            if not member.is_dir():
                yield File(path, partial(archive.open, member))


def tar_members(stream: IO[bytes]) -> Iterator[File]:
    with tarfile.open(fileobj=stream) as archive:

        def open_member(member: tarfile.TarInfo) -> IO[bytes]:
            try:
                opened = archive.extractfile(member)
            except KeyError:  # a link to nothing
                opened = None
            if opened is None:
                raise FileNotFoundError("the entry holds no data")
            return opened

        for member in archive:
            path = inside(member.name)
            if member.issym() or member.islnk():
                start = path.parent if member.issym() else PurePosixPath()
                inside(os.path.normpath(start / member.linkname), entry=member.name)
            if not member.isdir():
                yield File(path, partial(open_member, member))
        # tarfile takes a cut between two entries for the end of the archive.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("its end marker is missing")


def inside(target: str, entry: str | None = None) -> PurePosixPath:
    path = PurePosixPath(legible(target).replace("\\", "/"))
    if path.is_absolute() or PureWindowsPath(target).drive or ".." in path.parts:
        raise DataError(f"The archive entry {entry or target!r} points outside its folder.")
    return path
