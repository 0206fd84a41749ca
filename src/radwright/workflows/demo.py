"""`radwright demo`"""

from radwright.core.device import choose_device, join_processes
from radwright.core.errors import UserError
from radwright.core.files import StrPath
from radwright.core.processes import from_first
from radwright.core.progress import note
from radwright.core.settings import Overrides
from radwright.imaging.phantoms import write_ct_phantoms, write_phantoms
from radwright.models.interface import FAMILIES
from radwright.preferences.curation import pair_settings
from radwright.scorecard import Scorecard
from radwright.training.settings import align_settings, train_settings
from radwright.workflows.methods import PAPER_METHOD
from radwright.workflows.run import carry_out, claim_run, record_request, run_output
from radwright.workflows.run_request import Request
from radwright.workflows.targets import drops_hindsight

_STUDY_COUNT = 2000

_XRAY = {
    # Phantoms are simple enough for untrained filters, and frozen ones are cached.
    "model.backbone": "scratch",
    "model.train_backbone": False,
    "model.width": 64,
    # The paper's β and λ. The defaults push harder, as real X-rays give weaker evidence.
    "align.beta": 0.3,
    "align.chosen_weight": 1,
    "pairs.normal_share": 0.3,
}
_CT = {
    # The phantoms' own grid, in 4 × 4 × 4 patches.
    "model.slices": 24,
    "model.image_size": 40,
    "model.patch_slices": 6,
    "model.patch_size": 10,
    "model.vit_width": 64,
    "model.vit_heads": 2,
    "train.epochs": 6,
    "train.batch_size": 16,
    "train.learning_rate": 2e-3,
    # The paper's β, with its λ read as lying outside β.
    "align.beta": 0.3,
    "align.chosen_weight": 3.33,
    "align.epochs": 2,
    "align.batch_size": 16,
    "align.learning_rate": 3e-4,
}
_CT2REP = {
    "model.width": 64,
    "model.feed_forward_width": 128,
    "model.decoder_layers": 1,
    # In so short a run, dropout keeps it from learning the fainter findings.
    "model.dropout": 0,
    "model.patch_dropout": 0,
}
_SETTINGS: dict[str, Overrides] = {
    "r2gen": _XRAY,
    "ct2rep": _CT | _CT2REP,
    "3d-ct-gpt": _CT | {"model.language_model": "scratch"},
}
_SYNTHETIC = (
    "Synthetic data: the {images} are drawn phantoms and the reports come from templates. "
    "These scores say nothing about real patients."
)


def demo(
    output: StrPath = "radwright-demo",
    *,
    ct: bool = False,
    model: str | None = None,
    seed: int = 0,
    settings: Overrides | None = None,
    overwrite: bool = False,
) -> Scorecard:
    """`run` on phantom studies, which are drawn into `output/phantoms`. Nothing is downloaded.

    With `ct` they are 3D, and `model` is `ct2rep` (the default) or `3d-ct-gpt`.
    """
    family = model or ("ct2rep" if ct else "r2gen")
    if family not in _SETTINGS or FAMILIES[family].reads != ("ct" if ct else "xray"):
        raise UserError(
            f"The demo cannot run {family!r} {'with' if ct else 'without'} --ct. "
            "Choose ct2rep or 3d-ct-gpt with it, or r2gen without."
        )
    overrides = {**_SETTINGS[family], **(settings or {})}
    request = Request(family, PAPER_METHOD, "findings", "default", seed, "test", overrides)
    join_processes(overrides)
    _check_settings(request, family)
    from_first(lambda: claim_run(output, overwrite=overwrite))
    folder = run_output(output, overwrite=True)  # the run will find the phantoms there

    warning = _SYNTHETIC.format(images="CT volumes" if ct else "X-rays")
    note(warning)
    draw = write_ct_phantoms if ct else write_phantoms
    from_first(lambda: record_request(request, folder.path))
    table = from_first(lambda: draw(folder.path / "phantoms", _STUDY_COUNT, seed))
    return carry_out(request, table, folder, notes=[warning])


def _check_settings(request: Request, family: str) -> None:
    """A run would refuse a bad one too, but only after the phantoms have been drawn."""
    preset, overrides, reads = request.preset, request.settings, FAMILIES[family].reads
    plan = FAMILIES[family].plan(preset, _STUDY_COUNT, choose_device(overrides), overrides)
    plan.decoding.overridden(overrides)
    train_settings(plan.training, _STUDY_COUNT, overrides)
    drops_hindsight(reads, preset, overrides)
    pair_settings(preset, reads, overrides)
    align_settings(PAPER_METHOD, preset, _STUDY_COUNT, 1, overrides)
