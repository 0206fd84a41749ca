import csv
import gzip
import io
import json

import pytest

import radwright


@pytest.fixture
def source(tmp_path):
    (tmp_path / "download").mkdir()
    return tmp_path / "download"


@pytest.fixture
def put(source):
    """Write into the download: text or bytes as they are, rows as CSV, anything else as JSON."""

    def write(name, content=b""):
        if ".csv" in name and isinstance(content, list):
            text = io.StringIO()
            csv.writer(text).writerows(content)
            content = text.getvalue()
        elif not isinstance(content, str | bytes):
            content = json.dumps(content)
        if isinstance(content, str):
            content = gzip.compress(content.encode()) if name.endswith(".gz") else content.encode()
        path = source / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    return write


@pytest.fixture
def table(tmp_path):
    return tmp_path / "tables" / "studies.csv"


@pytest.fixture
def imported(source, table):
    """Import, and give the table's rows by id with the summary."""

    def run(format, path=source, **options):
        summary = radwright.import_studies(format, path, table, **{"overwrite": True, **options})
        with table.open(encoding="utf-8", newline="") as file:
            return {row["id"]: row for row in csv.DictReader(file)}, summary

    return run
