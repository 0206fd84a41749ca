"""What the server does, apart from HTTP: draft a case, and save its corrections."""

import hmac
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Semaphore

from pydantic import BaseModel, Field

from radwright.core.errors import Problems, UserError
from radwright.core.files import StrPath
from radwright.core.progress import console
from radwright.core.settings import Overrides, check_choices
from radwright.models.interface import Input
from radwright.preferences.corrections import Correction, CorrectionFolder
from radwright.studies.limits import MOST_CHARACTERS
from radwright.studies.study import Study
from radwright.workflows.generate_inputs import rows_of, study_of_report
from radwright.workflows.inputs import check_inputs
from radwright.workflows.serving.cases import (
    Case,
    Upload,
    uploaded_case,
    with_findings,
    without_folder,
)
from radwright.workflows.serving.drafts import NOTICE, Draft, Drafter
from radwright.workflows.serving.previews import previews
from radwright.workflows.task import open_checkpoint


class Drafts(BaseModel):
    notice: str = NOTICE
    reads: Input
    drafts: list[Draft]
    warnings: list[str] = Field(description="About the input, such as a CT that is too short.")
    previews: list[str] = Field(description="Data URLs of the views, or of a CT's slices.")


class Edit(BaseModel):
    """A draft as it was received, with `corrected` added."""

    section: str
    text: str
    seal: str = Field(pattern="^[0-9a-f]{64}$")
    corrected: str = Field(max_length=MOST_CHARACTERS, pattern=r"\S")


@dataclass(frozen=True)
class Desk:
    """It remembers nothing between requests, and any number of threads may use it."""

    drafters: Mapping[Input, Drafter]
    studies: Mapping[str, Study]
    """The table's, by id."""
    corrections: CorrectionFolder
    incoming: Path
    _decoders: Semaphore = field(default_factory=lambda: Semaphore(os.cpu_count() or 1))

    @contextmanager
    def case(self, uploads: Sequence[Upload], study_id: str, findings: str) -> Iterator[Case]:
        if uploads and study_id:
            raise UserError("A request is about files or about a study, not both. Drop one.")
        if uploads:
            with uploaded_case(uploads, self.drafters, self.incoming) as case:
                yield case
        elif study_id:
            yield Case.of_row(self._row(study_id), self.drafters)
        elif findings:
            yield Case.of_findings(findings)
        else:
            raise UserError("The request is empty. Send a form with files, findings or study.")

    def draft(self, case: Case, *, with_previews: bool) -> Drafts:
        with self._decoders:  # a decoded image can take a gigabyte
            warnings = _check(case)
            pictures = previews(case.study, case.reads) if with_previews else []
        drafts = [self._draft(case, case.reads, case.study)]
        has_findings = (
            drafts[0].section == "findings" and study_of_report("", drafts[0].text).findings
        )
        if has_findings and "text" in self.drafters:
            drafts.append(self._draft(case, "text", _source(case, drafts[0].text)))
        return Drafts(reads=case.reads, drafts=drafts, warnings=warnings, previews=pictures)

    def summarise(self, findings: str, study_id: str) -> Draft:
        """A study lends its indication."""
        with self.case((), study_id, findings) as case:
            return self._draft(case, "text", _source(case, findings))

    def save(self, case: Case, edits: Sequence[Edit], findings: str) -> list[Correction]:
        """An impression goes with the corrected findings, else `findings`, else the case's own."""
        findings = next((e.corrected for e in edits if e.section == "findings"), findings)
        authors = [self._author(case, edit) for edit in edits]
        if case.reads != "text" and "text" in authors and not findings:
            raise UserError("An impression needs the findings that it sums up. Send them too.")
        source = _source(case, findings) if findings and "text" in authors else case.study
        folder = self.corrections.keep_images(case.name, case.study) if case.uploaded else None
        # A row's own report stays in its table.
        bare = replace(source, folder=folder or source.folder, impression="", true_labels=())
        corrections = [
            Correction(
                case=case.name,
                section=edit.section,
                reads=reads,
                draft=edit.text,
                corrected=edit.corrected.strip(),
                study=bare if reads == "text" else replace(bare, findings=""),
            )
            for edit, reads in zip(edits, authors, strict=True)
        ]
        self.corrections.save(corrections)
        return corrections

    def warm_up(self) -> None:
        """A summariser is converted on its first use, which no client should wait for."""
        if "text" in self.drafters:
            self.summarise("The lungs are clear.", "")

    def _row(self, study_id: str) -> Study:
        if study_id not in self.studies:
            raise UserError("No study has that id. Check it, and that the server has a --table.")
        return self.studies[study_id]

    def _draft(self, case: Case, reads: Input, study: Study) -> Draft:
        if reads not in self.drafters:
            raise UserError("This server reads images, not text. Send it image files.")
        draft = self.drafters[reads](study)
        draft.seal = self._seal(case, reads, draft.section, draft.text)
        if earlier := self.corrections.saved(case.name, draft.section):
            draft.saved = earlier.corrected
        return draft

    def _seal(self, case: Case, reads: Input, section: str, text: str) -> str:
        # The findings behind an impression may be corrected after it is drafted.
        return self.corrections.seal("" if reads == "text" else case.name, section, text)

    def _author(self, case: Case, edit: Edit) -> Input:
        """What the model that wrote a draft had read."""
        candidates: tuple[Input, Input] = "text", case.reads
        for reads in candidates:
            if hmac.compare_digest(edit.seal, self._seal(case, reads, edit.section, edit.text)):
                return reads
        raise UserError(
            "That draft was not written here for this case. Send its section, text and seal "
            "unchanged, with the same files or study."
        )


