"""PromptMRG's annotation files: R2Gen's layout, with CheXbert's labels."""

from collections.abc import Iterator
from dataclasses import replace

from radwright.core.errors import UserError, shown
from radwright.studies.importers.annotations import read_annotations
from radwright.studies.importers.interface import Importer, Request, Sample
from radwright.studies.importers.true_labels import CHEXPERT, named_findings

_PRESENT_OR_UNCERTAIN = ("1", "3")  # 0 is unmentioned and 2 is absent
_LABEL_COUNTS = (14, 18)  # No Finding follows CHEXPERT; MIMIC's file adds four of its own


def _read(request: Request) -> Iterator[Sample]:
    path = request.layout.main_file("*annotation*.json")
    for sample, codes in read_annotations(path, views=1):
        if not request.true_labels:
            yield sample
        elif isinstance(codes, list) and len(codes) in _LABEL_COUNTS:
            named = named_findings(CHEXPERT, codes[: len(CHEXPERT)], _PRESENT_OR_UNCERTAIN)
            yield replace(sample, true_labels=named)
        else:
            raise UserError(
                f"{path}, id {shown(sample.id)} has no list of 14 or 18 labels. "
                "Drop --true-labels, or use one of PromptMRG's files."
            )


IMPORTER = Importer(_read, true_labels=("chexbert",))
