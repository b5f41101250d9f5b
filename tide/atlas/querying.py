"""`tide atlas query --picture`: the answer, and its cases as one image."""

from pathlib import Path

from tide.atlas import wording
from tide.atlas.atlas import Answer, Atlas
from tide.atlas.cases import read_case
from tide.atlas.pictures import neighbours_sheet
from tide.atomic import new_png, write_atomically


def query_with_picture(atlas: Atlas, source: Path, k: int, balanced: bool, out: Path) -> Answer:
    out, case = new_png(out, source), read_case(source)
    answer = atlas.query(case, k, balanced)
    found = answer["neighbours"]
    cases = [case, *(atlas.case(neighbour["case"]) for neighbour in found)]
    titles = [f"Query\n{case.name}", *("\n".join([n["label"], *wording.details(n)]) for n in found)]
    write_atomically(out, neighbours_sheet(cases, titles))
    return answer
