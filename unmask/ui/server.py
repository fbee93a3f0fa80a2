"""The Gradio app behind the page. Each endpoint yields its progress, and last a `result` or an `error`."""

import logging
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.middleware import Middleware
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles

from unmask.conventions import DISCLAIMER
from unmask.errors import UnmaskError
from unmask.inpainters.gan import EXPRESSIONS
from unmask.ui.corrections import Stroke
from unmask.ui.methods import explain
from unmask.ui.progress import Cancelled, Progress
from unmask.ui.session import Session
from unmask.ui.token import RequireToken
from unmask.ui.workbench import MOST_DRAWS, Choices, Workbench

log = logging.getLogger(__name__)

STATIC = Path(__file__).with_name("static")
LARGEST_UPLOAD = 500 * 10**6
MOST_OPEN = 4  # photos, over all tabs
REPORT_SECONDS = 0.2

Message = dict[str, Any]


class Endpoints:
    def __init__(self, bench: Workbench, scratch: Path, worker: Executor) -> None:
        """`scratch` is where Gradio puts uploads. The work runs on `worker`, so that it can be watched and stopped."""
        self.bench, self.scratch, self.worker = bench, scratch.resolve(), worker
        self.sessions: dict[str, Session] = {}
        self.progress = Progress()  # of the latest work

    def settings(self) -> Message:
        methods = [(name, explain(name)) for name in self.bench.methods]
        limits = {"mostDraws": MOST_DRAWS, "largestUpload": LARGEST_UPLOAD}
        return {"disclaimer": DISCLAIMER, "methods": methods, "expressions": [*EXPRESSIONS], **limits}

    def open(self, upload: str, name: str) -> Iterator[dict]:
        def work(progress: Progress) -> Message:
            if not Path(upload).resolve().is_relative_to(self.scratch):
                raise UnmaskError("only an uploaded file can be opened")
            folder = Path(tempfile.mkdtemp(dir=self.scratch))
            try:
                session = Session(self.bench, Path(upload).rename(folder / "upload"), name, progress)
            except BaseException:
                shutil.rmtree(folder)
                raise
            self.sessions[folder.name] = session
            for old in list(self.sessions)[:-MOST_OPEN]:
                self._close(old)
            return {"id": folder.name, **session.describe()}

        yield from self._watch(work)

    def unmask(self, photo: str, strokes: list[dict], choices: dict) -> Iterator[dict]:
        def work(progress: Progress) -> Message:
            return self._session(photo).unmask([Stroke(**x) for x in strokes], Choices(**choices), progress)

        yield from self._watch(work)

    def save(self, photo: str, run: int) -> Iterator[dict]:
        yield from self._watch(lambda _: str(self._session(photo).save(int(run)).absolute()))

    def close(self, photo: str) -> Iterator[dict]:
        yield from self._watch(lambda _: self._close(photo))

    def _session(self, photo: str) -> Session:
        if photo not in self.sessions:
            raise UnmaskError(f"this photo is no longer open, since only the last {MOST_OPEN} are; open it again")
        return self.sessions[photo]

    def _close(self, photo: str) -> None:
        if session := self.sessions.pop(photo, None):
            shutil.rmtree(session.folder)

    def _watch(self, work: Callable[[Progress], object]) -> Iterator[Message]:
        """Gradio closes this when the browser stops listening, be it for Cancel, another photo or a closed tab."""
        progress = self.progress = Progress()
        outcome = self.worker.submit(_outcome, work, progress)
        try:
            while not wait([outcome], REPORT_SECONDS).done:
                yield {"text": progress.text, "fraction": progress.fraction}
            yield outcome.result()
        finally:
            progress.is_cancelled = True


@contextmanager
def serving(bench: Workbench, scratch: Path, port: int) -> Iterator[str]:
    """Run the server, and give its address. What Gradio would otherwise take from GRADIO_* variables is set here."""
    token = secrets.token_urlsafe(32)
    app = gr.Server(openapi_url=None, middleware=[Middleware(RequireToken, token, port)])
    with ThreadPoolExecutor(1) as worker:
        endpoints = Endpoints(bench, scratch, worker)
        for endpoint in (endpoints.open, endpoints.unmask, endpoints.save, endpoints.close):
            app.api(endpoint, name=endpoint.__name__, concurrency_id="networks")  # they are shared, so one line
        app.get("/")(lambda: FileResponse(STATIC / "index.html"))
        app.get("/settings")(endpoints.settings)
        app.mount("/page", StaticFiles(directory=STATIC))
        app.mount("/photos", StaticFiles(directory=scratch))
        try:
            app.launch(
                server_name="127.0.0.1",
                server_port=port,
                prevent_thread_lock=True,
                share=False,
                ssr_mode=False,
                mcp_server=False,
                run_history=False,
                enable_monitoring=False,
                max_file_size=LARGEST_UPLOAD + 10**6,  # the page refuses first, and says why
                quiet=True,
            )
        except OSError as error:
            raise UnmaskError(f"port {port} cannot be used; name another with port=") from error
        try:
            yield f"http://127.0.0.1:{port}/?token={token}"
        finally:
            endpoints.progress.is_cancelled = True
            app.get_blocks().close(verbose=False)


def _outcome(work: Callable[[Progress], object], progress: Progress) -> Message:
    try:
        return {"result": work(progress)}
    except (UnmaskError, OSError, Cancelled) as error:
        return {"error": str(error)}
    except Exception as error:  # as from a user's own method; the page must hear of it too
        log.exception("The page's request failed")
        return {"error": f"{type(error).__name__}: {error}"}
