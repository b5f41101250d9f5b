"""The page's two tabs."""

import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from tide.errors import TideError
from tide.serve import views
from tide.sharing.model import Model
from tide.templates import render

TITLE = "This Intestine Does Not Exist"
HEAD = render("tide.serve", "head.html", most_mb=views.MOST_UPLOAD_MB, accepted=views.ACCEPTED)
CSS = """
.tiles, .cards { display: grid; gap: 8px; grid-template-columns: repeat(8, 1fr); }
.cards { gap: 16px; grid-template-columns: repeat(auto-fill, minmax(min(280px, 100%), 1fr)); }
.tiles figure, .cards figure { margin: 0; min-width: 0; text-align: center; font-size: 14px; }
.cards figure { display: grid; grid-row: span 3; grid-template-rows: subgrid; gap: 4px; }
.cards figcaption { overflow-wrap: anywhere; align-self: end; }
.cards figcaption + div { display: grid; gap: 4px; grid-template-columns: 1fr 1fr;
  align-content: start; align-items: center; }
.cards summary { padding: 8px; cursor: pointer; }
.tiles img, .cards img { width: 100%; margin: 0 0 4px; border-radius: 4px; }
.vote { font-weight: 600; }
p[role=alert] { padding: 8px 12px; border-left: 4px solid #c2410c; background: #c2410c22; }
#refusal:empty, footer { display: none !important; }
@media (max-width: 900px) { .tiles { grid-template-columns: repeat(4, 1fr); } }
"""


def message(error: TideError) -> str:
    return render("tide.serve", "message.html", message=str(error))


def explained(view: Callable[..., str], *given: Any) -> Callable[..., str]:
    """An error takes the place of the result, and stays there."""

    def call(*values: Any) -> str:
        try:
            return view(*given, *values)
        except TideError as error:
            return message(error)

    return call


def zipped(model: Model, scratch: Path, *values: Any) -> tuple[Any, str]:
    try:
        return gr.File(views.download(model, scratch, *values), visible=True), ""
    except TideError as error:
        return gr.File(None, visible=False), message(error)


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
        seed = gr.Number(0, label="Seed", step=1)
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
            gr.Number(n, label=text, step=1) for n, text in ((1, "From image"), (2, "To image"))
        ]
        walk = gr.Button("Walk between them")
    walked = gr.HTML(elem_id="walk")
    walking = walk.click(explained(views.walk, model), [label, seed, *ends], walked)
    with gr.Row(equal_height=True):
        count = gr.Number(100, label=f"Images, up to {views.MOST_DOWNLOADED:,}", step=1)
        which = gr.Dropdown([("All classes", ""), *classes], value="", label="Classes to download")
        pack = gr.Button("Make a zip")
    file = gr.File(label="Images and their datasheet", interactive=False, visible=False)
    refusal = gr.HTML(elem_id="zip")
    packing = pack.click(partial(zipped, model, scratch), [which, seed, count], [file, refusal])
    gr.on(
        [label.change, seed.change],
        lambda: ("", gr.File(None, visible=False), ""),
        None,
        [walked, file, refusal],
        cancels=[walking, packing],
        show_progress="hidden",
    )


def atlas_tab(atlas: views.CurrentAtlas | None) -> None:
    if atlas is None:
        gr.Markdown(
            "No atlas is open. Build one with `tide atlas build`, then start this page with "
            "`--atlas FOLDER`."
        )
        return
    with gr.Row(equal_height=True):
        upload = gr.File(label="An image or a video", height=170, scale=3, elem_id="upload")
        k = gr.Number(5, step=1, label=f"Nearest cases, up to {views.MOST_NEIGHBOURS}")
    gr.HTML('<p id="refusal" role="alert"></p>')
    shown, query = gr.HTML(elem_id="neighbours"), gr.State()
    search = explained(views.neighbours, atlas)
    # The box takes no second file while it shows one, so it is emptied at once.
    taken = upload.upload(lambda path: (path, None, ""), upload, [query, upload, shown])
    for event in (taken.then, k.change):
        event(search, [query, k], shown, trigger_mode="always_last")


def build_page(model: Model, atlas: views.CurrentAtlas | None, scratch: Path) -> gr.Blocks:
    with gr.Blocks(title=TITLE, analytics_enabled=False, delete_cache=(600, 3600)) as page:
        gr.Markdown(
            f"# {TITLE}\n**For research, not for diagnosis.** Nothing leaves this computer."
        )
        with gr.Tab("Generate"):
            generate_tab(page, model, scratch)
        with gr.Tab("Atlas"):
            atlas_tab(atlas)
    return page
