"""The page's two tabs."""

import html
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr

from tide.atlas.atlas import Atlas
from tide.errors import TideError
from tide.serve import views
from tide.sharing.model import Model

TITLE = "This Intestine Does Not Exist"
MOST_UPLOAD_MB = 200
CSS = """
.tiles, .cards { display: grid; gap: 8px; grid-template-columns: repeat(8, 1fr); }
.cards { grid-template-columns: repeat(auto-fill, minmax(160px, 1fr)); }
.tiles figure, .cards figure { margin: 0; min-width: 0; text-align: center; font-size: 13px; }
.tiles img, .cards img { width: 100%; margin: 0 0 4px; border-radius: 4px; }
.cards figcaption { white-space: nowrap; overflow: hidden; text-overflow: ellipsis; }
footer { display: none !important; }
@media (max-width: 900px) { .tiles { grid-template-columns: repeat(4, 1fr); } }
"""


def explained(view: Callable[..., str], *given: Any) -> Callable[..., str]:
    """Gradio shows a message as HTML, so it is escaped: it may quote a file name."""

    def call(*values: Any) -> str:
        try:
            return view(*given, *values)
        except TideError as error:
            raise gr.Error(html.escape(str(error)), print_exception=False) from error

    return call


def generate_tab(page: gr.Blocks, model: Model, scratch: Path) -> None:
    classes = views.class_choices(model)
    filtered = (
        "Copies of training frames are dropped."
        if model.audit
        else "No copy filter runs on the shipped model; its datasheet gives the rate at release."
    )
    gr.Markdown(f"Every image here is made by a computer. {filtered}")
    with gr.Row(equal_height=True):
        label = gr.Dropdown(classes, value=classes[0][1], label="Class")
        seed = gr.Number(0, label="Seed", precision=0)
        fresh = gr.Button("New images", variant="primary")
    shown, draw = gr.HTML(elem_id="grid"), explained(views.grid, model)
    fresh.click(lambda: secrets.randbelow(10**6), None, seed)
    gr.on(
        [page.load, label.change, seed.change],
        draw,
        [label, seed],
        shown,
        trigger_mode="always_last",
        show_progress="minimal",
    )
    with gr.Row(equal_height=True):
        ends = [
            gr.Number(n, label=text, precision=0)
            for n, text in ((1, "From image"), (2, "To image"))
        ]
        walk = gr.Button("Walk between them")
    walk.click(explained(views.walk, model), [label, seed, *ends], gr.HTML(elem_id="walk"))
    with gr.Row(equal_height=True):
        count = gr.Number(100, label=f"Images, up to {views.MOST_DOWNLOADED:,}", precision=0)
        which = gr.Dropdown([("All classes", ""), *classes], value="", label="Classes to download")
        pack = gr.Button("Make a zip")
    pack.click(
        explained(views.download, model, scratch),
        [which, seed, count],
        gr.File(label="Images and their datasheet", interactive=False, height=80),
    )


def atlas_tab(atlas: Atlas | None) -> None:
    if atlas is None:
        gr.Markdown(
            "No atlas is open. Build one with `tide atlas build`, then start this page with "
            "`--atlas FOLDER`."
        )
        return
    with gr.Row(equal_height=True):
        upload = gr.File(
            label=f"An image or a video, up to {MOST_UPLOAD_MB} MB", height=170, scale=3
        )
        k = gr.Slider(
            1, views.MOST_NEIGHBOURS, 5, step=1, label=f"Nearest cases, of {len(atlas):,}"
        )
    gr.on(
        [upload.change, k.change],
        explained(views.neighbours, atlas),
        [upload, k],
        gr.HTML(elem_id="neighbours"),
        trigger_mode="always_last",
    )


def build_page(model: Model, atlas: Atlas | None, scratch: Path) -> gr.Blocks:
    with gr.Blocks(title=TITLE, analytics_enabled=False, delete_cache=(600, 3600)) as page:
        gr.Markdown(
            f"# {TITLE}\n**For research, not for diagnosis.** Nothing leaves this computer."
        )
        with gr.Tab("Generate"):
            generate_tab(page, model, scratch)
        with gr.Tab("Atlas"):
            atlas_tab(atlas)
    return page
