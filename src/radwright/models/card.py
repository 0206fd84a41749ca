"""The model card that travels with a checkpoint."""

from collections.abc import Sequence
from typing import Any

_CARD = """\
---
library_name: radwright
tags: [radiology, report-generation, {family}]
---

# Radiology report generator ({family})

Writes the `{section}` section of a report: `radwright generate THIS_FOLDER {input}`.

**For research only, not for diagnosis.** It misses findings and invents others.
{notes}
**Share it only as you would share its training reports.** The weights may repeat their sentences,
with any names, dates and record numbers in them, and a vocabulary may list their words. The count
of identifiers below comes from patterns, which miss some.

| Stage | Samples | With a likely identifier | Epoch kept | Validation abnormal F1 |
|---|---|---|---|---|
{rows}

`radwright.json` holds each stage's settings and history. Pretrained parts keep their publishers'
licences.
"""
_INPUTS = {"xray": "IMAGE", "ct": "VOLUME", "text": "FINDINGS.txt"}


def model_card(
    family: str, reads: str, section: str, stages: Sequence[dict[str, Any]], material: str
) -> str:
    """`material` names what the checkpoint keeps of its training reports, besides weights."""
    rows = "\n".join(map(_row, stages))
    warnings = [note for stage in stages for note in stage.get("notes", ())]
    if not stages or stages[0]["method"] != "supervised":
        warnings.append("Its weights were first trained elsewhere, which the table does not show.")
    if material:
        warnings.append(f"It holds material from its training reports: {material}.")
    notes = dict.fromkeys(f"\n**{note}**\n" for note in warnings)
    fields = {"family": family, "section": section, "input": _INPUTS[reads], "rows": rows}
    return _CARD.format(**fields, notes="".join(notes))


def _row(stage: dict[str, Any]) -> str:
    kept = stage["kept"]
    found = f"{stage['identifiers']['any']:,}" if "identifiers" in stage else "not counted"
    score = f"{kept['val/abnormal_f1']:.3f}" if "val/abnormal_f1" in kept else "not measured"
    epoch = f"{kept['epoch']:g}" if "epoch" in kept else "none"
    return f"| {stage['method']} | {stage['samples']:,} | {found} | {epoch} | {score} |"
