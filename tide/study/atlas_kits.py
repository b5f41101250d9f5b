"""The Smart Atlas's two tools: similarity scoring (Fig. 6), and the training simulator."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from tide.atlas import pictures
from tide.atlas.atlas import Atlas
from tide.atomic import refuse_used
from tide.data.decode import encode_jpeg
from tide.data.frames import Frames
from tide.data.lettering import mask_of, text_in
from tide.data.overlays import Overlays
from tide.errors import DataError, TideError
from tide.sharing.classes import Names, checked, mapping_lines, shared_names
from tide.study.kit import Design, Kit, Masked, Readers, data_uri, reader_names, write_study

LIKERT = {"Very dissimilar": -2, "Rather dissimilar": -1, "Rather similar": 1, "Very similar": 2}
LEVELS = ("Easy", "Medium", "Hard")
CANDIDATES, NEIGHBOURS = 3, 3
PLAYED_FRAMES, MOSAIC_SIDE = 24, 384
MOST_SCREENS, MOST_RANKED, SEARCHED_FOR_TEXT = 200, 2000, 48
REAL_FRAMES = "Each kit holds real frames of the atlas's cases."


def overlays_of(images: np.ndarray) -> Overlays:
    blank = np.full(len(images), "")
    return Overlays.of(Frames(images, blank, blank, blank), text_in(images))


def without_text(picture: np.ndarray) -> np.ndarray:
    """A last look at a finished picture: a mosaic draws on frames that were not searched."""
    return picture * ~mask_of(text_in([picture])[0], len(picture))[..., None]


class Gallery:
    """An atlas's cases as a page shows them: without burned-in text, and without names."""

    def __init__(self, atlas: Atlas) -> None:
        self.atlas, self.shown = atlas, cache(self.draw)
        self.pictures: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        places = range(0, len(atlas), -(-len(atlas) // SEARCHED_FOR_TEXT))
        sample = overlays_of(np.stack([atlas.case(place).frames[0] for place in places]))
        self.usual, self.marks = sample.usual[0], sample.marks

    def draw(self, place: int) -> dict[str, Any]:
        case = self.atlas.case(place)
        frames = case.frames[:: -(-len(case.frames) // PLAYED_FRAMES)]
        own = overlays_of(frames)
        text = self.usual | np.any([own.text(index) for index in range(len(frames))], axis=0)
        kept = (case.in_view & ~(text | self.marks))[..., None]
        self.pictures.append((frames[0], text, frames[0] * kept))
        if len(case.frames) == 1:
            return {"picture": data_uri(encode_jpeg(without_text(frames[0] * kept)), "jpeg")}
        fused = pictures.largest_piece(replace(case, frames=case.frames * kept)).picture
        mosaic = without_text(pictures.tile(fused, MOSAIC_SIDE))
        picture, *played = (data_uri(encode_jpeg(x, 80), "jpeg") for x in (mosaic, *frames * kept))
        return {"picture": picture, "frames": played}

    def masked(self) -> Masked:
        return Masked(*map(np.stack, zip(*self.pictures, strict=True)))

    def add(self, kit: Kit, place: int) -> int:
        return kit.place(int(place), partial(self.shown, int(place)))

    def ranked(self, place: int, least: int) -> np.ndarray:
        """Other cases, nearest first: other patients', if there are `least` of those."""
        hidden = self.atlas.same_patient(place)
        hidden = hidden if (~hidden).sum() >= least else np.arange(len(hidden)) == place
        return self.atlas.search(
            self.atlas.vectors[self.atlas.signature][place], len(hidden), hidden
        ).places

    def name(self, place: int) -> str:
        return self.atlas.cases.at[place, "name"]


def opened(atlas: str | Path, count: int, least: int) -> Gallery:
    if not 0 < count <= MOST_SCREENS:
        raise TideError(f"Expected a count from 1 to {MOST_SCREENS}, got {count}.")
    if len(found := Atlas(atlas)) < least:
        raise DataError(f"This study needs an atlas of {least} cases, got {len(found)}.")
    return Gallery(found)


def candidates(ranked: np.ndarray, rng: np.random.Generator) -> list[int]:
    """One of the three nearest, one of the nearest quarter, and one of all.

    Pairs drawn at random would hardly ever be similar.
    """
    picks: list[int] = []
    for reach in (CANDIDATES, max(CANDIDATES, len(ranked) // 4), len(ranked)):
        picks.append(int(rng.choice(np.setdiff1d(ranked[:reach], picks))))
    return picks


def make_similarity(
    atlas: str | Path,
    out: str | Path,
    readers: Readers = 3,
    count: int = 20,
    seed: int | None = None,
) -> str:
    """`count` queries a reader. A third are the same for all, so that agreement can be measured."""
    names, out, rng = reader_names(readers), refuse_used(Path(out)), np.random.default_rng(seed)
    gallery = opened(atlas, count, CANDIDATES + 1)
    queries = rng.permutation(len(gallery.atlas))

    def drawn(query: int) -> tuple[int, list[int]]:
        return query, candidates(gallery.ranked(query, CANDIDATES), rng)

    shared = [drawn(int(query)) for query in queries[: -(-count // 3)]]

    def deal(rng: np.random.Generator) -> Kit:
        own = rng.permutation(queries[len(shared) :])[: count - len(shared)]
        kit, screens = Kit(), shared + [drawn(int(query)) for query in own]
        for query, others in (screens[index] for index in rng.permutation(len(screens))):
            others = rng.permutation(others).tolist()
            screen = {
                "question": "How similar does each look to the reference?",
                "reference": gallery.add(kit, query),
            }
            kit.screens.append(screen | {"asked": [gallery.add(kit, place) for place in others]})
            kit.items += [{"a": gallery.name(query), "b": gallery.name(place)} for place in others]
        return kit

    instructions = (
        "Rate how similar each of three cases looks to the reference, whatever the diagnosis."
    )
    design = Design(
        "similarity", "How similar?", instructions, list(LIKERT), REAL_FRAMES, deal, gallery.masked
    )
    return write_study(design, out, names, rng)


def make_training(
    atlas: str | Path,
    out: str | Path,
    readers: Readers = 1,
    count: int = 10,
    seed: int | None = None,
    names: Names | None = None,
) -> str:
    """`count` cases a level, from each third of the atlas by estimated difficulty."""
    people, out, rng = reader_names(readers), refuse_used(Path(out)), np.random.default_rng(seed)
    gallery = opened(atlas, count, len(LEVELS))
    if len(classes := gallery.atlas.classes.tolist()) < 2:
        raise DataError("A diagnosis needs an atlas of two classes or more, got one.")
    shared = shared_names(classes, checked(names, classes))
    labels = gallery.atlas.cases["label"].map(shared).tolist()
    tried = rng.permutation(len(gallery.atlas))[:MOST_RANKED]
    by_difficulty = tried[
        gallery.atlas.difficulty(gallery.atlas.attributes(tried.tolist())).argsort()
    ]
    levels = [
        rng.permutation(third)[:count] for third in np.array_split(by_difficulty, len(LEVELS))
    ]

    def deal(rng: np.random.Generator) -> Kit:
        kit = Kit()
        for level, places in zip(LEVELS, levels, strict=True):
            secret = set(np.concatenate(levels).tolist())  # levels can be taken in any order
            for place in rng.permutation(places).tolist():
                secret.remove(place)
                near = [x for x in gallery.ranked(place, NEIGHBOURS) if x not in secret][
                    :NEIGHBOURS
                ]
                screen = {
                    "level": level,
                    "heading": level,
                    "question": "What is your diagnosis?",
                    "asked": [gallery.add(kit, place)],
                }
                nearest = [{"case": gallery.add(kit, p), "label": labels[p]} for p in near]
                kit.screens.append(screen | {"truth": labels[place], "nearest": nearest})
                kit.items.append(
                    {"level": level, "path": gallery.name(place), "truth": labels[place]}
                )
        return kit

    instructions = (
        "Pick a level and diagnose each case. You then see the truth, and the atlas's nearest "
        "cases."
    )
    options = list(shared.values())
    design = Design(
        "training", "Training simulator", instructions, options, REAL_FRAMES, deal, gallery.masked
    )
    return "\n".join([*mapping_lines(shared), write_study(design, out, people, rng)])
