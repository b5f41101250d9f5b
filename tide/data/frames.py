"""The one image-set type."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tide.data.left_out import Skipped, lines_for

NORMAL, ABNORMAL = "normal", "abnormal"
CLASSES = (NORMAL, ABNORMAL)
TEXT_COLUMNS = ("labels", "patients", "names")


def take_in_place(images: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`images[rows]`, written over `images` a line of pixels at a time, so that none is doubled."""
    for line in range(images.shape[1]):
        images[: len(rows), line] = images[rows, line]
    return images[: len(rows)]


@dataclass(frozen=True, eq=False)
class Frames:
    """Square RGB frames, each with a class, a name and a patient ("" where unknown)."""

    images: np.ndarray  # uint8 [n, size, size, 3]
    labels: np.ndarray
    patients: np.ndarray
    names: np.ndarray
    layout: str = "class folders"
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        return f"Frames({self.class_counts}, patients={self.patient_count})"

    def __getitem__(self, chosen: np.ndarray | slice) -> "Frames":
        return self.with_rows(chosen, self.images[chosen])

    def with_rows(self, chosen: np.ndarray | slice, images: np.ndarray) -> "Frames":
        texts = {column: getattr(self, column)[chosen] for column in TEXT_COLUMNS}
        return replace(self, images=images, **texts)

    def shrink_to(self, kept: np.ndarray) -> "Frames":
        """As `self[kept]` for a mask, but in the same memory: `self` cannot be used after."""
        return self.with_rows(kept, take_in_place(self.images, np.flatnonzero(kept)))

    def followed_by(self, other: "Frames") -> "Frames":
        columns = ("images", *TEXT_COLUMNS)
        joined: dict = {c: np.concatenate([getattr(self, c), getattr(other, c)]) for c in columns}
        return replace(self, **joined)

    def of_class(self, label: str) -> "Frames":
        """In the same memory, where the class's frames lie together, as they do once read."""
        (rows,) = np.nonzero(self.labels == label)
        is_together = len(rows) and rows[-1] - rows[0] == len(rows) - 1
        return self[rows[0] : rows[-1] + 1] if is_together else self[rows]

    @property
    def class_counts(self) -> dict[str, int]:
        return dict(sorted(Counter(self.labels.tolist()).items()))

    @property
    def patient_count(self) -> int:
        return len(set(self.patients.tolist()) - {""})

    @property
    def has_patients(self) -> bool:
        """Can the frames be split by patient?"""
        return self.patient_count > 1 and all(self.patients)

    @property
    def size(self) -> int:
        return self.images.shape[1]

    def indices(self, classes: Sequence[str]) -> np.ndarray:
        """Each frame's place among `classes`."""
        return np.array([classes.index(label) for label in self.labels], np.int64)

    @property
    def targets(self) -> np.ndarray:
        """1 for an abnormal frame and 0 for a normal one."""
        return (self.labels == ABNORMAL).astype(np.int64)

    @cached_property
    def digest(self) -> str:
        """Identifies the pixels and the labels, wherever they were read from."""
        content = hashlib.sha256(np.ascontiguousarray(self.images).data)
        content.update(repr((self.images.shape, self.labels.tolist())).encode())
        return content.hexdigest()

    def fingerprints(self, mask: np.ndarray | None = None) -> np.ndarray:
        """A number for each frame's pixels, without those under `mask`."""
        shown = True if mask is None else ~mask[:, :, None]
        digests = (hashlib.sha256((image * shown).tobytes()).digest()[:8] for image in self.images)
        return np.frombuffer(b"".join(digests), "<i8")

    def summary(self) -> dict[str, object]:
        return {
            "layout": self.layout,
            "frames": len(self),
            "classes": self.class_counts,
            "patients": self.patient_count,
            "frames_without_patient": int((self.patients == "").sum()),
            "skipped": [entry._asdict() for entry in self.skipped],
            "notes": list(self.notes),
        }

    def describe(self) -> str:
        unknown = int((self.patients == "").sum())
        return "\n".join(
            [
                f"{len(self):,} frames; layout: {self.layout}",
                *(f"  {label}: {count:,}" for label, count in self.class_counts.items()),
                f"Patients: {self.patient_count}"
                + (f" ({unknown:,} frames have none)" if unknown else ""),
                *self.notes,
                *lines_for(self.skipped),
            ]
        )
