"""What every summariser does alike: read a study's text, and write each distinct one once."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar, Literal
from zlib import crc32

import torch
from torch import Tensor, nn

from radwright.core.cache import digest
from radwright.core.progress import note
from radwright.labels import load_labeler
from radwright.labels.revision import read_sentences
from radwright.metrics.reports import tokenize
from radwright.models.decoding import Decoding
from radwright.models.interface import Input, ReportModel
from radwright.models.summary.settings import SourceSettings
from radwright.studies.study import Study

Writer = Callable[[Sequence[Study]], list[str]]

_BATCHES_SORTED_TOGETHER = 4
_WORD_SLOTS = 127


class Summariser(ReportModel[Sequence[Tensor]]):
    reads: ClassVar[Input] = "text"
    settings: SourceSettings

    @abstractmethod
    def is_cut(self, study: Study) -> bool:
        """Whether the end of its `source` is past what the model reads."""

    def is_unfinished(self, summary: str, decoding: Decoding) -> bool:
        """Whether writing it stopped only because it was as long as it may be."""
        most = self.settings.max_tokens
        return self.token_count(summary) >= min(decoding.token_limit(most), most)

    def source(self, study: Study) -> str:
        """The findings come first, so that a cut takes the indication before it takes them."""
        text = study.findings
        if self.settings.indication and study.indication:
            text = f"{text} Indication: {study.indication}"
        return " ".join(text.split())  # where lines were wrapped means nothing

    def input_fingerprint(self, study: Study) -> str:
        return digest(self.source(study))

    def prepare(self, studies: Sequence[Study]) -> None:
        self.note_cuts(studies)

    def note_cuts(self, studies: Sequence[Study]) -> None:
        if cut := sum(map(self.is_cut, studies)):
            note(
                f"The findings of {cut:,} training studies are too long for the model, and are cut "
                "(model.max_source_tokens)."
            )

    @property
    def evidence_kind(self) -> Literal["fixed"]:
        return "fixed"

    def evidence(self, studies: Sequence[Study]) -> Tensor:
        """For each finding, the hashed words of the sentences that state it.

        They tell a "stable calcified" nodule, which an impression omits, from a "new" one.
        """
        labeler = load_labeler()
        words = torch.zeros(len(studies), len(labeler.findings), _WORD_SLOTS + 1)
        for row, sentences in enumerate(read_sentences([s.findings for s in studies], labeler)):
            for sentence in sentences:
                slots = [crc32(word.encode()) % _WORD_SLOTS for word in tokenize(sentence.text)]
                for finding in sentence.stated:
                    words[row, labeler.findings.index(finding), [*slots, -1]] = 1
        return words

    def pretrained_parameters(self) -> Iterator[nn.Parameter]:
        return iter(())  # there is no new part that should move faster than the rest

    def write(self, studies: Sequence[Study], decoding: Decoding) -> Iterator[list[str]]:
        writer = self.writer(decoding, in_bulk=len(studies) > decoding.batch_size)
        written: dict[str, str] = {}
        span = decoding.batch_size * _BATCHES_SORTED_TOGETHER
        for start in range(0, len(studies), span):
            some = studies[start : start + span]
            if decoding.temperature:  # each study gets a sample of its own
                yield writer(some)
                continue
            new = {self.source(s): s for s in some if self.source(s) not in written}
            sources = sorted(new, key=len)
            written.update(zip(sources, writer([new[text] for text in sources]), strict=True))
            yield [written[self.source(study)] for study in some]

    def writer(self, decoding: Decoding, *, in_bulk: bool) -> Writer:
        """`in_bulk` says that more than one batch is to come."""

        def in_batches(studies: Sequence[Study]) -> list[str]:
            return [text for batch in ReportModel.write(self, studies, decoding) for text in batch]

        return in_batches
