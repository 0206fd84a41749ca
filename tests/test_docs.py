import re

import pytest
from docs_pages import PAGES, ROOT, anchors, links, read_page

from radwright.core.device import DeviceSettings
from radwright.models.clinical.fitting import ClinicalSettings
from radwright.models.decoding import Decoding
from radwright.models.r2gen.settings import R2GenSettings
from radwright.models.summary.settings import DecoderOnlySettings, EncoderDecoderSettings
from radwright.preferences.curation import PairSettings
from radwright.preferences.on_policy import OnPolicySettings
from radwright.training.settings import AlignSettings, TrainSettings
from radwright.training.tracking import TrackSettings
from radwright.workflows.targets import TargetSettings


@pytest.mark.parametrize(
    ("page", "heading", "kinds"),
    [
        ("settings", "`model`", [R2GenSettings]),
        ("settings", "`targets`", [TargetSettings]),
        ("settings", "`train` and `align`", [TrainSettings, AlignSettings]),
        ("settings", "`pairs`", [PairSettings]),
        ("settings", "`on_policy`", [OnPolicySettings]),
        ("settings", "`clinical`", [ClinicalSettings]),
        ("settings", "`decoding`", [Decoding]),
        ("settings", "`device`", [DeviceSettings]),
        ("settings", "`track`", [TrackSettings]),
        ("summaries", "Settings", [EncoderDecoderSettings, DecoderOnlySettings]),
    ],
)
def test_the_manual_lists_exactly_the_settings(page, heading, kinds):
    parts = read_page(f"docs/{page}.md").split("\n## ")
    (part,) = (part for part in parts if part.startswith(f"{heading}\n"))
    first_cells = " ".join(re.findall(r"^\| ([^|]+)", part, re.MULTILINE))
    fields = {name for kind in kinds for name in kind.model_fields}
    assert set(re.findall(r"`(\w+)`", first_cells)) == fields


def linked_files(page):
    """Each link's file and anchor."""
    for link in links(read_page(page)):
        name, _, anchor = link.partition("#")
        yield ((ROOT / page).parent / name).resolve() if name else ROOT / page, anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_lead_somewhere(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in linked_files(page)
        if not path.exists() or (anchor and anchor not in anchors(read_page(path)))
    ]
    assert not broken


@pytest.mark.parametrize("page", PAGES)
def test_a_module_that_the_text_names_is_a_program(page):
    for module in re.findall(r"`python -m (\w+\.\w+)", read_page(page)):
        assert "__main__" in read_page(f"{module.replace('.', '/')}.py"), module


def test_every_page_is_reached_from_the_readme_or_the_list_of_models():
    reached = {path for page in ("README.md", "docs/models.md") for path, _ in linked_files(page)}
    assert {page for page in PAGES if ROOT / page not in reached} <= {"README.md"}
