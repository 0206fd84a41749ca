"""A study table that has passed every check that training needs."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from radwright.core.errors import Problems, UserError
from radwright.core.files import StrPath
from radwright.core.progress import note
from radwright.core.settings import Overrides
from radwright.imaging.identity import person_marks
from radwright.labels import load_labeler
from radwright.metrics.truth import check_true_labels
from radwright.studies.splits import SPLITS
from radwright.studies.study import Study, section_columns
from radwright.studies.table import StudyTable, check_splits, check_table, parse_studies
from radwright.workflows.inputs import check_inputs, input_column, input_of, label_set_for
from radwright.workflows.targets import KEEP_REMEDY, drops_hindsight, studies_without_hindsight

if TYPE_CHECKING:
    from radwright.models.interface import Input

_MOST_VAL_STUDIES = 2500  # each is decoded at every check


@dataclass(frozen=True)
class Corpus:
    """Its lists hold the studies that have the section, and for a summariser the findings too."""

    table: StudyTable
    section: str
    reads: "Input"
    train: list[Study]
    val: list[Study]
    scored: list[Study]

    @property
    def labels(self) -> str | None:
        return label_set_for(self.reads)

    def as_targets(self, preset: str, overrides: Overrides) -> Self:
        """With the reports as a model should write them."""
        if not drops_hindsight(self.reads, preset, overrides):
            return self
        train = studies_without_hindsight(self.train, self.section, "training")
        if not train:
            raise UserError(f"The reports speak only of earlier studies and calls. {KEEP_REMEDY}")
        return replace(
            self, train=train, val=studies_without_hindsight(self.val, self.section, "val")
        )


def read_corpus(
    path: StrPath, section: str, reads: "Input | None" = "xray", *, scored_split: str | None = None
) -> Corpus:
    return checked_corpus(parse_studies(path), section, reads, scored_split=scored_split)


def checked_corpus(
    table: StudyTable, section: str, reads: "Input | None", *, scored_split: str | None = None
) -> Corpus:
    """Report all that is wrong with a table at once.

    Images are checked where they will be read: in `train`, `val` and `scored_split`. Where no model
    `reads` the studies, none is, and the table says what they are.
    """
    problems = Problems(table.path)
    needs = [*section_columns(section), *([input_column(reads)] if reads else [])]
    check_table(table, needs, problems)
    check_splits(table.studies, problems)
    offered = reads or _input_for(table, section)
    texts = ["findings", section] if offered == "text" else [section]
    has_texts = all(name in table.cells.columns for text in texts for name in section_columns(text))
    # Without the column every row may yet be needed, so every row is checked.
    written = [study for study in table.studies if all(map(study.text, texts)) or not has_texts]
    train, val, scored = (
        [s for s in written if s.split == n] for n in ("train", "val", scored_split)
    )

    for split in filter(None, ["train", scored_split]):
        if not any(study.split == split for study in written):
            remedy = (
                f"Use a split column to give it some rows that have {' and '.join(texts)} text."
            )
            problems.add("Empty split", remedy, split)
    if reads and scored_split:
        check_true_labels(table.studies, problems, load_labeler(labels=label_set_for(reads)))
    if reads and "images" in table.cells.columns:
        splits = ("train", "val", scored_split)
        check_inputs([study for study in written if study.split in splits], reads, problems)
    problems.raise_if_any()

    for caveat in _caveats(table, written, " or no ".join(texts)):
        note(f"{table.path}: {caveat}")
    val = val[:: math.ceil(len(val) / _MOST_VAL_STUDIES) or 1]
    return Corpus(table, section, offered, train, val, scored)


def _input_for(table: StudyTable, section: str) -> "Input":
    """Reports with no images are summarised where they can be, and otherwise taken for X-rays'."""
    offered = input_of(table.studies)
    summarised = section == "impression" and any(study.findings for study in table.studies)
    return "xray" if offered == "text" and not summarised else offered


def _caveats(table: StudyTable, written: Sequence[Study], section: str) -> Iterator[str]:
    if skipped := len(table.studies) - len(written):
        yield f"skipping {skipped:,} rows with no {section} text."
    if not table.knows_patients:
        yield "no patient_id column, so each row counts as another patient."
    if "split" not in table.cells.columns:
        sizes = Counter(study.split for study in written)
        yield f"no split column, so {', '.join(f'{sizes[s]:,} rows are {s}' for s in SPLITS)}."
    trained = {name for study in written if study.split == "train" for name in study.image_names}
    if seen := sum(s.split != "train" and not trained.isdisjoint(s.image_names) for s in written):
        yield f"{seen:,} val or test rows reuse a training image, which will flatter their scores."


def checked_stages(tables: Sequence[StudyTable], section: str, reads: "Input") -> list[Corpus]:
    """Tables to train on in turn, none of which trains on what another holds out."""
    corpora = [checked_corpus(table, section, reads) for table in tables]
    stages = []
    for corpus in corpora:
        others = (s for other in corpora if other is not corpus for s in other.table.studies)
        held_out = {mark for s in others if s.split != "train" for mark in person_marks(s)}
        train = [s for s in corpus.train if not held_out or held_out.isdisjoint(person_marks(s))]
        if shared := len(corpus.train) - len(train):
            message = (
                f"{shared:,} training rows of {corpus.table.path} share a patient or an image with "
                "another table's val or test rows."
            )
            if not train:
                raise UserError(f"All {message} Give both tables the same splits.")
            note(f"{message} They are left out.")
        stages.append(replace(corpus, train=train))
    return stages
