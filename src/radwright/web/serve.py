"""`radwright serve`"""

import errno
import os
import shlex
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn

from radwright.core.errors import UserError
from radwright.core.files import StrPath, as_paths
from radwright.core.progress import console, note
from radwright.core.settings import Overrides
from radwright.web.access import TOKEN_VARIABLE, Access
from radwright.web.guard import Limits

_UPLOAD_MB, _CT_UPLOAD_MB = 100, 1000


def serve(
    checkpoints: StrPath | Sequence[StrPath],
    *,
    table: StrPath | None = None,
    split: str | None = None,
    corrections: StrPath = "radwright-corrections",
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    allow_hosts: Sequence[str] = (),
    upload_mb: int | None = None,
    queue: int = 64,
    seed: int = 0,
    settings: Overrides | None = None,
) -> None:
    """Serve a page and a JSON API that draft reports and save corrections, until interrupted.

    Give at most one checkpoint each for X-rays, CT and findings. Its address is printed, and port
    0 takes a free one. A `host` other than loopback needs a `token`, by default `$RADWRIGHT_TOKEN`.
    `settings` takes the dotted names under `decoding` and `device`.
    """
    names = as_paths(checkpoints)
    access = Access(host, allow_hosts, token or os.environ.get(TOKEN_VARIABLE) or None)
    with _listen(host, port) as listener:
        # A wrong address is refused before torch loads.
        from radwright.web.app import create_app
        from radwright.workflows.serving.desk import open_desk

        with open_desk(names, table, split, corrections, seed, settings or {}) as desk:
            usual_mb = _CT_UPLOAD_MB if "ct" in desk.drafters else _UPLOAD_MB
            limits = Limits(usual_mb if upload_mb is None else upload_mb, queue)
            config = uvicorn.Config(
                create_app(desk, access, limits),
                ws="none",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
            )
            note(f"Corrections are saved in {corrections}. To learn from them:")
            for reads, drafter in desk.drafters.items():
                training = table if reads in desk.worklist.trainable else None
                note(f"  {_align_command(drafter.name, training, corrections)}")
            note("Its TABLE should be the one that you trained on, to keep val and test out.")
            if not access.is_local:
                note("Warning: HTTP shows reports and the token to the network. Put TLS in front.")
            with _no_notes(), suppress(KeyboardInterrupt):
                desk.warm_up()
                print(_url(host, listener.getsockname()[1]), flush=True)
                uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UserError(f"Port {port} is in use. Choose another with --port.") from None
        raise UserError(f"Cannot listen there: {error}. Change --host or --port.") from None
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _align_command(checkpoint: str, table: StrPath | None, corrections: StrPath) -> str:
    folder, output = os.fspath(corrections), f"{Path(checkpoint.removeprefix('hub:'))}-corrected"
    source = os.fspath(table or folder)
    return shlex.join(["radwright", "align", checkpoint, source, "--pairs", folder, "-o", output])


@contextmanager
def _no_notes() -> Iterator[None]:
    """Notes name files, and the progress bars of several requests would cross."""
    with Path(os.devnull).open("w") as console.file:
        try:
            yield
        finally:
            console.file = None  # type: ignore[assignment]  # standard error again
