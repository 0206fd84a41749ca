"""The JSON API. Its functions run on threads, so that uploads are decoded side by side."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, UploadFile
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from radwright.core.errors import UserError
from radwright.core.version import __version__
from radwright.models.interface import Input
from radwright.preferences.corrections import Stored
from radwright.studies.limits import MOST_CHARACTERS
from radwright.web.guard import API, Limits
from radwright.workflows.serving.cases import CASE_NAME
from radwright.workflows.serving.desk import Desk, Drafts, Edit
from radwright.workflows.serving.drafts import NOTICE, Draft

_MOST_SLICES = 2000
_MOST_TEXT_BYTES = 20 * MOST_CHARACTERS
_EDITS: TypeAdapter[list[Edit]] = TypeAdapter(
    Annotated[list[Edit], Field(min_length=1, max_length=2)]
)


class Refusal(BaseModel):
    detail: str = Field(description="The cause and the remedy.")


class Conflicting(Refusal):
    stored: dict[str, Stored] = Field(description="By section: what the other save left.")


class Model(BaseModel):
    reads: str = Field(description="xray, ct or text.")
    section: str


class Service(BaseModel):
    notice: str = NOTICE
    version: str = __version__
    models: list[Model]
    study_count: int = Field(description="Of the table.")
    upload_mb: int


class Row(BaseModel):
    id: str
    split: str
    findings: str
    impression: str


class CaseForm(BaseModel):
    files: list[UploadFile] = Field(
        [], description="An X-ray's views, a NIfTI volume, or the slices of a DICOM series."
    )
    study: str = Field("", description="The id of a study in the table.")
    findings: str = Field("", max_length=MOST_CHARACTERS, description="Or a whole report.")


class DraftForm(CaseForm):
    previews: bool = Field(False, description="Also return pictures of the images.")


class CorrectionForm(CaseForm):
    drafts: str = Field(description="A JSON list of drafts, each with a key added: corrected.")


class Findings(BaseModel):
    findings: str = Field(min_length=1, max_length=MOST_CHARACTERS)
    study: str = Field("", description="The id of a study in the table, for its indication.")
    case: str = Field("", pattern=CASE_NAME, description="Or the case of an earlier draft.")
    reads: Input = Field("text", description="That case's, which picks the label set.")


class Saved(BaseModel):
    sections: list[str]
    changed: list[str] = Field(description="Those that differ from their drafts, and make pairs.")
    stored: dict[str, Stored] = Field(description="By section. Put it in a draft to save it again.")


def api_of(desk: Desk, limits: Limits) -> APIRouter:
    refusals: dict[int | str, dict[str, Any]] = {
        "4XX": {"model": Refusal, "description": "The request cannot be used."},
        503: {"model": Refusal, "description": "The queue is full."},
    }
    api = APIRouter(
        prefix=API.rstrip("/"),
        responses=refusals,
        form_limits={"max_files": _MOST_SLICES, "max_fields": 8, "max_part_size": _MOST_TEXT_BYTES},
    )
    rows = list(desk.worklist.studies.values())

    @api.get("/service")
    def service() -> Service:
        """What this server reads and writes."""
        models = [Model(reads=d.reads, section=d.section) for d in desk.drafters.values()]
        return Service(models=models, study_count=len(rows), upload_mb=limits.upload_mb)

    @api.get("/studies/{number}")
    def study(number: int) -> Row:
        """A study of the table, with its own report. They count from 1."""
        if not 1 <= number <= len(rows):
            raise HTTPException(404, f"The table has {len(rows):,} studies, which count from 1.")
        return Row.model_validate(rows[number - 1], from_attributes=True)

    @api.post("/drafts")
    def draft(form: Annotated[DraftForm, Form(media_type="multipart/form-data")]) -> Drafts:
        """Draft each section that the checkpoints write. Send one of files, study and findings."""
        if form.findings and (form.files or form.study):
            raise UserError("Findings make a case of their own. Drop them, or the files or study.")
        with desk.case(form.files, form.study, form.findings) as case:
            return desk.draft(case, with_previews=form.previews)

    @api.post("/impressions")
    def summarise(given: Findings) -> Draft:
        """Draft an impression, as from findings that have been corrected."""
        return desk.summarise(given.findings, given.study, given.case, given.reads)

    conflict = {"model": Conflicting, "description": "Another save came first."}

    @api.post("/corrections", responses={409: conflict})
    def save(form: Annotated[CorrectionForm, Form(media_type="multipart/form-data")]) -> Saved:
        """Save corrections, with the files, study or findings that were drafted.

        They are on the disk before the answer is sent.
        """
        try:
            edits = _EDITS.validate_json(form.drafts)
        except ValidationError as error:
            faults = [fault | {"loc": ("drafts", *fault["loc"])} for fault in error.errors()]
            raise RequestValidationError(faults) from None
        with desk.case(form.files, form.study, form.findings, edits[0].case) as case:
            saved = desk.save(case, edits, form.findings)
        stored = {correction.section: correction.stored for correction in saved}
        changed = [correction.section for correction in saved if correction.changes_draft]
        return Saved(sections=list(stored), changed=changed, stored=stored)

    return api
