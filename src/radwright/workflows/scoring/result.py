"""A scorecard with the reports behind it, which only a page may show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from radwright.metrics.reports import Reports
from radwright.metrics.scorer import Scorer
from radwright.scorecard import Scorecard, is_page, write_scorecard


@dataclass(frozen=True)
class Scored:
    card: Scorecard
    scorer: Scorer
    written: Mapping[str, Reports]
    from_images: bool

    def write(self, path: Path, stages: Sequence[Mapping[str, Any]] = ()) -> None:
        if not is_page(path):
            write_scorecard(self.card, path)
            return
        # Images and templates are slow to import, and no other output needs them.
        from radwright.scorecard.pages.rendering import scorecard_page, write_page
        from radwright.scorecard.pages.scored_cases import scored_cases
        from radwright.workflows.inputs import input_of

        reads = input_of(self.scorer.studies) if self.from_images else "text"
        casebook = scored_cases(self.scorer, self.written, reads)
        write_page(path, scorecard_page(self.card, casebook, stages))
