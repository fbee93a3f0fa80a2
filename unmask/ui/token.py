"""Every user of a machine can reach 127.0.0.1, so the page answers only those who know its token."""

import secrets
from dataclasses import dataclass

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

STARTUP = "/gradio_api/startup-events"  # Gradio calls this on itself; it starts the queue and shows nothing
REFUSAL = "Open the address that `unmask ui` printed, with its token."


@dataclass
class RequireToken:
    """ASGI middleware. The token in the address is exchanged for a cookie, which every other request needs."""

    app: ASGIApp
    token: str
    port: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        await answer(scope, receive, send)

    def _answer(self, request: HTTPConnection) -> ASGIApp:
        cookie = f"unmask-{self.port}"  # browsers share cookies between ports
        if self._is_token(request.query_params.get("token", "")):
            response = RedirectResponse("/", 303)
            response.set_cookie(cookie, self.token, httponly=True)
            return response
        if self._is_token(request.cookies.get(cookie, "")) or request.scope["path"] == STARTUP:
            return self.app
        return PlainTextResponse(REFUSAL, 401)

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self.token.encode())
