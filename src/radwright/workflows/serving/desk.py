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
from radwright.core.settings import Overrides, check_choices
from radwright.models.interface import Input
from radwright.preferences.corrections import Correction, CorrectionFolder, Stored
from radwright.studies.limits import MOST_CHARACTERS
from radwright.studies.study import Study
from radwright.workflows.generate_inputs import study_of_report
from radwright.workflows.inputs import check_quietly
from radwright.workflows.serving.cases import (
    CASE_NAME,
    Case,
    Upload,
    uploaded_case,
    with_findings,
    without_folder,
)
from radwright.workflows.serving.drafts import NOTICE, Draft, Drafter
from radwright.workflows.serving.previews import previews
from radwright.workflows.serving.worklist import Worklist
from radwright.workflows.task import open_checkpoint


class Drafts(BaseModel):
    notice: str = NOTICE
    reads: Input
    drafts: list[Draft]
    warnings: list[str] = Field(description="About the input, such as a CT that is too short.")
    previews: list[str] = Field(description="Data URLs of the views, or of a CT's slices.")


class Edit(Stored, frozen=True):
    """A draft as it was received, with `corrected` added."""

    section: str
    text: str
    case: str = Field("", pattern=CASE_NAME)
    seal: str = Field(pattern="^[0-9a-f]{64}$")
    corrected: str = Field(max_length=MOST_CHARACTERS, pattern=r"\S")

    @property
    def seen(self) -> Stored:
        return Stored(saved=self.saved, saved_findings=self.saved_findings)


@dataclass(frozen=True)
class Desk:
    """It remembers nothing between requests, and any number of threads may use it."""

    drafters: Mapping[Input, Drafter]
    worklist: Worklist
    corrections: CorrectionFolder
    incoming: Path
    _decoders: Semaphore = field(default_factory=lambda: Semaphore(os.cpu_count() or 1))

    @contextmanager
    def case(
        self, uploads: Sequence[Upload], study_id: str, findings: str, name: str = ""
    ) -> Iterator[Case]:
        """Pasted findings that come again, perhaps edited, are known by their `name`."""
        if uploads and study_id:
            raise UserError("A request is about files or about a study, not both. Drop one.")
        if uploads:
            with uploaded_case(uploads, self.drafters, self.incoming) as case:
                yield case
        elif study_id:
            yield Case.of_row(self.worklist.row(study_id), self.drafters)
        elif findings:
            yield Case.of_findings(findings, name)
        else:
            raise UserError(
                "No field called files, findings or study has a value. Send a form with one of "
                "them, not JSON."
            )

    def draft(self, case: Case, *, with_previews: bool) -> Drafts:
        with self._decoders:  # a decoded image can take a gigabyte
            warnings = _check(case)
            pictures = previews(case.study, case.reads) if with_previews else []
        study = self._as_last_saved(case) if case.reads == "text" else case.study
        drafts = [self._draft(case, case.reads, study)]
        findings = (drafts[0].saved or drafts[0].text) if drafts[0].section == "findings" else ""
        if "text" in self.drafters and study_of_report("", findings).findings:
            drafts.append(self._draft(case, "text", _source(case, findings)))
        return Drafts(reads=case.reads, drafts=drafts, warnings=warnings, previews=pictures)

    def summarise(
        self, findings: str, study_id: str = "", name: str = "", reads: Input = "text"
    ) -> Draft:
        """A study lends its indication. Another case is known by its `name` and what it `reads`."""
        with self.case((), study_id, findings) as case:
            named = replace(case, name=name, reads=reads) if name and not study_id else case
            return self._draft(named, "text", _source(case, findings))

    def save(self, case: Case, edits: Sequence[Edit], findings: str) -> list[Correction]:
        """An impression goes with the corrected findings, else `findings`, else those it had."""
        findings = next((e.corrected for e in edits if e.section == "findings"), findings)
        findings = findings or edits[0].saved_findings or ""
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
                origin=case.origin,
            )
            for edit, reads in zip(edits, authors, strict=True)
        ]
        return self.corrections.save(corrections, {edit.section: edit.seen for edit in edits})

    def warm_up(self) -> None:
        """A summariser is converted on its first use, which no client should wait for."""
        if "text" in self.drafters:
            self.summarise("The lungs are clear.")

    def _as_last_saved(self, case: Case) -> Study:
        """A text table's findings may have been corrected along with their impression."""
        findings = self.corrections.stored(case.name, "impression").saved_findings
        return replace(case.study, findings=findings) if findings else case.study

    def _draft(self, case: Case, reads: Input, study: Study) -> Draft:
        if reads not in self.drafters:
            raise UserError("This server reads images, not text. Send it image files.")
        draft = self.drafters[reads](self.worklist.for_model(study), case.reads)
        seal = self.corrections.seal(case.name, reads, draft.section, draft.text)
        stored = self.corrections.stored(case.name, draft.section)
        return draft.model_copy(update={"case": case.name, "seal": seal, **dict(stored)})

    def _author(self, case: Case, edit: Edit) -> Input:
        """What the model that wrote a draft had read."""
        candidates: tuple[Input, Input] = "text", case.reads
        for reads in candidates:
            seal = self.corrections.seal(case.name, reads, edit.section, edit.text)
            if hmac.compare_digest(edit.seal, seal):
                return reads
        raise UserError(
            "That draft was not written here for this case. Send it back as it was received, "
            "with the same files or study."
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
    # One thread loads and runs every model: they share the cores and torch's random generator,
    # and a second thread's OpenMP team would slow each small operation of the first.
    with ThreadPoolExecutor(1) as worker:
        drafters: dict[Input, Drafter] = {}
        for name in checkpoints:
            checkpoint = worker.submit(open_checkpoint, name, overrides).result()
            drafter = Drafter(name, checkpoint, seed, worker)
            if (other := drafters.setdefault(drafter.reads, drafter)) is not drafter:
                raise UserError(f"{other.name} and {name} both read {other.reads}. Serve one.")
        if "decoding.recall_weight" in overrides and not any(d.revises for d in drafters.values()):
            raise UserError("No clinical decoder revises these drafts. Drop the recall weight.")
        worklist = Worklist.read(table, split, drafters) if table else Worklist()
        folder = CorrectionFolder(corrections)
        with folder.incoming() as incoming:
            yield Desk(drafters, worklist, folder, incoming)


def _source(case: Case, findings: str) -> Study:
    """The case as a summariser reads it, with these findings in place of any of its own."""
    given = with_findings(findings)
    indication = given.indication or case.study.indication
    return replace(case.study, indication=indication, findings=given.findings)


def _check(case: Case) -> list[str]:
    """Refuse what `generate` would refuse, and return what a reader should know of the rest."""
    problems = Problems("The upload" if case.uploaded else "The study")
    warnings = check_quietly([case.study], case.reads, problems)
    problems.raise_if_any()
    if case.uploaded and (views := len(case.study.images)) > 1:
        warnings.append(f"These files were read as {views} views of one study.")
    return [without_folder(warning, case.study) for warning in warnings]
