"""A server inside a test, and a client's side of its API."""

import json
import socket
from contextlib import contextmanager
from threading import Thread

import uvicorn
from fastapi.testclient import TestClient
from tiny import FP32

from radwright.web.access import Access
from radwright.web.app import create_app
from radwright.web.guard import Limits
from radwright.workflows.serving.desk import open_desk


@contextmanager
def app_of(checkpoints, corrections, table=None, token=None, upload_mb=5, queue=64, settings=FP32):
    with open_desk(list(map(str, checkpoints)), table, None, corrections, 0, settings) as desk:
        yield create_app(desk, Access(token=token), Limits(upload_mb, queue))


@contextmanager
def client_of(*arguments, **options):
    with app_of(*arguments, **options) as app, TestClient(app, "http://127.0.0.1") as client:
        yield client


@contextmanager
def url_of(*arguments, **options):
    with app_of(*arguments, **options) as app, socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, ws="none", log_config=None))
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def post(client, endpoint, *paths, **fields):
    files = [("files", (path.name, path.read_bytes())) for path in paths]
    return client.post(f"/api/{endpoint}", files=files, data=fields)


def drafts_of(client, *paths, **fields):
    return post(client, "drafts", *paths, **fields).raise_for_status().json()["drafts"]


def correct(client, texts, *paths, **fields):
    """Draft a case, and save it with these texts by section."""
    drafts = drafts_of(client, *paths, **fields)
    edits = [draft | {"corrected": texts.get(draft["section"], draft["text"])} for draft in drafts]
    return post(client, "corrections", *paths, drafts=json.dumps(edits), **fields)
