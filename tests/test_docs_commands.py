"""The manual's code blocks run. CONTRIBUTING.md says how."""

import socket

import pytest
from docs_pages import PAGES, ROOT, blocks, read_page
from docs_shell import Reader
from docs_shrinking import shrink
from docs_stand_ins import StandIns

from radwright.metrics import METRICS
from radwright.models.interface import FAMILIES


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory, phantom_table):
    return StandIns(tmp_path_factory.mktemp("stand-ins"), phantom_table)


@pytest.fixture
def reader(stand_ins, tmp_path, monkeypatch):
    shrink(monkeypatch, stand_ins)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples")
    for registry in (FAMILIES, METRICS):  # pages add to them
        monkeypatch.setattr(registry, "_parts", dict(registry._parts))
    # A page does the same on every machine: it finds no network, no downloaded model and no Java.
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("A page opened a socket."))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("PATH", "")
    # `serve` starts on a free port of loopback, and stops where it would wait for requests.
    listen = socket.create_server
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: listen(("127.0.0.1", 0)))
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    return Reader(stand_ins)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(read_page(page))])
def test_a_page_can_be_followed(page, reader):
    for block in blocks(read_page(page)):
        try:
            reader.follow(block.language, block.code)
        except BaseException as error:
            error.add_note(f"In the block at {page}:{block.line}")
            raise
    print(*(f"Only checked: {line}" for line in reader.only_checked), sep="\n")


@pytest.mark.parametrize(
    ("language", "code", "complaint"),
    [
        ("sh", "radwright label absent.csv", "absent.csv"),
        ("sh", "radwright label studies.csv --colour", "No such option"),
        ("sh", "radwright train studies.csv -o new --set train.epochs=0", "train.epochs"),
        ("sh", "radwright fetch openi", "output"),
        ("sh", "radwright train DATA/studies.csv -o new --set train.epoch=1", "No setting"),
        ("sh", "radwright train DATA/studies.csv -o new --epochs 0", "No setting"),
        ("sh", "radwright run DATA/studies.csv -o new --method ppo", "Unknown method"),
        ("sh", "python -m recipes.rrg_dpo DATA/studies.csv", "^2$"),
        ("sh", "python -m benchmarks DATA absent", "absent"),
        ("sh", "make absent", "absent"),
        ("sh", "pip install '.[absent]'", "absent"),
        ("sh", "hf download name --colour", "No such option"),
        ("sh", "rsync here there", "no rule"),
        ("text", "radwright label studies.csv", "is a command"),
        ("sh", "accelerate launch --processes 2 -m radwright demo", "^2$"),
        ("sh", "torchrun -m radwright train --colour", "No such option"),
        ("sh", "export RADWRIGHT_ABSENT=1", "RADWRIGHT_ABSENT"),
        ("yaml", "epochs: 1", "no rule"),
        ("python", "import radwright\nradwright.absent()", "absent"),
    ],
)
def test_a_wrong_block_fails_whether_it_is_run_or_only_checked(reader, language, code, complaint):
    with pytest.raises((Exception, SystemExit), match=complaint):
        reader.follow(language, code)


def test_blocks_are_found_however_they_are_written():
    markdown = "```\none\n```\n\n- Item\n  ~~~python\n  two\n  ~~~\n\nText\n\n    three\n"
    assert blocks(markdown) == [(1, "sh", "one\n"), (6, "python", "two\n"), (12, "text", "three\n")]
