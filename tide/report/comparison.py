"""This run beside the reference run."""

from collections.abc import Sequence

import pandas as pd

from tide.records import Record
from tide.report import style
from tide.report.diversity import KINDS, kernel
from tide.report.exhibit import Exhibit, Table, stamp
from tide.report.seeds import ratios_by_seed, repeats


def headlines(record: Record) -> dict[str, float]:
    if record.kind == "auc":
        return {"AUC (%)": repeats(record).mean()}
    if record.kind == "probe":
        return {"The probe's AUC (%)": repeats(record).mean()}
    if record.kind in KINDS:
        return {
            f"Relative diversity, {kernel(record)}, {k}": v
            for k, v in ratios_by_seed(record).mean().items()
        }
    if record.kind == "training" and "psnr" in (summary := record.tables["summary"]):
        return {
            f"PSNR (dB), {k}": v for k, v in zip(summary["label"], summary["psnr"], strict=True)
        }
    return {}


def against_reference(computed: Sequence[Record], reference: Sequence[Record]) -> list[Exhibit]:
    committed = {record.identity: headlines(record) for record in reference}
    found = [record for record in computed if committed.get(record.identity)]
    if not found:
        return []
    rows = [
        (
            record.dataset,
            record.profile,
            style.legend_title(record),
            measure,
            value,
            committed[record.identity][measure],
        )
        for record in found
        for measure, value in headlines(record).items()
    ]
    data = pd.DataFrame(
        rows, columns=["dataset", "profile", "method", "measure", "this_run", "committed"]
    )
    shown = pd.DataFrame(
        {
            "Method": data["method"],
            "Measure": data["measure"],
            "This run": style.number(data["this_run"], ".2f"),
            "Reference run": style.number(data["committed"], ".2f"),
            "Difference": style.number(data["this_run"] - data["committed"], "+z.2f"),
        }
    )
    caption = (
        "The reference run read 224 px copies of the frames. Another copy, processor or thread "
        "count changes the rounding, and training magnifies that as a new seed would. Rows "
        "marked 'yours' also differ in their settings."
    )
    return [
        Table("comparison", "This run beside the reference run", caption, stamp(found), data, shown)
    ]
