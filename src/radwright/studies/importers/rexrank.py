"""ReXrank's test sets: one JSON object, keyed by study."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from radwright.core.errors import Problems, UserError, shown
from radwright.studies.importers.files import read_json
from radwright.studies.importers.image_names import image_name, patient_and_study
from radwright.studies.importers.interface import Importer, Request, Sample

Entry = dict[str, Any]

_CONTEXT_KEY = re.compile(r"\b(age|gender|indication|history|comparison):", re.IGNORECASE)


def read_entries(path: Path) -> dict[str, Entry]:
    entries = read_json(path)
    if not entries or not isinstance(entries, dict):
        raise UserError(f"{path} is not an object keyed by study. Use one of ReXrank's files.")
    problems = Problems(path)
    for study_id, entry in entries.items():
        if not isinstance(entry, dict) or not image_paths(entry):
            problems.add("No image_path", "Use one of ReXrank's files.", shown(study_id))
    problems.raise_if_any()
    return entries


def image_paths(entry: Entry) -> list[str]:
    """The frontal view first. ReXrank joins these to the image root as plain text."""
    listed = entry.get("image_path")
    paths = [entry.get("key_image_path"), *(listed if isinstance(listed, list) else [listed])]
    return list(dict.fromkeys(path.lstrip("/") for path in map(_text, paths) if path))


def indication(entry: Entry) -> str:
    """From the context, which is text such as "Age:60-70.Indication: Cough.", or an object."""
    context = entry.get("context")
    if not isinstance(context, dict):
        _, *parts = _CONTEXT_KEY.split(_text(context))
        context = dict(zip(parts[::2], parts[1::2], strict=True))
    wanted = (text for key, text in context.items() if key.lower() in ("indication", "history"))
    return " ".join(filter(None, map(_text, wanted)))


def _text(value: Any) -> str:
    """A gap is NaN, or the word that Python printed for it."""
    text = value.strip() if isinstance(value, str) else ""
    return "" if text.removesuffix(".") in ("None", "nan") else text


def _read(request: Request) -> Iterator[Sample]:
    for study_id, entry in read_entries(request.layout.main_file("ReXRank_*.json")).items():
        images = [image_name(path) for path in image_paths(entry)]
        yield Sample(
            study_id,
            *patient_and_study(images[0]),
            split="test",
            images=images,
            indication=indication(entry),
            findings=_text(entry.get("section_findings")),
            impression=_text(entry.get("section_impression")),
        )


IMPORTER = Importer(_read)
