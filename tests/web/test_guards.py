import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest
from serving import client_of, drafts_of, post

import radwright
from radwright.web.access import Access
from radwright.workflows.serving.desk import Desk

TOKEN = "a-token-for-tests-only"


@pytest.fixture
def no_sockets(monkeypatch):
    monkeypatch.delenv("RADWRIGHT_TOKEN", raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It listened."))


@pytest.mark.parametrize(
    "options",
    [
        {"host": "0.0.0.0"},
        {"host": "::"},
        {"host": ""},
        {"host": "localhost.example"},
        {"host": "0.0.0.0", "token": ""},
        {"host": "0.0.0.0", "token": "short"},
        {"allow_hosts": ["reports.example"]},
    ],
)
def test_only_loopback_is_served_without_a_token(no_sockets, options):
    with pytest.raises(radwright.UserError, match="token"):
        radwright.serve("unread", **options)


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as ours:
        port = ours.getsockname()[1]
        with pytest.raises(radwright.UserError, match=f"Port {port} is in use"):
            radwright.serve("unread", port=port)


@pytest.mark.parametrize(
    ("header", "local", "shared"),
    [
        ("localhost:8000", True, True),
        ("[::1]:8000", True, True),
        ("192.0.2.7:8000", False, True),
        ("Reports.Example", False, True),
        ("127.0.0.1.example", False, False),
        ("[", False, False),
        ("", False, False),
    ],
)
def test_which_host_headers_are_known(header, local, shared):
    assert Access().knows_host(header) == local
    assert Access("", ["reports.example"], TOKEN).knows_host(header) == shared


def test_other_hosts_and_origins_are_refused(client):
    def status(**headers):
        return client.get("/api/service", headers=headers).status_code

    assert status() == status(origin="http://127.0.0.1") == 200
    assert status(host="other.example") == 400
    for origin in ("http://other.example", "http://127.0.0.1:9", "null"):
        assert status(origin=origin) == 403


def test_the_api_needs_the_token_in_a_header(base_checkpoint, corrections):
    with client_of([base_checkpoint], corrections, token=TOKEN) as client:
        assert client.get("/").status_code == 200
        assert client.get("/api/service", params={"token": TOKEN}).status_code == 401
        for given, status in ((TOKEN, 200), (TOKEN[:-1], 401), ("é", 401)):
            headers = {"Authorization": f"Bearer {given}".encode()}
            assert client.get("/api/service", headers=headers).status_code == status
    assert TOKEN not in repr(Access(token=TOKEN))


@pytest.mark.parametrize("path", ["/", "/docs", "/openapi.json", "/api/service", "/missing"])
def test_no_answer_is_stored_or_may_load_from_elsewhere(client, path):
    headers = client.get(path).headers
    assert headers["cache-control"] == "no-store"
    assert headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")


def test_large_requests_are_refused_with_or_without_a_length(client):
    start = b'--x\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'
    body, headers = start + bytes(5_000_001), {"Content-Type": "multipart/form-data; boundary=x"}
    for content in (body, iter([body])):
        answer = client.post("/api/drafts", content=content, headers=headers)
        assert answer.status_code == 413
        assert "--upload-mb" in answer.json()["detail"]


def test_too_many_files_are_refused(client, image):
    assert "at most 8 views" in post(client, "drafts", *[image] * 9).json()["detail"]
    answer = client.post("/api/drafts", files=[("files", ("a", b""))] * 2001)
    assert (answer.status_code, answer.json()["detail"][:14]) == (400, "Too many files")


@pytest.mark.parametrize(
    ("endpoint", "request_", "cause"),
    [
        ("drafts", {"files": {"files": ("Secret.png", b"Secret")}}, "Corrupt image"),
        ("drafts", {"files": {"files": ("Secret.nii", b"Secret")}}, "not an X-ray"),
        ("drafts", {"files": {"files": ("Secret", bytes(128) + b"DICMSecret")}}, "DICOM"),
        ("drafts", {"data": {"findings": "Secret. " * 20_000}}, "at most 100000"),
        ("drafts", {"data": {"findings": "IMPRESSION: Secret."}}, "no findings"),
        ("drafts", {"data": {"study": "Secret"}}, "No study"),
        ("drafts", {"data": {"files": "Secret"}}, "files"),
        ("drafts", {"json": {"findings": "Secret."}}, "Send a form"),
        ("drafts", {"files": [("files", ("Secret.nii", b"Secret"))] * 9}, "not an X-ray"),
        ("drafts", {"files": {"file": ("Secret.png", b"Secret")}}, "No field called files"),
        ("impressions", {"data": {"findings": "Secret."}}, "Send application/json"),
        ("impressions", {"json": {"findings": ["Secret"]}}, "findings"),
        ("corrections", {"data": {"drafts": '[{"corrected": "Secret"}]'}}, "drafts.0.seal"),
    ],
)
def test_bad_input_gets_its_cause_and_is_not_quoted(client, corrections, endpoint, request_, cause):
    answer = client.post(f"/api/{endpoint}", **request_)
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]
    assert "Secret" not in answer.text
    assert str(corrections) not in answer.text


def test_a_crash_is_logged_without_its_message(client, monkeypatch, caplog):
    report = "Secret."
    monkeypatch.setattr(Desk, "summarise", lambda _, findings, *__: float(findings))
    answer = client.post("/api/impressions", json={"findings": report})
    assert answer.status_code == 500
    assert "ValueError" in caplog.text
    assert report not in caplog.text + answer.text


def test_a_full_queue_refuses_at_once(base_checkpoint, corrections, image, monkeypatch):
    entered, release, draft = Event(), Event(), Desk.draft

    def held(*arguments, **options):
        entered.set()
        release.wait()
        return draft(*arguments, **options)

    monkeypatch.setattr(Desk, "draft", held)
    with client_of([base_checkpoint], corrections, queue=1) as client, ThreadPoolExecutor() as pool:
        first = pool.submit(post, client, "drafts", image)
        entered.wait()
        second = post(client, "drafts", image)
        release.set()
        assert (first.result().status_code, second.status_code) == (200, 503)
        assert post(client, "drafts", image).status_code == 200


def test_an_unsaved_upload_leaves_nothing(empty_cache, generator, corrections, image, tmp_path):
    def files():
        return {path for path in tmp_path.rglob("*") if path.is_file()}

    with client_of([generator], corrections) as client:
        before = files()
        upload = {"files": ("../../../../named.png", image.read_bytes())}
        answer = client.post("/api/drafts", files=upload)
        assert answer.json()["drafts"] == drafts_of(client, image)
        assert files() == before
    assert not any((corrections / "incoming").iterdir())
    folders = filter(Path.is_dir, (corrections, *corrections.iterdir()))
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in folders} == {0o700}


def test_telemetry_stays_off_whatever_the_environment(base_checkpoint, corrections, monkeypatch):
    monkeypatch.setenv("FASTAPI_OTEL_AUTO_CONFIGURE", "true")
    with client_of([base_checkpoint], corrections) as client:
        chosen = client.app.app._telemetry
    assert not any(chosen[name] for name in ("auto_configure", "tracing", "metrics", "logs"))


def test_the_program_starts_without_the_server():
    script = "import sys, radwright.cli; sys.exit(bool({'fastapi', 'torch'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
