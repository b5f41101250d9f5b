"""Serve the page so that it reaches nothing outside, and nothing outside reaches it."""

import os
import re
import socket
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tide.atomic import removed_after
from tide.errors import TideError
from tide.sharing.model import open_model

LOOPBACK = "127.0.0.1"
POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'"
# Gradio's page opens connections to font and script hosts, which a policy does not stop.
OUTSIDE_TAGS = re.compile(
    rb"<(?:link|meta)\b[^>]*https?://[^>]*>|<script\b[^>]*src=\"https?://[^>]*>\s*</script>"
)


def application(model: Path | None, atlas: Path | None, host: str, scratch: Path) -> Any:
    import gradio
    from fastapi import FastAPI, Request, Response
    from fastapi.middleware.trustedhost import TrustedHostMiddleware

    from tide.serve import page, views

    opened, app = open_model(model), FastAPI(openapi_url=None)
    views.grid(opened, views.class_choices(opened)[0][1], 0)  # fails now if it will fail at all

    @app.middleware("http")
    async def confine(request: Request, proceed: Callable) -> Response:
        if re.search(r"/proxy=|/file[=/]\w+:/", request.url.path):  # Gradio's ways to other hosts
            return Response(status_code=403)
        response = await proceed(request)
        if response.headers.get("content-type", "").startswith("text/html"):
            body = b"".join([chunk async for chunk in response.body_iterator])
            response = Response(
                OUTSIDE_TAGS.sub(b"", body), response.status_code, media_type="text/html"
            )
        response.headers["Content-Security-Policy"] = POLICY
        return response

    if host == LOOPBACK:  # another site's name that resolves here is not this page
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])
    return gradio.mount_gradio_app(
        app,
        page.build_page(opened, views.CurrentAtlas(atlas) if atlas else None, scratch),
        "",
        theme=gradio.themes.Default(
            primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["monospace"]
        ),
        css=page.CSS,
        head=page.HEAD,
        max_file_size=f"{views.MOST_UPLOAD_MB}mb",
        ssr_mode=False,
        enable_monitoring=False,
    )


def listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise TideError(
            f"The page cannot listen on {host}:{port} ({cause}). Choose another with --port."
        ) from error


def serve(
    model: Path | None = None, atlas: Path | None = None, port: int = 7860, host: str = LOOPBACK
) -> None:
    """Runs until interrupted. Uploads and zips live in a folder that goes when it stops."""
    listener = listening(host, port)
    with listener, removed_after(Path(tempfile.mkdtemp(prefix="tide-"))) as scratch:
        tempfile.tempdir = str(scratch)  # an upload lies there until it is whole
        os.environ.update(
            GRADIO_ANALYTICS_ENABLED="False",
            GRADIO_TEMP_DIR=str(scratch),
            HF_HUB_DISABLE_TELEMETRY="1",
        )
        try:
            import uvicorn

            app = application(model, atlas, host, scratch)
        except ModuleNotFoundError as error:
            raise TideError(
                f"The page needs Gradio ({error}). Install it: pip install 'gradio>=6.34'"
            ) from error
        open_to_all = (
            "" if host == LOOPBACK else " Anyone who can reach it sees the atlas's frames."
        )
        print(f"Open http://{host}:{port} and press Ctrl+C here to stop.{open_to_all}", flush=True)
        settings = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(settings).run([listener])
