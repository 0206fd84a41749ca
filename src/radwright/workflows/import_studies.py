"""`radwright import`"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from radwright.core.errors import UserError, shown
from radwright.core.files import StrPath, atomic, claim_folder
from radwright.core.progress import note
from radwright.imaging.formats import DESCRIPTION_SUFFIX
from radwright.imaging.volume import Description
from radwright.studies.importers import IMPORTERS
from radwright.studies.importers.interface import Request, Sample
from radwright.studies.importers.layout import Layout
from radwright.studies.limits import check_length
from radwright.studies.splits import SPLITS, link_patients, seeded_split
from radwright.studies.study import TEXT_FIELDS
from radwright.studies.table_files import LIST_SEPARATOR, Record, claim_table, write_table

_README = "radwright.txt"
_COLUMNS = ("id", "patient_id", "study_id", "split", "group", "images", *TEXT_FIELDS, "true_labels")


@dataclass(frozen=True)
class Imported:
    table: Path
    rows: dict[str, int]
    """How many each split has."""
    dropped: dict[str, int]
    """How many rows were left out, by reason."""
    without: dict[str, int]
    """How many of the rows that were kept have no `findings`, and no `impression`."""
    patients_in_two_splits: int
    fingerprint: str
    """The same for any two tables with the same ids in the same splits."""

    def __str__(self) -> str:
        sizes = ", ".join(f"{count:,} {split}" for split, count in self.rows.items())
        lines = [
            f"{self.table}: {sum(self.rows.values()):,} rows ({sizes})",
            *(f"  {count:,} with no {name}" for name, count in self.without.items() if count),
            f"Dropped: {sum(self.dropped.values()):,}",
            *(f"  {count:,} {reason}" for reason, count in self.dropped.items()),
            f"Patients in two splits: {self.patients_in_two_splits:,}",
            f"Split fingerprint: {self.fingerprint}",
        ]
        return "\n".join(lines)


def import_studies(
    format: str,
    source: StrPath,
    output: StrPath,
    *,
    images: StrPath | None = None,
    reports: StrPath | None = None,
    reports_only: bool = False,
    per_image: bool = False,
    true_labels: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Imported:
    """Write the study table of a public data set, from its files as they were downloaded.

    `source` is their folder, or the main file. `images` and `reports` say where those are, if not
    there. A download with no images gives a table without them, as `reports_only` does for any.
    `true_labels` names labels of the data set's own, for scoring to take as the truth.
    """
    layout = Layout(Path(source), Path(images) if images else None, reports_only)
    request = Request(layout, Path(reports) if reports else None, per_image, true_labels, seed)
    _check_request(format, request)
    table = Path(output)
    claim_table(table, filter(None, [source, reports]), overwrite=overwrite)
    samples = _with_text(IMPORTERS[format].read(request), request)
    claim_table(table, layout.found, overwrite=overwrite)  # only now are all the inputs known
    samples = _with_images(samples, request, table.parent)
    if not samples:
        reasons = "".join(f" Dropped {n:,}: {reason}." for reason, n in request.dropped.items())
        raise UserError(f"{source} gives no rows as {format}.{reasons} Check the format and path.")
    patients = link_patients(
        *zip(*((s.id, s.patient_id, s.study_id) for s in samples), strict=True)
    )
    if not any(sample.split for sample in samples):
        note("The download has no split, so a hash of the patient gives one of about 80 / 10 / 10.")
        samples = [
            replace(s, split=seeded_split(p)) for s, p in zip(samples, patients, strict=True)
        ]
    _write(samples, table, overwrite)

    sizes = Counter(sample.split for sample in samples)
    members = "\n".join(sorted(f"{sample.split} {sample.id}" for sample in samples))
    return Imported(
        table,
        {split: sizes[split] for split in dict.fromkeys([*SPLITS, *sizes])},
        dict(request.dropped.most_common()),
        {name: sum(not getattr(s, name) for s in samples) for name in ("findings", "impression")},
        _count_overlap(samples, patients),
        sha256(members.encode()).hexdigest()[:12],
    )


def _check_request(format: str, request: Request) -> None:
    importer, layout = IMPORTERS[format], request.layout
    for option in ("reports", "per_image", "seed"):
        if getattr(request, option) and option not in importer.options:
            raise UserError(f"--{option.replace('_', '-')} does not apply to {format}. Drop it.")
    if request.true_labels and request.true_labels not in importer.true_labels:
        choices = ", ".join(importer.true_labels)
        remedy = f"Choose from: {choices}." if choices else "Drop --true-labels."
        raise UserError(f"{format} has no labels named {request.true_labels!r}. {remedy}")
    if layout.images and layout.reports_only:
        raise UserError("--reports-only leaves out the images that --images names. Drop one.")
    for path in filter(None, [layout.source, request.reports]):
        if not path.exists():
            raise UserError(f"{path} does not exist. Check the path.")
    if layout.images and not layout.images.is_dir():
        raise UserError(f"{layout.images} is not a folder. Unpack the images, and name theirs.")


def _with_text(samples: Iterable[Sample], request: Request) -> list[Sample]:
    """The samples that have a report, with its hard-wrapped lines joined."""
    kept: dict[str, Sample] = {}
    unwrapped: dict[str, str] = {}  # a study's images share one copy of its report
    for sample in samples:
        texts = [getattr(sample, name) for name in TEXT_FIELDS]
        for text in texts:
            if text not in unwrapped:
                check_length(text, f"{request.layout.source}, id {shown(sample.id)}")
                unwrapped[text] = " ".join(text.split())
        indication, findings, impression = (unwrapped[text] for text in texts)
        if not (findings or impression):
            request.dropped["neither findings nor impression"] += 1
        elif not sample.id or sample.id in kept:
            request.dropped["an empty or repeated id"] += 1
        else:
            kept[sample.id] = replace(
                sample, indication=indication, findings=findings, impression=impression
            )
    return list(kept.values())


def _with_images(samples: Sequence[Sample], request: Request, table_folder: Path) -> list[Sample]:
    """The samples that have an image on disk, or all of them without images if none has."""
    layout = request.layout
    names = [name for sample in samples for name in sample.images]
    root, found = layout.find_images(names)
    if not found:
        absence = f"{root} holds none of the images{f', such as {names[0]}' if names else ''}"
        if layout.images:
            raise UserError(f"{absence}. Name the folder that does, or drop --images.")
        if names and not layout.reports_only:
            note(f"{absence}, so the table has the reports alone. --images names their folder.")
        return [replace(sample, images=()) for sample in samples]

    note(f"Images: {root}")
    if missing := len(set(names) - found):
        note(f"{missing:,} images are not there. --reports-only keeps the rows that have none.")
    prefix = _relative(root, table_folder)
    kept = []
    for sample in samples:
        if paths := [f"{prefix}{name}" for name in sample.images if name in found]:
            kept.append(replace(sample, images=paths))
        else:
            request.dropped["no image on disk" if sample.images else "no image listed"] += 1
    return kept


def _relative(root: Path, table_folder: Path) -> str:
    """What to put before an image's name. Links are resolved, as `..` would follow them."""
    path, start = root.resolve(), table_folder.resolve()
    if path.drive == start.drive:
        path = Path(os.path.relpath(path, start))
    if LIST_SEPARATOR in str(path):
        raise UserError(
            f"{root} has a {LIST_SEPARATOR} in its path, which joins images. Rename it."
        )
    return f"{path.as_posix()}/".removeprefix("./")


