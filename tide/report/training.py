"""How training went."""

import pandas as pd

from tide.profiles import TIDE
from tide.records import Record
from tide.report import style
from tide.report.exhibit import Plot, Table, stamp
from tide.report.needs import needs


@needs("training", methods=[TIDE])
def training_curves(found: list[Record]) -> Plot:
    figure, grid = style.panels(len(found), 2, 2.8)
    for record, (errors, divergences) in zip(found, grid, strict=True):
        for label, history in record.tables["history"].groupby("label", sort=False):
            colour = style.CLASS_COLOURS[str(label)]
            errors.plot(history["step"], history["reconstruction"], color=colour, label=label)
            divergences.plot(history["step"], history["kl"], color=colour)
        errors.set(xlabel="Step", ylabel="Reconstruction loss", yscale="log")
        divergences.set(xlabel="Step", ylabel="KL divergence (nats)", ylim=(0, None))
        errors.legend(frameon=False)
        style.title(errors, f"{record.dataset}, {record.origin}")
    caption = "One TIDE for each class. A KL that fell to zero would mean a collapsed posterior."
    return Plot("training_curves", "Training TIDE", caption, stamp(found), figure)


@needs("training")
def training_summary(found: list[Record]) -> Table:
    data = style.stacked(found, "summary")
    data["origin"] = [record.origin for record in found for _ in record.tables["summary"].index]
    shown = pd.DataFrame(
        {
            "Data": data["dataset"],
            "Generator": data["method"],
            "Class": data["label"],
            "Parameters": style.number(data["parameters"], ","),
            "Steps": style.number(data["steps"], ","),
            "Epochs": style.number(data["epochs"], ",.0f"),
            "Images/s a core": style.number(data["images_per_second"], ",.0f"),
            "PSNR (dB)": style.number(data.reindex(columns=["psnr"])["psnr"], ".1f"),
            "Origin": data["origin"],
        }
    )
    caption = (
        "PSNR is that of the training frames' reconstructions, from their pooled error; only VAEs "
        "have one. A GAN's parameters include its critics. Trained on: "
        f"{'; '.join(data['hardware'].unique())}."
    )
    return Table("training_summary", "Training cost and fit", caption, stamp(found), data, shown)
