"""RadSum23: files of one report a line, which only their line numbers pair."""

from collections.abc import Iterator
from pathlib import Path

from radwright.core.errors import UserError
from radwright.studies.importers.files import read_lines
from radwright.studies.importers.image_names import image_name, patient_and_study
from radwright.studies.importers.interface import Importer, Request, Sample
from radwright.studies.splits import SPLITS, split_name

_FINDINGS = ".findings.tok"
_MERGED_GROUP = "all"


def _read(request: Request) -> Iterator[Sample]:
    layout = request.layout
    paths = layout.main_files(f"*{_FINDINGS}")
    in_groups = set()
    # The named groups come first, as only they say what kind of study a line is.
    for path in sorted(paths, key=lambda path: path.parent.name == _MERGED_GROUP):
        for sample in _read_file(path, "/".join(path.parent.relative_to(layout.folder).parts)):
            content = (sample.split, sample.findings, sample.impression)
            if path.parent.name != _MERGED_GROUP:
                in_groups.add(content)
            elif content in in_groups:
                request.dropped[f"in `{_MERGED_GROUP}` and also in its own group"] += 1
                continue
            yield sample


def _read_file(path: Path, group: str) -> Iterator[Sample]:
    if not path.name.endswith(_FINDINGS):
        raise UserError(f"{path} is not a {_FINDINGS} file. Name that file, or its folder.")
    part = path.name.removesuffix(_FINDINGS)
    split = split_name(part) if split_name(part) in SPLITS else "test"
    all_findings = read_lines(path)
    impressions, image_lists = (
        _paired_lines(path.with_name(f"{part}.{kind}.tok"), len(all_findings))
        for kind in ("impression", "image")
    )
    lines = zip(all_findings, impressions, image_lists, strict=True)
    for number, (findings, impression, listed) in enumerate(lines, 1):
        images = [image_name(name) for name in listed.split(",") if name]
        yield Sample(
            f"{group}/{part}-{number}".lstrip("/"),
            *patient_and_study(images[0] if images else ""),
            split=split,
            images=images,
            findings=findings,
            impression=impression,
            group=group,
        )


def _paired_lines(path: Path, count: int) -> list[str]:
    """All blank if there is no such file, as in a test set whose answers are hidden."""
    lines = read_lines(path) if path.exists() else [""] * count
    if len(lines) != count:
        raise UserError(
            f"{path} has {len(lines):,} lines and its findings have {count:,}, so they cannot be "
            "paired. Use both files as they were made, with their blank lines."
        )
    return lines


IMPORTER = Importer(_read)
