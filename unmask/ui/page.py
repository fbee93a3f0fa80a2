"""The page of `unmask ui`."""

import html
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.middleware import Middleware

from unmask.conventions import DISCLAIMER
from unmask.errors import UnmaskError
from unmask.ui.token import RequireToken
from unmask.ui.workbench import FILL, KEEP, Opened, Workbench

MOST_DRAWS = 8
LARGEST_UPLOAD = "500mb"


def build_page(bench: Workbench) -> gr.Blocks:
    def open_photo(path: str) -> tuple[Any, ...]:
        with _shown_to_user():
            opened = bench.open(Path(path))
        return opened, opened.shown(), [], [], opened.note

    def unmask(opened: Opened | None, canvas: Any, methods: list[str], draws: int, seed: int) -> tuple[Any, ...]:
        with _shown_to_user():
            if opened is None:
                raise UnmaskError("drop a photo first")
            files = bench.unmask(opened, canvas["layers"] if canvas else [], methods, draws, seed)
        return files, [(str(file), file.stem) for file in files[:-1]], "Save keeps these, at the photo's own size."

    def save(opened: Opened, files: list[Path]) -> str:
        with _shown_to_user():
            if not files:
                raise UnmaskError("there are no results to save yet")
            return f"Saved in {bench.save(opened, files).absolute()}"

    with gr.Blocks(title="unmask", analytics_enabled=False, fill_width=True) as page:
        gr.Markdown(f"# unmask\n**{DISCLAIMER}** Your photo stays on this computer.")
        opened, files = gr.State(), gr.State([])
        with gr.Row():
            with gr.Column():
                photo = gr.File(label="Photo", height=130, elem_id="photo")
                canvas = gr.ImageEditor(
                    label="Mask",
                    sources=(),
                    transforms=(),
                    layers=False,
                    buttons=["fullscreen"],
                    brush=gr.Brush(default_size=12, colors=[f"rgb{FILL}", f"rgb{KEEP}"], color_mode="fixed"),
                    format="png",
                    height=560,
                    elem_id="mask",
                )
            with gr.Column():
                methods = gr.CheckboxGroup(list(bench.methods), value=list(bench.methods)[:1], label="Methods")
                with gr.Row():
                    draws = gr.Slider(1, MOST_DRAWS, 2, step=1, precision=0, label="Draws of each diffusion method")
                    seed = gr.Number(0, precision=0, minimum=0, label="Seed")
                with gr.Row():
                    run, keep = gr.Button("Unmask", variant="primary"), gr.Button("Save")
                # A text box, not Markdown, since it shows the user's file names.
                status = gr.Textbox(show_label=False, interactive=False, container=False, elem_id="status")
                results = gr.Gallery(
                    label="Results", columns=3, object_fit="contain", buttons=["download"], elem_id="results"
                )
        # The networks are shared, so all events wait in one line.
        shared: dict[str, Any] = {"concurrency_id": "networks", "api_visibility": "private"}
        photo.upload(open_photo, photo, [opened, canvas, files, results, status], **shared)
        run.click(unmask, [opened, canvas, methods, draws, seed], [files, results, status], **shared)
        keep.click(save, [opened, files], status, **shared)
    return page


def serve(page: gr.Blocks, port: int) -> str:
    """Start the server and give its address. What Gradio would otherwise take from GRADIO_* variables is set here."""
    token = secrets.token_urlsafe(32)
    page.launch(
        server_name="127.0.0.1",
        server_port=port,
        app_kwargs={"middleware": [Middleware(RequireToken, token, port)]},
        prevent_thread_lock=True,
        share=False,
        ssr_mode=False,
        mcp_server=False,
        run_history=False,
        enable_monitoring=False,
        max_file_size=LARGEST_UPLOAD,
        footer_links=[],
        theme=gr.themes.Default(font=["system-ui"], font_mono=["monospace"]),  # the default's come from Google
        quiet=True,
    )
    return f"http://127.0.0.1:{port}/?token={token}"


@contextmanager
def _shown_to_user() -> Iterator[None]:
    try:
        yield
    except (UnmaskError, OSError) as error:
        raise gr.Error(html.escape(str(error)), print_exception=False) from error  # Gradio shows it as HTML
