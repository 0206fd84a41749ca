"""What clinical scores take to be true: `true_labels`, or else the reading of the reference."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from itertools import compress

import numpy as np

from radwright.core.errors import Problems, shown
from radwright.labels import NO_FINDING, Labeler, load_label_set, load_labeler
from radwright.metrics.reports import (
    WORDS_AND_MARKS,
    Preparation,
    References,
    Reports,
    as_references,
    read_reports,
)
from radwright.studies.study import Study
from radwright.studies.table_files import LIST_SEPARATOR, column_name


class Truth:
    """The truth for any rows of one table, whose `true_labels` have been checked.

    `labels` is the label set that the labeler was loaded with, if not its usual one.
    """

    def __init__(
        self,
        all_studies: Sequence[Study],
        section: str,
        labeler: Labeler,
        uncertain: str = "positive",
        labels: str | None = None,
    ) -> None:
        self.labeler = labeler
        self.uncertain = uncertain
        self.section = section
        self._column_of_name = _finding_columns(all_studies, labeler.findings)
        self._beside_no_finding = load_label_set(labels or "chexpert").no_finding_ignores or []
        # A list that never names a finding says nothing about it, so that finding is not judged.
        self._listed = np.zeros(len(labeler.findings), bool)
        for names in {study.true_labels for study in all_studies if study.true_labels}:
            self._listed[self._true_columns(names)] = True

    def read(self, texts: Sequence[str], preparation: Preparation = WORDS_AND_MARKS) -> Reports:
        return read_reports(texts, self.labeler, preparation, self.uncertain)

    def references(
        self, studies: Sequence[Study], preparation: Preparation = WORDS_AND_MARKS
    ) -> References:
        texts = [study.text(self.section) for study in studies]
        sources = [study.findings for study in studies]
        references = as_references(self.read(texts, preparation), sources)
        for row, study in enumerate(studies):
            if study.true_labels:
                references.findings[row] = False
                references.findings[row, self._true_columns(study.true_labels)] = True
                references.judged[row] = self._listed
        return references

    def source(self, studies: Sequence[Study]) -> str:
        """Where the truth of these rows comes from, for a signature."""
        judged = set(compress(self.labeler.findings, self._listed))
        which = sha256(repr(sorted(judged)).encode()).hexdigest()[:8]
        listed = f"true_labels({len(judged - {NO_FINDING})} findings,{which})"
        sources = {listed if study.true_labels else "reference" for study in studies}
        return "+".join(sorted(sources))

    def _true_columns(self, names: Iterable[str]) -> list[int]:
        """A list of nothing but devices is No Finding too, as the labeler would have it."""
        findings = self.labeler.findings
        columns = [self._column_of_name[name] for name in names if name in self._column_of_name]
        if NO_FINDING in findings and all(findings[n] in self._beside_no_finding for n in columns):
            columns.append(findings.index(NO_FINDING))
        return columns


def check_true_labels(
    studies: Sequence[Study], problems: Problems, labeler: Labeler | None = None
) -> None:
    """Find the names that the labeler, by default the built-in one, has no finding for."""
    labeler = labeler or load_labeler()
    known = _finding_columns(studies, labeler.findings)
    remedy = f"Choose from these, joined with {LIST_SEPARATOR}: {', '.join(labeler.findings)}."
    for study in studies:
        for name in study.true_labels:
            # No Finding marks a normal study even in a label set that has no such column.
            if name not in known and _plain(name) != _plain(NO_FINDING):
                place = f"{study.place}: {shown(name)}"
                problems.add("Unknown finding in true_labels", remedy, place)


def fitting_label_set(studies: Sequence[Study]) -> str:
    """`ct-rate` or `chexpert`: whichever knows more of the `true_labels`, or else by the images."""
    ct, xray = (
        len(_finding_columns(studies, tuple(load_label_set(name).columns)))
        for name in ("ct-rate", "chexpert")
    )
    image = next((study.images[0] for study in studies if study.image_names), None)
    if ct != xray or image is None:
        return "ct-rate" if ct > xray else "chexpert"
    from radwright.imaging.volume import is_volume  # slow to import, for SciPy

    return "ct-rate" if is_volume(image) else "chexpert"


def _finding_columns(studies: Iterable[Study], findings: Sequence[str]) -> dict[str, int]:
    """The column of each name in `true_labels` that is among `findings`, as the table spells it."""
    columns = {_plain(finding): column for column, finding in enumerate(findings)}
    names = {name for study in studies for name in study.true_labels}
    return {name: columns[_plain(name)] for name in names if _plain(name) in columns}


def _plain(name: str) -> str:
    return column_name(name).replace("_", "")
