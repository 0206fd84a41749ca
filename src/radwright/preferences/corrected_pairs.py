"""Saved corrections as preference pairs: the corrected text is chosen, and the draft rejected."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from radwright.core.errors import UserError
from radwright.core.progress import note
from radwright.imaging.identity import content_digest, content_size, person_marks
from radwright.preferences.corrections import Correction, read_corrections, words_digest
from radwright.preferences.pair import Pair
from radwright.studies.study import Study

_HELD_OUT = ("val", "test")


def corrected_pairs(
    folder: Path, section: str, reads: str, table: Sequence[Study]
) -> tuple[list[Pair], list[Study]]:
    """The pairs for a model that writes `section`, and the study that each is about."""
    saved = read_corrections(folder)
    suited = [c for c in saved if (c.section, c.reads) == (section, reads)]
    changed = {c.case: c for c in suited if c.changes_draft}
    rows = {(row.id, row.image_names): row for row in table}
    studies = {case: _located(c.study, folder, rows) for case, c in changed.items()}
    held_out = _held_out(studies, table)
    if reads == "text":
        held_out |= _with_held_out_findings(changed, table)
    reasons = {
        "for another section or kind of model": len(saved) - len(suited),
        "that leave the draft as it was": len(suited) - len(changed),
        "of val or test studies, or their patients or images": len(held_out),
    }
    for reason, count in reasons.items():
        if count:
            note(f"Leaving out corrections {reason}: {count:,}.")
    kept = [case for case in changed if case not in held_out]
    if not kept:
        raise UserError(
            f"{folder} has no correction for this checkpoint to learn from. In radwright serve, "
            f"change a draft of the {section} section that is not of val or test, and save it."
        )
    pairs = [Pair(case, changed[case].corrected, changed[case].draft) for case in kept]
    return pairs, [replace(studies[case], id=case) for case in kept]


def _located(study: Study, folder: Path, rows: dict[tuple[str, tuple[str, ...]], Study]) -> Study:
    """A row's images are looked for beside the table, if they have moved since it was served."""
    study = replace(study, folder=folder / study.folder)
    row = rows.get((study.id, study.image_names))
    has_moved = not all(path.exists() for path in study.images)
    return replace(study, folder=row.folder) if row and has_moved else study


def _held_out(studies: Mapping[str, Study], table: Sequence[Study]) -> set[str]:
    rows = [row for row in table if row.split in _HELD_OUT]
    marks = {mark for row in rows for mark in person_marks(row)}
    # An upload is known by its content. Only images of the same size are read.
    sizes = {content_size(image) for study in studies.values() for image in study.images} - {0}
    alike = (
        image for row in rows for image in row.images if sizes and content_size(image) in sizes
    )
    contents = set(map(content_digest, alike))
    return {
        case
        for case, study in studies.items()
        if study.split in _HELD_OUT
        or not marks.isdisjoint(person_marks(study))
        or (contents and not contents.isdisjoint(map(content_digest, study.images)))
    }


def _with_held_out_findings(cases: Mapping[str, Correction], table: Sequence[Study]) -> set[str]:
    """Before they were edited, or after."""
    rows = {(r.id, words_digest(r.findings)) for r in table if r.split in _HELD_OUT and r.findings}
    # Stock findings that a training row has too are no one's in particular.
    stock = {words_digest(row.findings) for row in table if row.split == "train"}
    particular = {words for _, words in rows} - stock
    return {
        case
        for case, correction in cases.items()
        for words in (correction.origin, words_digest(correction.study.findings))
        if words in particular or (correction.study.id, words) in rows
    }
