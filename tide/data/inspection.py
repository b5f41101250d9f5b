"""`tide inspect`: what the reader would find, without holding the pixels."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tide.data import layouts, patients, reader
from tide.data.bulk import decode_all
from tide.data.frames import Frames
from tide.data.sources import listing_of
from tide.data.white import White


def inspect(source: str | Path) -> Frames:
    """In place of its image, each frame has only the few numbers that tell look-alikes."""
    listing = listing_of(source)
    white, is_kid = White(listing.files), listing.layout == layouts.KID
    paths, contents, looks = [], [], []
    for path, image in decode_all(listing.files(), reader.SIZE, listing.skipped, white, is_kid):
        paths.append(path)
        contents.append(hash(image.tobytes()))
        looks.append(patients.look_of(image))
    entries = reader.settled(listing.entries(paths), contents, listing.skipped, str(source))
    frames = reader.assemble(entries, np.stack(looks), listing.layout, listing.skipped)

    def twins_in(groups: patients.Texts) -> list[patients.Pair]:
        """Only look-alikes are read again, to be compared."""
        pairs = patients.look_alikes(frames.images, groups) if len(set(groups)) > 1 else []
        wanted = {frames.names[place] for pair in pairs for place in pair}
        found = (file for file in listing.files() if str(file.path) in wanted) if pairs else ()
        images = {str(path): x for path, x in decode_all(found, reader.SIZE, [], white, is_kid)}
        return [x for x in pairs if patients.same_picture(*(images[frames.names[i]] for i in x))]

    return reader.with_one_id_each(replace(frames, notes=listing.notes), twins_in)
