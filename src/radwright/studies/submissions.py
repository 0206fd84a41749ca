"""The inputs and outputs of two public benchmarks: RadSum23's lines and ReXrank's JSON."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from radwright.core.errors import Problems, UserError, shown
from radwright.core.files import StrPath, atomic, write_json
from radwright.studies.importers import rexrank
from radwright.studies.importers.files import read_lines
from radwright.studies.limits import check_length
from radwright.studies.study import Study


def read_radsum23(path: StrPath) -> list[Study]:
    """A study for each line of a `.findings.tok` file, blank or not. Ids count lines from 1."""
    lines = read_lines(Path(path))
    if not lines:
        raise UserError(f"{path} is empty. Put one report's findings on each line.")
    for number, line in enumerate(lines, 1):
        check_length(line, f"{path}, line {number}")
    return [Study(str(n), findings=line, row=n) for n, line in enumerate(lines, 1)]


def write_radsum23(path: StrPath, texts: Iterable[str]) -> None:
    """Exactly one line for each text, as only their numbers pair them with the references."""
    with atomic(Path(path)) as draft:
        lines = "".join(" ".join(text.split()) + "\n" for text in texts)
        draft.write_text(lines, "utf-8", newline="\n")


def read_rexrank(path: StrPath, image_root: StrPath) -> list[Study]:
    """Images and indications alone: the file also holds the references, which no model may see."""
    return [
        Study(
            study_id,
            image_names=tuple(rexrank.image_paths(entry)),
            folder=Path(image_root),
            indication=rexrank.indication(entry),
        )
        for study_id, entry in rexrank.read_entries(Path(path)).items()
    ]


def write_rexrank(path: StrPath, source_path: StrPath, reports_by_id: Mapping[str, str]) -> None:
    """The object in `source_path`, with `model_prediction` added to each study."""
    entries = rexrank.read_entries(Path(source_path))
    problems = Problems(source_path)
    for study_id, entry in entries.items():
        if study_id not in reports_by_id:
            problems.add("No report", "ReXrank needs one for every study.", shown(study_id))
        entry["model_prediction"] = reports_by_id.get(study_id)
    problems.raise_if_any()
    write_json(Path(path), entries)
