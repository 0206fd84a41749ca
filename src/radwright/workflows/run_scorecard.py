"""The scorecard of a run: its base and aligned models beside the controls."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from radwright.scorecard import Scorecard
from radwright.workflows.corpus import Corpus
from radwright.workflows.evaluate import score_systems
from radwright.workflows.run_request import Request
from radwright.workflows.stage import UNCHANGED

CHOSEN_ON_VAL = "The checkpoints were chosen on val, so these scores are optimistic."

_PAPER_PROTOCOLS = {"xray": "rrg-dpo", "ct": "rrg-dpo", "text": "radsum23"}


def score_run(
    folder: Path,
    request: Request,
    corpus: Corpus,
    systems: Mapping[str, Mapping[str, str]],
    stages: Sequence[Mapping[str, Any]],
    notes: Sequence[str],
) -> Scorecard:
    """`stages` are the aligned checkpoint's."""
    if stages[-1]["kept"].get("epoch") == 0 and stages[-2]["method"] == "supervised":
        notes = [*notes, UNCHANGED]
    elif systems["aligned"] == systems["base"]:
        notes = [*notes, "Alignment changed none of these reports."]
    if request.score_split == "val":
        notes = [*notes, CHOSEN_ON_VAL]
    return score_systems(
        systems,
        corpus.table,
        split=request.score_split,
        section=corpus.section,
        shuffled=True,
        from_images=corpus.reads != "text",
        labels=corpus.labels,
        notes=notes,
        protocol=_PAPER_PROTOCOLS[corpus.reads] if request.preset == "paper" else "default",
        settings={
            name: value
            for name, value in request.settings.items()
            if name.startswith(("weights.", "device."))
        },
        outputs=[folder / "scorecard.json", folder / "scorecard.html"],
        stages=stages,
    )