def _write(samples: Sequence[Sample], table: Path, overwrite: bool) -> None:
    """The table, and beside it a description of each volume whose header is wrong."""
    if not any(sample.true_header for sample in samples):
        write_table(table, _records(samples))
        return
    folder = table.with_name(f"{table.name}.volumes")
    with atomic(claim_folder(folder, overwrite=overwrite, marker=_README)) as draft:
        draft.mkdir()
        (draft / _README).write_text(f"Written by radwright import, for {table.name}.\n", "utf-8")
        described = [_described(sample, draft) for sample in samples]
        write_table(table, _records(described))
    note(f"{folder} holds the true headers of the volumes. Keep it beside the table.")


def _described(sample: Sample, folder: Path) -> Sample:
    if not sample.true_header:
        return sample
    name = f"{sample.id}{DESCRIPTION_SUFFIX}"
    Description(volume=Path("..", *sample.images), **sample.true_header).write(folder / name)
    return replace(sample, images=[f"{folder.name}/{name}"])


def _records(samples: Sequence[Sample]) -> list[Record]:
    """Without the columns that no row fills, so that a command which needs one says so."""
    filled = [name for name in _COLUMNS if any(getattr(sample, name) for sample in samples)]
    return [{name: _cell(getattr(sample, name)) for name in filled} for sample in samples]


def _cell(value: str | Sequence[str]) -> str:
    return value if isinstance(value, str) else LIST_SEPARATOR.join(value)


def _count_overlap(samples: Sequence[Sample], patients: Sequence[str]) -> int:
    splits = defaultdict(set)
    for sample, patient in zip(samples, patients, strict=True):
        splits[patient].add(sample.split)
    if not any(sample.patient_id for sample in samples):
        note("These files name no patients, so one may be in two splits unseen.")
    if count := sum(len(theirs) > 1 for theirs in splits.values()):
        note(f"{count:,} patients are in two splits. Training lists them, and refuses the table.")
    return count
