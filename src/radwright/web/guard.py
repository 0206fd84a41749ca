"""What every request must pass before its body is read, and what every response carries."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from traceback import format_tb

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from radwright.core.errors import UserError
from radwright.web.access import Access

API = "/api/"

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Limits:
    upload_mb: int
    queue: int
    """Requests to one endpoint that may be in hand at once."""

    def __post_init__(self) -> None:
        if min(self.upload_mb, self.queue) < 1:
            raise UserError("--upload-mb and --queue must be at least 1.")

    @property
    def upload_bytes(self) -> int:
        return self.upload_mb * 10**6

    def too_large(self) -> JSONResponse:
        return refusal(
            413,
            f"The request is over {self.upload_mb:,} MB. Send less, or start the server with a "
            "higher --upload-mb.",
        )


def refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)


@dataclass
class Guard:
    app: ASGIApp
    access: Access
    limits: Limits
    _in_hand: Counter[str] = field(default_factory=Counter)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        path = scope["path"]
        answer = self._refusal(path, Headers(scope=scope)) or self.app
        self._in_hand[path] += 1
        try:
            await answer(scope, receive, send_with_headers)
        except Exception as error:  # the client has had its 500, and the message may quote a report
            frames = "".join(format_tb(error.__traceback__))
            logging.getLogger(__name__).error("%s%s", frames, type(error).__name__)
        finally:
            self._in_hand -= Counter([path])  # which forgets a path at 0

    def _refusal(self, path: str, headers: Headers) -> JSONResponse | None:
        host, length = headers.get("host", ""), headers.get("content-length", "")
        if not self.access.knows_host(host):
            return refusal(400, "Unknown host name. Start the server with --allow-host NAME.")
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return refusal(403, "Pages of other sites may not use this server.")
        if not path.startswith(API):  # the page's own files, which hold no data
            return None
        if not self.access.accepts(headers.get("authorization", "")):
            detail = "The token is missing or wrong. Send it as: Authorization: Bearer TOKEN"
            return refusal(401, detail, {"WWW-Authenticate": "Bearer"})
        if length.isdecimal() and int(length) > self.limits.upload_bytes:
            return self.limits.too_large()
        if self._in_hand[path] >= self.limits.queue:
            return refusal(503, "The queue is full. Try again shortly.", {"Retry-After": "1"})
        return None
