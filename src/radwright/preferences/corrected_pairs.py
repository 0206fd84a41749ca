"""Saved corrections as preference pairs: the corrected text is chosen, and the draft rejected."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from radwright.core.errors import UserError
from radwright.core.progress import note
from radwright.preferences.corrections import content_digest, image_files, read_corrections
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
    held_out = _held_out(studies, table, by_text=reads == "text")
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


def _held_out(studies: dict[str, Study], table: Sequence[Study], *, by_text: bool) -> set[str]:
    rows = [row for row in table if row.split in _HELD_OUT]
    marks = {mark for row in rows for mark in _marks(row, by_text)}
    # Stock findings that a training row has too are no one's in particular.
    marks -= {("findings", _words(row)) for row in table if row.split == "train"}
    # An upload is known by its content. Only images of the same size are read.
    sizes = {_size(image) for study in studies.values() for image in study.images} - {0}
    alike = (image for row in rows for image in row.images if sizes and _size(image) in sizes)
    contents = set(map(content_digest, alike))
    return {
        case
        for case, study in studies.items()
        if study.split in _HELD_OUT
        or not marks.isdisjoint(_marks(study, by_text))
        or (contents and not contents.isdisjoint(map(content_digest, study.images)))
    }


def _marks(study: Study, by_text: bool) -> Iterator[tuple[str, ...]]:
    if study.has_patient:
        yield "patient", study.patient
    if by_text:
        yield "findings", _words(study)
        yield "row", study.id, _words(study)


def _words(study: Study) -> str:
    return " ".join(study.findings.lower().split())


def _size(image: Path) -> int:
    return sum(file.stat().st_size for file in image_files(image))
