"""What a model is taught to write, where that is less than the report says."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from radwright.core.errors import UserError
from radwright.core.progress import note
from radwright.core.settings import Overrides, Settings
from radwright.preferences.pair import Pair
from radwright.studies.hindsight import without_hindsight
from radwright.studies.study import Study, section_columns

KEEP_REMEDY = "Pass --set targets.hindsight=keep to learn those."


class TargetSettings(Settings):
    section = "targets"

    hindsight: Literal["drop", "keep"] = "drop"
    """Statements on earlier studies and on calls, which one study's images cannot show."""


def drops_hindsight(reads: str, preset: str, overrides: Overrides) -> bool:
    """A summariser finds such statements in the findings, so by default it keeps them."""
    kept = reads == "text" or preset == "paper"
    settings = TargetSettings(hindsight="keep" if kept else "drop").overridden(overrides)
    return settings.hindsight == "drop"


def studies_without_hindsight(studies: Sequence[Study], section: str, split: str) -> list[Study]:
    """A study whose report said nothing else is left out."""
    edited = []
    for study in studies:
        texts = {name: without_hindsight(study.text(name)) for name in section_columns(section)}
        edited.append(replace(study, **texts))  # type: ignore[arg-type]
    if changed := sum(new != old for new, old in zip(edited, studies, strict=True)):
        empty = sum(not study.text(section) for study in edited)
        note(
            f"Dropping what {changed:,} {split} reports say of earlier studies or calls"
            + (f"; {empty:,} say nothing else, and are skipped." if empty else ".")
        )
    return [study for study in edited if study.text(section)]


def pairs_without_hindsight(pairs: Sequence[Pair]) -> list[Pair]:
    """A pair that is left with an empty text, or with one text twice, is left out."""
    names = "chosen", "rejected", "sub_preferred"
    edited = (replace(p, **{n: without_hindsight(getattr(p, n)) for n in names}) for p in pairs)  # type: ignore[arg-type]
    kept = [pair for pair in edited if pair.chosen and pair.rejected not in ("", pair.chosen)]
    if not kept:
        raise UserError(f"No pair's texts differ but for earlier studies and calls. {KEEP_REMEDY}")
    if skipped := len(pairs) - len(kept):
        note(f"Skipping {skipped:,} pairs whose texts differ only on earlier studies or calls.")
    return kept
