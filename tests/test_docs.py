import re
from pathlib import Path

import pytest

from radwright.core.device import DeviceSettings
from radwright.models.clinical.fitting import ClinicalSettings
from radwright.models.decoding import Decoding
from radwright.models.r2gen.settings import R2GenSettings
from radwright.models.summary.settings import DecoderOnlySettings, EncoderDecoderSettings
from radwright.preferences.curation import PairSettings
from radwright.preferences.on_policy import OnPolicySettings
from radwright.training.settings import AlignSettings, TrainSettings
from radwright.workflows.targets import TargetSettings

ROOT = Path(__file__).parents[1]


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
        ("summaries", "Settings", [EncoderDecoderSettings, DecoderOnlySettings]),
    ],
)
def test_the_manual_lists_exactly_the_settings(page, heading, kinds):
    parts = (ROOT / "docs" / f"{page}.md").read_text("utf-8").split("\n## ")
    (part,) = (part for part in parts if part.startswith(f"{heading}\n"))
    first_cells = " ".join(re.findall(r"^\| ([^|]+)", part, re.MULTILINE))
    fields = {name for kind in kinds for name in kind.model_fields}
    assert set(re.findall(r"`(\w+)`", first_cells)) == fields
