"""Makes the manual's commands quick, whatever sizes and presets they ask for."""

from functools import wraps
from pathlib import Path

from tiny import FP32, SIZES
from tiny_ct import VIT
from tiny_r2gengpt import tiny_swin

import radwright
from radwright.core.settings import Settings
from radwright.models.interface import FAMILIES

_QUICK = FP32 | {
    "train.epochs": 1,
    "align.epochs": 1,
    "align.checks_per_epoch": 1,
    "on_policy.rounds": 1,
    "clinical.samples": 2,
    "decoding.min_tokens": 0,
    "decoding.max_tokens": 4,
    "pairs.embedder": "lexical",
    "pairs.labeler": "builtin",
}
_PAPER_SIZES = {
    "r2gen": {"model.train_backbone": True},
    "ekagen": {"model.train_backbone": True, "model.diagnosis_backbone": "scratch"},
    "promptmrg": {"model.language_model": "scratch", "model.memory_heads": 2},
    "r2gengpt": {"model.backbone": tiny_swin(), "model.mode": "deep", "model.visual_tokens": None},
    "ct2rep": {"model.codes": 16},
    "3d-ct-gpt": {"model.codes": 16},
}


def shrink(patch, stand_ins):
    """Give each family its tiny sizes, and cut the work once the page's settings are checked."""
    overridden = Settings.overridden
    patch.setattr(Settings, "overridden", lambda s, own: overridden(overridden(s, own), _QUICK))
    changes = {
        "r2gen": {"model.train_backbone": False},
        "encoder-decoder": {"model.language_model": stand_ins["facebook/bart-base"]},
    }
    for family, sizes in SIZES.items():
        plan = _tiny_plan(family, sizes | changes.get(family, {}))
        patch.setattr(FAMILIES[family], "plan", staticmethod(plan))
    patch.setattr("radwright.workflows.demo._STUDY_COUNT", 20)
    ablate = radwright.ablate

    @wraps(ablate)
    def with_one_seed(*arguments, **options):
        return ablate(*arguments, **options | {"seeds": 1})

    patch.setitem(vars(radwright), "ablate", with_one_seed)


def _tiny_plan(family, sizes):
    plan = FAMILIES[family].plan

    def tiny(preset, count, device, own):
        given = sizes | (_PAPER_SIZES.get(family, {}) if preset == "paper" else {})
        if Path(own.get("model.backbone", ""), "radwright.json").exists():  # it fixes its own sizes
            given = {name: given[name] for name in given.keys() - {*VIT, "model.codes"}}
        # Image options belong to a real model's processor, which its stand-in does not have.
        kept = {name: value for name, value in own.items() if name != "model.image_options"}
        return plan(preset, count, device, given | kept)

    return tiny