@contextmanager
def open_desk(
    checkpoints: Sequence[str],
    table: StrPath | None,
    split: str | None,
    corrections: StrPath,
    seed: int,
    overrides: Overrides,
) -> Iterator[Desk]:
    check_choices("default", overrides, "model", "decoding", "device")
    if split and not table:
        raise UserError("A split is part of a table. Add --table, or drop --split.")
    # One thread runs every model: they share the cores, and torch's random generator.
    with ThreadPoolExecutor(1) as worker:
        drafters: dict[Input, Drafter] = {}
        for name in checkpoints:
            drafter = Drafter(name, open_checkpoint(name, overrides), seed, worker)
            if (other := drafters.setdefault(drafter.reads, drafter)) is not drafter:
                raise UserError(f"{other.name} and {name} both read {other.reads}. Serve one.")
        if "decoding.recall_weight" in overrides and not any(d.revises for d in drafters.values()):
            raise UserError("No clinical decoder revises these drafts. Drop the recall weight.")
        # With a summariser and another model, a table may have the column of either.
        reads = None if "text" in drafters and len(drafters) > 1 else next(iter(drafters))
        rows = rows_of(table, reads, split) if table else []
        studies = {row.id: replace(row, folder=row.folder.resolve()) for row in rows}
        folder = CorrectionFolder(corrections)
        with folder.incoming() as incoming:
            yield Desk(drafters, studies, folder, incoming)


def _source(case: Case, findings: str) -> Study:
    """The case as a summariser reads it, with these findings in place of any of its own."""
    given = with_findings(findings)
    indication = given.indication or case.study.indication
    return replace(case.study, indication=indication, findings=given.findings)


def _check(case: Case) -> list[str]:
    """Refuse what `generate` would refuse, and return the warnings that it gives about a file."""
    problems = Problems("The upload" if case.uploaded else "The study")
    with console.capture() as notes:
        check_inputs([case.study], case.reads, problems)
    problems.raise_if_any()
    lines = without_folder(notes.get(), case.study).splitlines()
    return [line for line in lines if any(Path(n).name in line for n in case.study.image_names)]
