"""Any number of distinct reports, composed from the sentences of Open-i's training split.

Each follows a real report, with every sentence swapped for one that states and denies the same
findings, so the share of abnormal reports is Open-i's. A sentence that Open-i has only once (31% of
those in findings, 42% in impressions) is reworded on each use into one that has never been seen.
However large the corpus, a cache of sentences misses that often. Rewording adds words: findings
have up to 37 on average, where Open-i's have 31.

No two findings sections are alike, even without case, spacing and punctuation. Impressions repeat,
as real ones do. Patients have 3.5 studies on average, as in MIMIC-CXR, and a few have dozens.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count as numbers
from itertools import islice, repeat
from pathlib import Path
from random import Random

import polars as pl

from radwright.labels import load_labeler
from radwright.labels.revision import read_sentences
from radwright.studies.splits import seeded_split

OPENINGS = [
    "Overall", "Here", "Frontally", "Laterally", "Of note", "Incidentally", "In brief", "On review",
    "At present", "On this view", "On both views", "On inspection", "Radiographically", "Today",
]  # fmt: skip
CLOSINGS = [
    "on this film", "on either view", "by radiography", "as imaged", "when upright", "when supine",
    "at this time", "as shown", "on this exam", "on image {}", "on view {}", "at mark {}",
]  # fmt: skip
ALTERNATIVES = [
    ("left", "right"),
    ("upper", "lower"),
    ("mild", "moderate", "slight", "marked"),
    ("small", "tiny", "large"),
    ("seen", "noted", "identified", "demonstrated", "visualized"),
    ("normal", "unremarkable"),
]

_CHOICES = {word: words for words in ALTERNATIVES for word in words}
_VARIABLE = re.compile(rf"\b(?:{'|'.join(_CHOICES)}|\d+(?= [cm]m))\b")
_ITEM_NUMBER = re.compile(r"^\d[.)]\s*")
_WORD = re.compile(r"\w+")


def distinct_reports(data: Path, count: int, seed: int = 0) -> pl.DataFrame:
    """`id`, `patient_id`, `split` (80 / 10 / 10, by patient), `findings` and `impression`."""
    real = pl.read_csv(data / "openi/studies.csv").filter(split="train")
    real = real.drop_nulls(["findings", "impression"])
    rng = Random(seed)
    findings = _Composer(real["findings"].to_list(), rng)
    impressions = _Composer(real["impression"].to_list(), rng)
    rows = []
    for number, patient in enumerate(islice(_patients(rng), count)):
        model = rng.randrange(len(real))
        texts = findings.distinct(model), " ".join(impressions.sentences(model))
        rows.append((f"s{number}", patient, seeded_split(patient), *texts))
    columns = ["id", "patient_id", "split", "findings", "impression"]
    return pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row")


def _patients(rng: Random) -> Iterator[str]:
    for number in numbers():
        yield from repeat(f"p{number}", 1 + int(rng.lognormvariate(0.5, 1.1)))


class _Composer:
    """Writes one section, on the model of a real report's."""

    def __init__(self, reports: Sequence[str], rng: Random) -> None:
        self._rng = rng
        alike = defaultdict(list)
        self._slots = []
        for report in read_sentences(reports, load_labeler()):
            self._slots.append([alike[s.stated, s.denied] for s in report])
            for sentence, slot in zip(report, self._slots[-1], strict=True):
                slot.append(sentence.text)
        self._uses = Counter(sentence for slot in alike.values() for sentence in slot)
        self._seen_sentences = set(self._uses)
        self._seen_reports: set[str] = set()

    def sentences(self, model: int) -> list[str]:
        drawn = map(self._rng.choice, self._slots[model])
        return [self._reworded(text) if self._uses[text] == 1 else text for text in drawn]

    def distinct(self, model: int) -> str:
        *others, last = self.sentences(model)
        report = " ".join([*others, last])
        while (folded := "".join(_WORD.findall(report.lower()))) in self._seen_reports:
            report = " ".join([*others, self._reworded(last)])
        self._seen_reports.add(folded)
        return report

    def _reworded(self, sentence: str) -> str:
        """With other sides, sizes and words, and an opening or a closing where that is too few."""
        rng, body = self._rng, _ITEM_NUMBER.sub("", sentence).rstrip(". ")
        for attempt in numbers():
            text = _VARIABLE.sub(self._alternative, body)
            if attempt and rng.random() < 0.5:
                text = f"{rng.choice(OPENINGS)}, {text[:1].lower()}{text[1:]}"
            if attempt and rng.random() < 0.5:
                text += " " + rng.choice(CLOSINGS).format(rng.randint(1, 10 * attempt))
            if (text := f"{text}.") not in self._seen_sentences:
                break
        self._seen_sentences.add(text)
        return text

    def _alternative(self, match: re.Match[str]) -> str:
        words = _CHOICES.get(match[0])
        return self._rng.choice(words) if words else str(self._rng.randint(1, 30))
