from pathlib import Path

import pytest
from hypothesis import settings

import radwright
from radwright.imaging.phantoms import write_phantoms
from radwright.studies.table import read_studies

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RADWRIGHT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr("radwright.workflows.fetch.OPENI_URL", "")  # no test may download the data
        yield


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real data sets in ../shared/data, which may not be redistributed")
    return folder


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RADWRIGHT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def phantom_table(tmp_path_factory):
    return write_phantoms(tmp_path_factory.mktemp("data") / "phantoms", 60, seed=0)


@pytest.fixture(scope="session")
def phantoms(phantom_table):
    return read_studies(phantom_table).studies


@pytest.fixture(scope="session")
def base_checkpoint(phantom_table, tmp_path_factory):
    from tiny import QUICK

    return radwright.train(phantom_table, tmp_path_factory.mktemp("base"), settings=QUICK)
