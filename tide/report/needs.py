"""How a drawing declares the records that it needs.

Each decorator gives a function of any records, which draws nothing if its own are not among them.
"""

from collections.abc import Callable, Collection, Sequence

from tide.profiles import TITLES
from tide.records import Record, of_kind
from tide.report.exhibit import Exhibit

Drawn = Exhibit | list[Exhibit]


class Drawing:
    def __init__(
        self, draw: Callable[[list[Record]], Drawn], kinds: Sequence[str], methods: Collection[str]
    ) -> None:
        self.draw, self.kinds, self.methods = draw, kinds, methods

    def __call__(self, records: Sequence[Record], method: str | None = None) -> list[Exhibit]:
        found = [record for kind in self.kinds for record in of_kind(records, kind, method)]
        found = [record for record in found if record.method in self.methods]
        return as_list(self.draw(found)) if found else []


def as_list(drawn: Drawn) -> list[Exhibit]:
    return drawn if isinstance(drawn, list) else [drawn]


def needs(
    *kinds: str, methods: Collection[str] = TITLES
) -> Callable[[Callable[[list[Record]], Drawn]], Drawing]:
    """Draw once, from all the records of these kinds."""
    return lambda draw: Drawing(draw, kinds, methods)


def needs_each(kind: str) -> Callable[[Callable[[Record], Drawn]], Drawing]:
    """Draw once for each record of this kind."""
    return lambda draw: needs(kind)(lambda found: [x for r in found for x in as_list(draw(r))])


def needs_one(kind: str) -> Callable[[Callable[[Record], Drawn]], Drawing]:
    """Where a result does not depend on the frames, one record serves: this run's, if any."""
    return lambda draw: needs(kind)(lambda found: draw(min(found, key=lambda r: r.redrawn)))
