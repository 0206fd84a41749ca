"""The API, the pages and the error messages, behind the guard."""

import errno
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from anyio.to_thread import current_default_thread_limiter
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from radwright.core.errors import UserError
from radwright.core.version import __version__
from radwright.preferences.corrections import Conflict
from radwright.web.access import Access
from radwright.web.api import Conflicting, api_of
from radwright.web.guard import Guard, Limits, refusal
from radwright.workflows.serving.desk import Desk
from radwright.workflows.serving.drafts import NOTICE

_STATIC = Path(__file__).with_name("static")
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO)


def create_app(desk: Desk, access: Access, limits: Limits) -> Guard:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # Each request to the two drafting endpoints holds a thread while it waits for its batch.
        current_default_thread_limiter().total_tokens += 2 * limits.queue
        yield

    async def too_large(*_: object) -> JSONResponse:
        return limits.too_large()

    app = FastAPI(
        title="Radwright",
        summary=NOTICE,
        version=__version__,
        lifespan=lifespan,
        max_body_size=limits.upload_bytes,
        # FastAPI's own pages of docs load scripts from the internet, and its telemetry can be
        # switched on from the environment, with the text of failed requests in it.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={
            413: too_large,
            UserError: _user_error,
            Conflict: _conflict,
            RequestValidationError: _invalid_request,
            OSError: _disk_error,
            Exception: _crash,
        },
    )
    # The guard checks the token. This only puts it in the OpenAPI document.
    bearer = [Depends(HTTPBearer(auto_error=False))] if access.token else []
    app.include_router(api_of(desk, limits), dependencies=bearer)
    app.add_route("/", lambda _: FileResponse(_STATIC / "index.html"), include_in_schema=False)
    app.add_route("/docs", lambda _: FileResponse(_STATIC / "docs.html"), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))
    return Guard(app, access, limits)


async def _user_error(_: Request, error: UserError) -> JSONResponse:
    return refusal(422, str(error))


async def _conflict(_: Request, error: Conflict) -> JSONResponse:
    return JSONResponse(Conflicting(detail=str(error), stored=dict(error.stored)).model_dump(), 409)


async def _invalid_request(_: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer would quote the input."""
    if isinstance(error.body, bytes):  # it was not parsed
        return refusal(422, "This request takes JSON. Send application/json. See /docs.")
    faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors())
    return refusal(422, f"{' '.join(dict.fromkeys(faults))} See /docs.")


async def _disk_error(_: Request, error: OSError) -> JSONResponse:
    if error.errno not in _DISK_FAULTS:
        raise error  # to be logged, as any other crash is
    return refusal(507, f"The server's disk failed ({error.strerror}). Mend it, and try again.")


async def _crash(*_: object) -> JSONResponse:
    return refusal(500, "The server failed. Its log says where.")
