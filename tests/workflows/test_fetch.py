"""Every request here goes to a server that the test starts on loopback."""

import io
import random
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from typer.testing import CliRunner

import radwright
from radwright import UserError
from radwright.cli.program import app
from radwright.core.download import download
from radwright.studies.table import read_studies

REPORT = (
    b'<eCitation><uId id="CXR1"/><AbstractText Label="FINDINGS">Clear.</AbstractText>'
    b'<parentImage id="CXR1_a"/></eCitation>'
)
OLD, NEW = (random.Random(seed).randbytes(1000) for seed in (0, 1))


def packed(name, content=b"", kind=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.size, member.type = len(content), kind
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


class Mirror(HTTPServer):
    heeds_range = heeds_if_range = sends_length = True
    validator = "ETag"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {
            "/file": OLD,
            "/NLMCXR_reports.tgz": packed("ecgen-radiology/1.xml", REPORT),
            "/NLMCXR_png.tgz": packed("./CXR1_a.png", OLD),
        }
        self.cuts = []  # how many bytes each of the next answers stops after
        self.errors = []
        self.requests = []


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mirror, wanted = self.server, self.headers["Range"]
        mirror.requests.append((self.path, wanted))
        if mirror.errors or self.path not in mirror.files:
            return self.send_error(mirror.errors.pop() if mirror.errors else 404)
        body = mirror.files[self.path]
        version = f'"{hash(body)}"'
        is_stale = mirror.heeds_if_range and self.headers.get("If-Range", version) != version
        start = int(wanted[6:-1]) if wanted and mirror.heeds_range and not is_stale else 0
        if start >= len(body):
            return self.send_error(416)
        self.send_response(206 if start else 200)
        self.send_header(mirror.validator, version)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        if mirror.sends_length:
            self.send_header("Content-Length", str(len(body) - start))
        self.end_headers()
        return self.wfile.write(body[start:][: mirror.cuts.pop(0) if mirror.cuts else None])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def mirror(monkeypatch):
    with Mirror() as server:
        monkeypatch.setattr("radwright.workflows.fetch.OPENI_URL", server.url)
        monkeypatch.setattr("radwright.core.download._PAUSES", (0, 0))
        monkeypatch.setenv("no_proxy", "*")
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield server
        server.shutdown()


@pytest.fixture
def get(mirror, tmp_path):
    def run(most_bytes=1000):
        download(f"{mirror.url}/file", tmp_path / "file", most_bytes=most_bytes)
        assert [path.name for path in tmp_path.iterdir()] == ["file"]
        return (tmp_path / "file").read_bytes()

    return run


@pytest.fixture
def interrupt(mirror, get, tmp_path):
    def run():
        mirror.cuts = [400, 0, 0]
        with pytest.raises(UserError, match="run the command again"):
            get()
        assert not (tmp_path / "file").exists()

    return run


def test_a_download_carries_on_for_as_long_as_it_gains(mirror, get):
    mirror.cuts = [200] * 4
    assert get() == OLD
    ranges = [wanted for _, wanted in mirror.requests]
    assert ranges == [None, "bytes=200-", "bytes=400-", "bytes=600-", "bytes=800-"]


@pytest.mark.parametrize("validator", ["ETag", "Last-Modified", "X-Neither"])
def test_a_later_run_resumes(mirror, get, interrupt, validator):
    mirror.validator = validator
    interrupt()
    assert get() == OLD
    assert mirror.requests[-1] == ("/file", "bytes=400-")


def test_a_server_that_ignores_ranges_starts_over(mirror, get):
    mirror.heeds_range = False
    mirror.cuts = [400]
    assert get() == OLD


@pytest.mark.parametrize("validator", ["ETag", "Last-Modified"])
@pytest.mark.parametrize("heeds_if_range", [True, False])
@pytest.mark.parametrize("size", [1000, 300])
def test_a_changed_file_is_not_spliced(mirror, get, interrupt, validator, heeds_if_range, size):
    mirror.validator, mirror.heeds_if_range = validator, heeds_if_range
    interrupt()
    mirror.files["/file"] = NEW[:size]
    assert get() == NEW[:size]


def test_only_the_servers_own_faults_are_tried_again(mirror, get):
    mirror.errors = [403]
    with pytest.raises(UserError, match="answered 403"):
        get()
    mirror.errors = [503, 503]
    assert get() == OLD


@pytest.mark.parametrize("sends_length", [True, False])
def test_an_oversized_file_is_refused(mirror, get, sends_length):
    mirror.sends_length = sends_length
    with pytest.raises(UserError, match="over 999 bytes"):
        get(most_bytes=999)


def test_reports_first_and_images_later(mirror, tmp_path):
    mirror.files = {f"/copy{name}": content for name, content in mirror.files.items()}
    arguments = ["fetch", "openi", "-o", str(tmp_path), "--mirror", f"{mirror.url}/copy/"]
    assert "1 rows" in CliRunner().invoke(app, [*arguments, "--reports-only"]).stdout
    assert read_studies(tmp_path / "studies.csv").studies[0].image_names == ()
    assert "--overwrite" in str(CliRunner().invoke(app, arguments).exception)

    assert CliRunner().invoke(app, [*arguments, "--overwrite"]).exit_code == 0
    (study,) = read_studies(tmp_path / "studies.csv").studies
    assert (study.findings, study.image_names) == ("Clear.", ("NLMCXR_png/CXR1_a.png",))
    assert study.images[0].read_bytes() == OLD
    assert [path for path, _ in mirror.requests] == [
        "/copy/NLMCXR_reports.tgz",
        "/copy/NLMCXR_png.tgz",
    ]


@pytest.mark.parametrize(
    ("archive", "message"),
    [
        (packed("../CXR1_a.png"), "leaves the archive"),
        (packed("..\\CXR1_a.png"), "leaves the archive"),
        (packed("images/C:CXR1_a.png"), "leaves the archive"),
        (packed("CXR1_a.png", kind=tarfile.SYMTYPE), "holds a link"),
        (packed("CXR1_a.png", bytes(20_000_001)), "the limit is 20,000,000"),
        (packed("CXR1_a.png", OLD)[:-8] + bytes(8), "damaged"),
        (packed("notes.txt"), "holds no images"),
        (b"<html>Sign in</html>", "damaged"),
    ],
    ids=["outside", "backslash", "drive", "link", "huge", "checksum", "empty", "page"],
)
def test_a_bad_archive_leaves_nothing_unpacked(mirror, tmp_path, archive, message):
    mirror.files["/NLMCXR_png.tgz"] = archive
    with pytest.raises(UserError, match=message):
        radwright.fetch("openi", tmp_path / "openi", mirror=mirror.url)
    left = {path.name for path in tmp_path.rglob("*")}
    assert left == {"openi", "NLMCXR_reports.tgz", "NLMCXR_png.tgz"}


def test_a_cut_that_the_server_hides_is_caught_by_the_checksum(mirror, tmp_path):
    mirror.sends_length, mirror.cuts = False, [-5]
    with pytest.raises(UserError, match=r"NLMCXR_reports\.tgz is damaged"):
        radwright.fetch("openi", tmp_path, mirror=mirror.url, reports_only=True)


def test_mistakes_are_refused_before_any_request(mirror, tmp_path):
    with pytest.raises(UserError, match="radwright import"):
        radwright.fetch("mimic-cxr", tmp_path, mirror=mirror.url)
    with pytest.raises(UserError, match="not a web address"):
        radwright.fetch("openi", tmp_path, mirror=tmp_path.as_uri())
    assert mirror.requests == []
