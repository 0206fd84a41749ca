"""One checkpoint's drafts, with what a reader needs to judge them."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace

from pydantic import BaseModel, Field

from radwright.labels import load_labeler
from radwright.labels.revision import stated_findings
from radwright.models.checkpoint import Checkpoint
from radwright.studies.study import Study
from radwright.workflows.generated import reports_by_id
from radwright.workflows.inputs import label_set_for
from radwright.workflows.serving.batches import Batcher

NOTICE = "Research output, not for diagnosis"


class Draft(BaseModel):
    notice: str = NOTICE
    section: str = Field(description="findings, impression or both.")
    text: str
    findings: list[str] = Field(description="Those that the built-in labeler reads in the text.")
    probabilities: dict[str, float] | None = Field(
        description="By finding, if the checkpoint has a clinical decoder."
    )
    flags: list[str] = Field(description="What a summary says that its findings do not support.")
    seal: str = Field("", description="Send it back with a correction of this draft.")
    saved: str | None = Field(None, description="The latest correction of this case and section.")


class Drafter:
    """Any thread may call it. Its model runs only on `worker`."""

    def __init__(self, name: str, checkpoint: Checkpoint, seed: int, worker: Executor) -> None:
        self.name = name
        self.section = checkpoint.section
        self.reads = checkpoint.model.reads
        self.revises = bool(checkpoint.clinical and checkpoint.decoding.clinical)
        self._checkpoint = checkpoint
        self._seed = seed
        self._labeler = load_labeler(labels=label_set_for(self.reads))
        decoding, clinical = checkpoint.decoding, checkpoint.clinical
        # A sample depends on the rest of its batch, and a draft must depend on its study alone.
        samples = decoding.temperature or (clinical and clinical.record.samples)
        self._batcher = Batcher(self._draft_all, 1 if samples else decoding.batch_size, worker)

    def __call__(self, study: Study) -> Draft:
        return self._batcher(study)

    def _draft_all(self, studies: Sequence[Study]) -> list[Draft]:
        # Uploads have no ids, and a study with no row leaves nothing in the cache.
        loose = [replace(study, id=str(n), row=0) for n, study in enumerate(studies)]
        written = reports_by_id(self._checkpoint, loose, self._seed)
        ids = [study.id for study in loose]
        stated = stated_findings([written[key] for key in ids], self._labeler)
        return [
            Draft(
                section=self.section,
                text=written[key],
                findings=sorted(findings),
                probabilities=written.probabilities[key] if written.probabilities else None,
                flags=written.flags[key] if written.flags else [],
            )
            for key, findings in zip(ids, stated, strict=True)
        ]
