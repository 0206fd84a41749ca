"""Downloads that carry on where they stopped, and appear whole or not at all."""

import json
import re
import time
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from radwright.core.errors import UserError
from radwright.core.files import write_json
from radwright.core.progress import note, progress
from radwright.core.version import __version__

_PAUSES = (0, 1, 4)  # seconds before each new try, until one gets further than any before it
_TIMEOUT = 60
_CHUNK_BYTES = 1 << 16
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")


class _Interrupted(Exception):
    """A fault that another try may get past."""


def download(url: str, path: Path, *, most_bytes: int) -> None:
    """Save `url` as `path`. An unfinished download waits beside it, in `.part` files."""
    if not re.fullmatch(r"(?i)https?://[!-~]+", url):
        raise UserError(f"{url!r} is not a web address. Start it with https://, with no spaces.")
    path.parent.mkdir(parents=True, exist_ok=True)
    part = _Part(path)
    furthest, pauses = part.size, list(_PAUSES)
    while True:
        try:
            _continue(url, part, most_bytes)
            return part.finish()
        except _Interrupted as cause:
            if part.size > furthest:
                furthest, pauses = part.size, list(_PAUSES)
            if not pauses:
                raise UserError(
                    f"{url} could not be downloaded: {cause}. Check the connection and run the "
                    "command again, which carries on from here, or use a mirror."
                ) from None
            note(f"{path.name}: {cause}. Trying again.")
            time.sleep(pauses.pop(0))


class _Part:
    """The start of a file, and which version of the file it is the start of."""

    def __init__(self, whole: Path) -> None:
        self.whole = whole
        self.path = whole.with_name(f"{whole.name}.part")
        self._record = whole.with_name(f"{whole.name}.part.json")

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path.exists() and self._record.exists() else 0

    @property
    def version(self) -> tuple[str, int]:
        """The server's validator, and the whole size. Each is empty where it gave none."""
        validator, total = json.loads(self._record.read_bytes())
        return validator, total

    def start(self, validator: str, total: int) -> None:
        self.path.write_bytes(b"")
        write_json(self._record, [validator, total])

    def discard(self, cause: str) -> _Interrupted:
        self.path.unlink(missing_ok=True)
        return _Interrupted(cause)

    def finish(self) -> None:
        self.path.replace(self.whole)
        self._record.unlink()


def _continue(url: str, part: _Part, most_bytes: int) -> None:
    if part.size and part.size == part.version[1]:
        return
    with _request(url, part) as response:
        if response.status != HTTPStatus.PARTIAL_CONTENT:  # no ranges, or the file has changed
            part.start(_validator(response), response.length or 0)
        elif not _follows(response, part):
            raise part.discard("the server sent a piece that does not fit")
        total, size = part.version[1], part.size
        with part.path.open("ab") as file, progress(part.whole.name, total) as advance:
            advance(size)
            while max(total, size) <= most_bytes and (chunk := _next_chunk(response)):
                size += file.write(chunk)
                advance(len(chunk))
    if max(total, size) > most_bytes:
        raise UserError(f"{url} has over {most_bytes:,} bytes, far more than it should. Check it.")
    if size < total:
        raise _Interrupted(f"it stopped after {size:,} of {total:,} bytes")


def _request(url: str, part: _Part) -> HTTPResponse:
    headers = {"User-Agent": f"radwright/{__version__}"}
    if part.size:
        headers["Range"] = f"bytes={part.size}-"
        if validator := part.version[0]:
            headers["If-Range"] = validator
    try:
        response: HTTPResponse = urlopen(Request(url, headers=headers), timeout=_TIMEOUT)
    except HTTPError as error:
        error.close()
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            raise part.discard("the file has become shorter") from None
        if error.code >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise _Interrupted(f"the server answered {error.code}") from None
        raise UserError(f"{url} answered {error.code}. Check it, or use a mirror.") from None
    except (OSError, HTTPException, ValueError) as error:
        raise _Interrupted(str(getattr(error, "reason", error))) from None
    return response


def _validator(response: HTTPResponse) -> str:
    """What changes when the file does. If-Range may not carry a weak tag."""
    tag = response.headers.get("ETag", "")
    return tag if tag.startswith('"') else response.headers.get("Last-Modified", "")


def _follows(response: HTTPResponse, part: _Part) -> bool:
    """Whether a piece is the next of the same file, as not every server heeds If-Range."""
    span = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
    if not span or not part.size:
        return False
    return int(span[1]) == part.size and (_validator(response), int(span[2])) == part.version


def _next_chunk(response: HTTPResponse) -> bytes:
    try:
        return response.read1(_CHUNK_BYTES)
    except (OSError, HTTPException):
        raise _Interrupted("the connection broke") from None
