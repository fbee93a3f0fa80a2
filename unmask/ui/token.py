"""Every user of a machine can reach 127.0.0.1, so the page answers only those who know its token."""

import secrets
from dataclasses import dataclass

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

STARTUP = "/gradio_api/startup-events"  # Gradio calls this on itself; it starts the queue and shows nothing
REFUSAL = "Open the address that `unmask ui` printed, with its token."
HEADERS = [
    (b"content-security-policy", b"default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"),  # no other host
    (b"cache-control", b"no-store"),  # no photo stays in the browser's cache
]


@dataclass
class RequireToken:
    """ASGI middleware. The token in the address is exchanged for a cookie, which every other request needs."""

    app: ASGIApp
    token: str
    port: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", []), *HEADERS]
            await send(message)

        answer = self.app if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        await answer(scope, receive, send_with_headers)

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
