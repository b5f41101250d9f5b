"""One patient is one group, however the id was written and wherever the frames were filed."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from tide.data.layouts import video_of

Texts = Sequence[str] | np.ndarray
Pictures = Sequence[np.ndarray] | np.ndarray
Link = tuple[str, str]
Pair = tuple[int, int]
TITLES = {"p", "pt", "pat", "patient", "s", "subj", "subject", "case", "id", "no", "mrn"}
THUMBNAIL, RESAVED = 6, 2.5  # a picture saved again differs by under this many grey levels
NAMED = 5


def spelling_of(patient: str) -> tuple[str, ...]:
    """The same for `1`, `01` and `1.0`, and for `P1`, `p 1` and `P-01`."""
    text = re.sub(r"(?<=\d)[.,]0\Z", "", unicodedata.normalize("NFKC", patient).casefold().strip())
    parts = re.findall(r"[^\W\d_]+|\d+", text)
    return tuple(part.lstrip("0") or "0" if part.isdigit() else part for part in parts) or (text,)


def outline_of(patient: str) -> tuple[str, ...]:
    """The same for ids that may be one patient's: `P1` and `1`, `Doe Jane` and `Jane Doe`."""
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", patient))
    parts = spelling_of(re.sub(r"(?<=\d)[ ,.'-](?=\d{3})", "", plain))
    words = sorted(part for part in parts if not part.isdigit() and part not in TITLES)
    return (*words, *filter(str.isdigit, parts)) or parts


def sharing(keys: Iterable[Hashable], patients: Iterable[str]) -> Iterator[Link]:
    first: dict[Hashable, str] = {}
    for key, patient in zip(keys, patients, strict=True):
        if key and patient and first.setdefault(key, patient) != patient:
            yield first[key], patient


def same_picture(first: np.ndarray, second: np.ndarray) -> bool:
    """Nearer than one is to itself moved a little, so that two blank frames are not the same."""
    rim = len(first) // 5
    a, b = (image[rim:-rim, rim:-rim].astype(np.float32) for image in (first, second))
    apart, moved = (float(abs(x).mean()) for x in (a - b, a[2:, 2:] - a[:-2, :-2]))
    return apart < min(RESAVED, moved / 2)


def look_of(image: np.ndarray) -> np.ndarray:
    """A few numbers, which are near for pictures that may be the same."""
    cell = max(1, len(image) // THUMBNAIL)
    edges = np.arange(0, len(image) - cell + 1, cell)
    rows = np.add.reduceat(image[..., 1], edges, 0, np.float32)
    return np.add.reduceat(rows, edges, 1).ravel() / cell**2


def look_alikes(looks: np.ndarray, groups: Texts) -> list[Pair]:
    near = KDTree(looks).query(looks, 4, p=np.inf, distance_upper_bound=RESAVED)[1]
    pairs = ((int(a), int(near[a, b])) for a, b in zip(*np.nonzero(near < len(looks)), strict=True))
    return [(one, other) for one, other in pairs if groups[one] != groups[other]]


def twins(images: Pictures, groups: Texts) -> list[Pair]:
    """Pairs of pictures in different groups that are the same, or the same saved again."""
    if len(set(groups)) < 2:
        return []
    pairs = look_alikes(np.stack([look_of(image) for image in images]), groups)
    return [(one, other) for one, other in pairs if same_picture(images[one], images[other])]


def joined(groups: Texts, links: Iterable[Link]) -> list[str]:
    """Linked groups take one name, that of the largest."""
    names = sorted(counts := Counter(groups), key=lambda name: (counts[name], name))
    place, graph = {name: i for i, name in enumerate(names)}, sparse.dok_array((len(names),) * 2)
    for first, second in links:
        graph[place[first], place[second]] = 1
    parts = sparse.csgraph.connected_components(graph, directed=False)[1]
    best = dict(zip(parts, names, strict=True))
    return [best[parts[place[group]]] for group in groups]


def named(links: Iterable[Link], reason: str) -> list[str]:
    pairs = sorted({"{!r} and {!r}".format(*sorted(link)) for link in links})
    more = f", and {len(pairs) - NAMED:,} more" if len(pairs) > NAMED else ""
    return [f"Counted as one patient, {reason}: {'; '.join(pairs[:NAMED])}{more}."] if pairs else []


def filled(patients: Texts, keys: Sequence[Hashable]) -> list[str]:
    """A frame without an id takes that of its video, if the video has only one."""
    owners = defaultdict(set)
    for key, patient in zip(keys, patients, strict=True):
        if key and patient:
            owners[key].add(spelling_of(patient))
    spelled = {spelling_of(patient): patient for patient in set(patients)}
    sole = {key: spelled[own.pop()] for key, own in owners.items() if len(own) == 1}
    return [patient or sole.get(key, "") for key, patient in zip(keys, patients, strict=True)]


def one_id_each(
    patients: Texts, names: Texts = (), twins_in: Callable[[Texts], list[Pair]] = lambda _: []
) -> tuple[list[str], list[str]]:
    """Each frame's patient, and a note on every join that rests on more than spelling.

    In doubt two ids are joined: that costs a group, where keeping them apart would leak.
    """
    ids = sorted(set(map(str, patients)) - {""})
    groups = joined(list(map(str, patients)), sharing(map(spelling_of, ids), ids))
    ids, notes = sorted(set(groups) - {""}), []
    pairs = ((groups[a], groups[b]) for a, b in twins_in(groups))
    videos = [video_of(PurePosixPath(name)) for name in names]
    reasons = {
        "as the ids may be the same": list(sharing(map(outline_of, ids), ids)),
        "as they share a video": list(sharing(videos, groups)) if len(videos) else [],
        "as they share a frame": [pair for pair in pairs if all(pair)],
    }
    for reason, links in reasons.items():
        notes += named(links, reason)
    return joined(groups, [link for links in reasons.values() for link in links]), notes
