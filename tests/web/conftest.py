import pytest
from browser import page  # noqa: F401
from serving import client_of
from tiny import FP32, QUICK
from tiny_summarisers import tiny_network, write_summary_table

import radwright


@pytest.fixture(scope="session")
def summary_table(tmp_path_factory):
    return write_summary_table(tmp_path_factory.mktemp("summaries") / "studies.csv", (2, 0, 1))


@pytest.fixture(scope="session")
def summariser(summary_table):
    settings = FP32 | {"train.epochs": 1, "model.max_tokens": 16}
    output = summary_table.parent / "summariser"
    return radwright.train(summary_table, output, model=tiny_network("bart"), settings=settings)


@pytest.fixture(scope="session")
def generator(phantom_table, tmp_path_factory):
    """As by default, it has a frozen backbone and a clinical decoder."""
    folder, settings = tmp_path_factory.mktemp("generator"), {"model.train_backbone": False}
    base = radwright.train(phantom_table, folder / "base", settings=QUICK | settings)
    settings = FP32 | {"decoding.clinical": True, "decoding.max_tokens": 16}
    return radwright.align(
        base, phantom_table, folder / "aligned", method="clinical", settings=settings
    )


@pytest.fixture
def corrections(tmp_path):
    return tmp_path / "corrections"


@pytest.fixture
def client(generator, summariser, phantom_table, corrections):
    with client_of([generator, summariser], corrections, phantom_table) as client:
        yield client


@pytest.fixture
def image(phantoms):
    return next(study.images[0] for study in phantoms if study.split == "train")
