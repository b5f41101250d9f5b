"""Sliders over TIDE's six latents, for JupyterLab."""

import ipywidgets as widgets
import numpy as np

from tide.data.decode import encode_png
from tide.models.base import Generator


def latent_sliders(models: dict[str, Generator]) -> widgets.HBox:
    """The picture can be a training frame: TIDE remembers them, and nothing is filtered here."""
    count = next(iter(models.values())).noise_size
    label = widgets.Dropdown(options=list(models), description="Class")
    sliders = [
        widgets.FloatSlider(0, min=-3, max=3, step=0.05, description=f"Latent {n + 1}")
        for n in range(count)
    ]
    picture = widgets.Image(width=288, height=288)

    def redraw(_: object = None) -> None:
        latents = np.array([[slider.value for slider in sliders]])
        picture.value = encode_png(models[label.value].images_from(latents)[0])

    for control in (label, *sliders):
        control.observe(redraw, "value")
    redraw()
    return widgets.HBox([widgets.VBox([label, *sliders]), picture])
