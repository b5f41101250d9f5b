"""`tide atlas query --picture`: the answer, and its cases as one image."""

from pathlib import Path

from tide.atlas import wording
from tide.atlas.atlas import Answer, Atlas
from tide.atlas.cases import read_case
from tide.atlas.pictures import neighbours_sheet
from tide.atlas.regions import matched
from tide.atomic import new_png, write_atomically


def query_with_picture(atlas: Atlas, source: Path, k: int, balanced: bool, out: Path) -> Answer:
    out, case = new_png(out, source), read_case(source)
    answer = atlas.query(case, k, balanced)
    titles = ["\n".join([n["label"], *wording.details(n)]) for n in answer["neighbours"]]
    legend = f"Above, the query, {case.name}. Below, each neighbour. Rings mark what they share."
    heading = "\n".join([wording.summary_lines(answer)[0], legend])
    write_atomically(out, neighbours_sheet(heading, matched(atlas, case, answer), titles))
    return answer
