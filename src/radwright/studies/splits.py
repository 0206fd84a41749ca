"""Patients, and the splits that they are kept within."""

from collections.abc import Sequence

import xxhash

SPLITS = ("train", "val", "test")

_SPELLINGS = {
    "training": "train",
    "valid": "val",
    "validate": "val",
    "validation": "val",
    "dev": "val",
    "testing": "test",
}


def split_name(spelling: str) -> str:
    spelling = spelling.strip().lower()
    return _SPELLINGS.get(spelling, spelling)


def seeded_split(patient: str) -> str:
    """80 / 10 / 10, from the name alone, so that every command and seed agrees."""
    tenth = xxhash.xxh3_64_intdigest(patient.encode()) % 10
    return {0: "test", 1: "val"}.get(tenth, "train")


def link_patients(
    ids: Sequence[str], patient_ids: Sequence[str], study_ids: Sequence[str]
) -> list[str]:
    """One name for all rows that a patient id or a study id links, such as `patient 12`."""
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while name in leaders:
            # Each step shortens the chain, which a study id that many share would make long.
            above = leaders[name]
            leaders[name] = leaders.get(above, above)
            name = leaders[name]
        return name

    names = []
    for row_id, patient_id, study_id in zip(ids, patient_ids, study_ids, strict=True):
        patient, study = f"patient {patient_id}", f"study {study_id}"
        if patient_id and study_id:
            first, second = sorted([leader(patient), leader(study)])
            if first != second:
                leaders[second] = first
        names.append(patient if patient_id else study if study_id else f"id {row_id}")
    return [leader(name) for name in names]
