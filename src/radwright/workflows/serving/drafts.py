"""One checkpoint's drafts, with what a reader needs to judge them."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import cache

from pydantic import Field

from radwright.labels import load_labeler
from radwright.labels.revision import stated_findings
from radwright.models.checkpoint import Checkpoint
from radwright.models.interface import Input
from radwright.preferences.corrections import Stored
from radwright.studies.study import Study
from radwright.workflows.generated import reports_by_id
from radwright.workflows.inputs import label_set_for
from radwright.workflows.serving.batches import Batcher

NOTICE = "Research output, not for diagnosis"


class Draft(Stored, frozen=True):
    notice: str = NOTICE
    section: str = Field(description="findings, impression or both.")
    text: str
    findings: list[str] = Field(description="Those that the built-in labeler reads in the text.")
    probabilities: dict[str, float] | None = Field(
        description="By finding, if the checkpoint has a clinical decoder."
    )
    flags: list[str] = Field(description="What a summary says that its findings do not support.")
    case: str = Field("", description="The case's name. Each paste of findings gets a new one.")
    seal: str = Field("", description="Send it back with a correction of this draft.")


class Drafter:
    """Any thread may call it. Its model runs only on `worker`."""

    def __init__(self, name: str, checkpoint: Checkpoint, seed: int, worker: Executor) -> None:
        self.name = name
        self.section = checkpoint.section
        self.reads = checkpoint.model.reads
        self.revises = bool(checkpoint.clinical and checkpoint.decoding.clinical)
        self._checkpoint = checkpoint
        self._seed = seed
        self._labeler = cache(lambda about: load_labeler(labels=label_set_for(about)))
        decoding, clinical = checkpoint.decoding, checkpoint.clinical
        # A sample depends on the rest of its batch, and a draft must depend on its study alone.
        samples = decoding.temperature or (clinical and clinical.record.samples)
        self._batcher = Batcher(self._draft_all, 1 if samples else decoding.batch_size, worker)

    def __call__(self, study: Study, about: Input) -> Draft:
        """A summary that is `about` a CT is read for a CT's findings."""
        return self._batcher((study, about))

    def _draft_all(self, requests: Sequence[tuple[Study, Input]]) -> list[Draft]:
        # Uploads have no ids, and a study with no row leaves nothing in the cache.
        loose = [replace(study, id=str(n), row=0) for n, (study, _) in enumerate(requests)]
        written = reports_by_id(self._checkpoint, loose, self._seed)
        texts, kinds = list(written.values()), [about for _, about in requests]
        stated = {about: stated_findings(texts, self._labeler(about)) for about in set(kinds)}
        return [
            Draft(
                section=self.section,
                text=text,
                findings=sorted(stated[kinds[n]][n]),
                probabilities=written.probabilities[key] if written.probabilities else None,
                flags=written.flags[key] if written.flags else [],
            )
            for n, (key, text) in enumerate(written.items())
        ]
