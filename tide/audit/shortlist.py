"""The frames whose windows look most like an image's, at a cost that does not grow with them."""

import torch
import torch.nn.functional as F
from torch import Tensor

from tide.audit.describer import ASKED_WINDOWS

CELL, PROBED = 2048, 20  # windows are filed in cells of about this size, and so many are searched
ROUNDS, FITTED_A_CELL = 8, 128


def cell_centres(vectors: Tensor) -> Tensor:
    """By spherical k-means. A small index is one cell."""
    count = len(vectors) // CELL if len(vectors) > PROBED * CELL else 1
    order = torch.randperm(len(vectors), generator=torch.Generator().manual_seed(0))
    sample = vectors[order[: FITTED_A_CELL * count]].float()
    centres = sample[:count]
    for _ in range(ROUNDS):
        members = (sample @ centres.T).argmax(1)
        centres = F.normalize(centres.index_add(0, members, sample), dim=1)
    return centres


class Shortlist:
    def __init__(self, gists: Tensor) -> None:
        self.frames, vectors = len(gists), gists.flatten(0, 1)
        self.centres = cell_centres(vectors)
        cells = torch.cat([(x.float() @ self.centres.T).argmax(1) for x in vectors.split(8192)])
        rows = cells.argsort(stable=True).split(cells.bincount(None, len(self.centres)).tolist())
        self.centres = self.centres[[len(own) > 0 for own in rows]]
        self.cells = [(own // gists.shape[1], vectors[own].float()) for own in rows if len(own)]

    def nearest(self, gists: Tensor, count: int) -> Tensor:
        """[images, count] frames, best first. The work is that of the cells searched."""
        asked = gists[:, :ASKED_WINDOWS].flatten(0, 1).float()
        probed = (asked @ self.centres.T).topk(min(PROBED, len(self.cells))).indices
        best = torch.full((len(gists) * self.frames,), -2.0)
        for cell in probed.unique().tolist():
            (owners, vectors), rows = self.cells[cell], torch.nonzero(probed == cell)[:, 0]
            scores, kept = asked[rows] @ vectors.T, min(2 * count, len(owners))
            top = torch.from_numpy(scores.numpy().argpartition(-kept)[:, -kept:])
            pairs = rows[:, None] // ASKED_WINDOWS * self.frames + owners[top]
            best.scatter_reduce_(0, pairs.flatten(), scores.gather(1, top).flatten(), "amax")
        return best.view(len(gists), -1).topk(min(count, self.frames)).indices
