"""DICOM files, through pydicom. Only the pixels leave here, and a code made from the patient id."""

import hashlib
import io
import re
import warnings
from collections.abc import Iterator
from pathlib import PurePath
from typing import IO, Any

import numpy as np
from PIL import Image

from tide.data.files import File
from tide.data.layouts import is_missing
from tide.data.patients import spelling_of
from tide.errors import DataError

SUFFIXES = {".dcm", ".dicom"}
MARK, MARK_AT = b"DICM", 128

warnings.filterwarnings("ignore", module="pydicom")  # its warnings quote the tags' values


def is_named_so(path: PurePath) -> bool:
    """Exports also use bare numbers, such as `IM0001` and `1.2.840.10008`."""
    return path.suffix.lower() in SUFFIXES or re.fullmatch(r"[A-Z_]*[\d.]+", path.name) is not None


def is_dicom(content: bytes) -> bool:
    return content[MARK_AT : MARK_AT + len(MARK)] == MARK


def dataset_in(stream: IO[bytes], **options: Any) -> Any:
    try:
        import pydicom
    except ImportError:
        raise DataError("Reading DICOM needs pydicom: pip install 'pydicom>=3'") from None
    try:
        return pydicom.dcmread(stream, **options)
    except Exception:  # of many kinds, and their messages may quote a tag
        raise ValueError("its DICOM header is damaged") from None


def header_of(file: File) -> Any:
    """None for a file of another kind, or one that will be named as unreadable."""
    try:
        with file.open() as stream:
            if not is_dicom(stream.read(MARK_AT + len(MARK))):
                return None
            stream.seek(0)
            return dataset_in(stream, stop_before_pixels=True)
    except (OSError, ValueError):
        return None


def frame_count(header: Any) -> int:
    return int(header.get("NumberOfFrames") or 1)


def code_for(patient: str) -> str:
    """The same for every spelling of an id, so that files and runs agree."""
    return "dicom-" + hashlib.sha256(repr(spelling_of(patient)).encode()).hexdigest()[:12]


def patient_of(file: File) -> str:
    patient = str((header_of(file) or {}).get("PatientID", ""))
    is_blank = is_missing(patient) or re.fullmatch(r"anon\w*?(ous|i[sz]ed)?", patient.casefold())
    return "" if is_blank else code_for(patient)


def pictures(content: bytes, most_pixels: int) -> Iterator[Image.Image]:
    dataset = dataset_in(io.BytesIO(content))
    from pydicom.pixels import apply_color_lut, iter_pixels

    if "PixelData" not in dataset:
        raise ValueError("it is a DICOM file with no picture")
    if dataset.Rows * dataset.Columns > most_pixels:
        raise Image.DecompressionBombError
    kind, white = dataset.PhotometricInterpretation, 2**dataset.BitsStored - 1
    try:
        for frame in iter_pixels(dataset):
            if kind == "PALETTE COLOR":
                frame = apply_color_lut(frame, dataset)
                white = np.iinfo(frame.dtype).max
            light = frame / white + dataset.PixelRepresentation / 2  # 1 if the values are signed
            light = 1 - light if kind == "MONOCHROME1" else light
            yield Image.fromarray((255 * light.clip(0, 1)).round().astype(np.uint8))
    except (RuntimeError, AttributeError, ValueError):
        raise ValueError(
            "pydicom cannot decode its pixels; export it without compression, or as JPEG"
        ) from None
