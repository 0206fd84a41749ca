"""The table whose studies a server offers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from radwright.core.errors import UserError
from radwright.core.files import StrPath
from radwright.models.interface import Input
from radwright.studies.study import Study
from radwright.studies.table import read_studies
from radwright.workflows.generate_inputs import shows_splits
from radwright.workflows.inputs import input_column
from radwright.workflows.serving.drafts import Drafter


@dataclass(frozen=True)
class Worklist:
    studies: Mapping[str, Study] = field(default_factory=dict)
    """By id. Each has its split, even one that was dealt, as that keeps it out of training."""
    shows_splits: bool = True
    trainable: Collection[Input] = ()
    """The models that it has training rows for. `align` refuses it for any other."""

    @classmethod
    def read(cls, path: StrPath, split: str | None, drafters: Mapping[Input, Drafter]) -> Self:
        # With a summariser and another model, a table may have the column of either.
        columns = {input_column(reads) for reads in drafters}
        table = read_studies(path, columns if len(columns) == 1 else ())
        training = [row for row in table.studies if row.split == "train"]
        return cls(
            {row.id: replace(row, folder=row.folder.resolve()) for row in table.in_split(split)},
            shows_splits(table, split),
            [reads for reads, d in drafters.items() if any(_teaches(row, d) for row in training)],
        )

    def row(self, study_id: str) -> Study:
        if study_id not in self.studies:
            raise UserError("No study has that id. Check it, and that the server has a --table.")
        return self.studies[study_id]

    def for_model(self, study: Study) -> Study:
        """As `generate` would give it."""
        return study if self.shows_splits else replace(study, split="")


def _teaches(row: Study, drafter: Drafter) -> bool:
    source = row.findings if drafter.reads == "text" else row.image_names
    return bool(source and row.text(drafter.section))
