"""The cases behind a scorecard, marked by the same truth and labeler as its scores."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from radwright.labels.builtin.history import without_history
from radwright.labels.builtin.labeler import RuleLabeler, sides_differ
from radwright.labels.faithfulness import check_summary
from radwright.labels.revision import Sentence, abnormal_names, read_sentences
from radwright.metrics.clinical import outcomes
from radwright.metrics.reports import Reports
from radwright.metrics.scorer import Scorer
from radwright.scorecard.pages.cases import Case, Casebook, Passage, Tag
from radwright.scorecard.pages.errors import MOST_CASES, Errors
from radwright.scorecard.pages.marking import contradictions, marked, tags, unmarked
from radwright.scorecard.pages.thumbnails import thumbnails

MOST_CT_CASES = 60  # a whole volume is read for each


def scored_cases(scorer: Scorer, written: Mapping[str, Reports], reads: str) -> Casebook:
    """`written` holds each system's reports. No image is opened if a system `reads` text."""
    references = scorer.references
    findings = list(scorer.outcomes_by_finding(references))
    columns = references.columns(findings)
    made = [outcomes(reports, references)[:, columns, 1:] for reports in written.values()]
    errors = Errors(list(written), findings, np.stack(made, axis=1))

    rows = errors.worst_rows(MOST_CT_CASES if reads == "ct" else MOST_CASES)
    studies = [scorer.studies[row] for row in rows]
    pictures = [[] for _ in rows] if reads == "text" else thumbnails(studies)
    marker = _Marker(scorer, written, errors, rows)
    cases = [
        Case(row, study.id, marker.passages(row), theirs)
        for row, study, theirs in zip(rows, studies, pictures, strict=True)
    ]
    return Casebook(errors, cases)


class _Marker:
    """Reads the sentences of `rows` all at once, as a labeler may be a network."""

    def __init__(
        self, scorer: Scorer, written: Mapping[str, Reports], errors: Errors, rows: Sequence[int]
    ) -> None:
        self._scorer, self._written, self._errors = scorer, written, errors
        self._labeler = labeler = scorer.truth.labeler
        texts = {r.originals[row] for r in (scorer.references, *written.values()) for row in rows}
        skips_history = isinstance(labeler, RuleLabeler)
        self._read_as = {text: without_history(text) if skips_history else text for text in texts}
        readings = read_sentences(list(self._read_as.values()), labeler)
        self._sentences = dict(zip(self._read_as, readings, strict=True))
        distinct = list({sentence.text for reading in readings for sentence in reading})
        # A `Sentence` takes what it doubts as stated, which the uncertain policy may not.
        self._counted = {
            text: abnormal_names(flags, labeler)
            for text, flags in zip(distinct, scorer.truth.read(distinct).findings, strict=True)
        }

    def passages(self, row: int) -> list[Passage]:
        findings = Passage("Findings", unmarked(self._scorer.studies[row].findings))
        given = [findings] if self._scorer.summaries else []
        return [*given, self._true(row), *(self._of_system(row, name) for name in self._written)]

    def _true(self, row: int) -> Passage:
        text, true = self._scorer.references.originals[row], self._true_findings(row)
        missed = {system: self._errors_of(row, system)[0] for system in self._written}

        def faults(sentence: Sentence) -> list[Tag]:
            missed_by = defaultdict(list)
            for finding in sorted(self._counted[sentence.text]):
                if by := tuple(system for system in missed if finding in missed[system]):
                    missed_by[by].append(finding)
            return [Tag("missed", findings, by) for by, findings in missed_by.items()]

        return Passage(
            "True impression" if self._scorer.summaries else "True report",
            marked(text, self._sentences[text], faults, self._read_as[text]),
            tags("true", true or {"no abnormal finding"}),
            "with true_labels" if self._scorer.studies[row].true_labels else "",
        )

    def _of_system(self, row: int, system: str) -> Passage:
        text = self._written[system].originals[row]
        missed, invented = self._errors_of(row, system)
        found = self._true_findings(row) - missed
        wrong_side = found & self._on_other_sides(row, text)
        unsupported = self._unsupported(row, text)

        def faults(sentence: Sentence) -> list[Tag]:
            counted = self._counted[sentence.text]
            return [
                *contradictions(replace(sentence, stated=counted), missed, invented),
                *tags("doubted", (sentence.stated - counted) & missed),
                *tags("wrong side", counted & wrong_side),
                *tags("unsupported", unsupported & self._unsupported(row, sentence.text)),
            ]

        return Passage(
            system,
            marked(text, self._sentences[text], faults, self._read_as[text]),
            [
                *tags("missed", missed),
                *tags("invented", invented),
                *tags("wrong side", wrong_side),
                *tags("unsupported", unsupported),
                *tags("found", found - wrong_side),
            ],
            "" if missed or invented else "nothing missed or invented",
        )

    def _true_findings(self, row: int) -> frozenset[str]:
        return abnormal_names(self._scorer.references.findings[row], self._labeler)

    def _errors_of(self, row: int, system: str) -> list[set[str]]:
        """What it missed, and what it invented."""
        errors = self._errors
        of_kinds = errors.made[row, errors.systems.index(system)].T
        return [set(compress(errors.findings, flags)) for flags in of_kinds]

    def _on_other_sides(self, row: int, text: str) -> frozenset[str]:
        if not isinstance(self._labeler, RuleLabeler):
            return frozenset()
        stated, true = self._labeler.sides([text, self._scorer.references.originals[row]])
        return abnormal_names(sides_differ(stated, true), self._labeler)

    def _unsupported(self, row: int, text: str) -> set[str]:
        findings = self._scorer.studies[row].findings
        if not (self._scorer.summaries and findings):
            return set()
        return set(map(str, check_summary(findings, text)))
