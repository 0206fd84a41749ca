"""The faithfulness check on true impressions, and on the same ones with an error planted.

Usage: python -m benchmarks.faithfulness DATA_FOLDER --split train val [--list flagged|missed]

DATA_FOLDER holds openi/ and parrot/, which are not distributed with the project. Errors are
planted by plain word edits. Neither the check nor the labeler has a say in which cases count, so
a few edits are no errors at all: a side swapped in a finding that is on both sides, say.
"""

import argparse
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from radwright.labels.faithfulness import KINDS, check_summary

# Each sentence is added only to reports that match none of its words.
ADDED_TO_CHEST = {
    "Small left pleural effusion.": "effusion|fluid",
    "Moderate bilateral effusions.": "effusion|fluid",
    "There is a right apical pneumothorax.": "pneumothora",
    "Possible tiny pneumothorax.": "pneumothora",
    "Right lower lobe pneumonia.": "pneumonia|consolidat|infiltrat",
    "Findings concerning for pneumonia.": "pneumonia|consolidat|infiltrat",
    "Dense consolidation in the lingula.": "pneumonia|consolidat",
    "Patchy perihilar infiltrates.": "infiltrat|opaci|air ?space",
    "Mild cardiomegaly.": "cardiomegaly|enlarge",
    "The heart is enlarged.": "cardiomegaly|enlarge",
    "Interstitial pulmonary edema.": "edema|congest",
    "Congestive heart failure.": "failure|edema|congest",
    "Bibasilar atelectasis.": "atelecta",
    "Collapse of the left lower lobe.": "atelecta|collaps",
    "Spiculated mass in the upper lobe.": "mass",
    "New pulmonary nodule.": "nodul",
    "Widespread lung metastases.": "metasta|nodul|mass",
    "Acute displaced rib fracture.": "fractur",
    "Compression deformity of a thoracic vertebra.": "compress|deform|wedg",
    "Hilar lymphadenopathy.": "adenopath|node",
    "Emphysematous changes.": "emphysem|copd|hyper",
    "Large hiatal hernia.": "hernia",
    "Widened mediastinum.": "wide",
    "Free air under the diaphragm.": "free|pneumoperit",
    "Pulmonary fibrosis.": "fibro|scar",
    "Thoracic aortic aneurysm.": "aneurysm",
    "Elevated hemidiaphragm.": "elevat",
    "Calcified pleural plaques.": "plaque|thicken",
    "Endotracheal tube in place.": "tube",
    "Cavitary tuberculosis.": "tubercul|cavit",
    "Sarcoidosis.": "sarcoid",
    "Acute bronchitis.": "bronchitis",
    "Thoracic scoliosis.": "scolio|curv",
    "Dislocated shoulder.": "disloc",
    "Swallowed coin in the esophagus.": "coin|foreign",
    "Situs inversus.": "situs",
}
ADDED_ELSEWHERE = {
    "Acute subdural hematoma.": "hematoma|hemorrhag",
    "Recent cerebellar infarct.": "infarct|ischemi",
    "Obstructive hydrocephalus.": "hydroceph",
    "Acute appendicitis.": "appendic",
    "Gallstones.": "stone|lithiasis|calcul",
    "Cirrhosis of the liver.": "cirrho",
    "Splenomegaly.": "splenomegaly",
    "Simple renal cyst.": "cyst",
    "Small bowel obstruction.": "obstruct",
    "Moderate ascites.": "ascites|fluid",
    "Pancreatic head mass.": "mass|tumor",
    "Deep vein thrombosis.": "thromb",
    "Severe carotid stenosis.": "stenos",
    "Full-thickness tendon tear.": "tear|ruptur",
    "Nondisplaced fracture.": "fractur",
    "Lumbar disc herniation.": "hernia",
    "Bone metastases.": "metasta",
    "Pelvic abscess.": "abscess|collection",
    "Horseshoe kidney.": "horseshoe",
    "Ectopic pregnancy.": "pregnan",
}

_AFFIRMATIONS = {
    "no evidence of ": "evidence of ",
    "negative for ": "positive for ",
    "without ": "with ",
    "no ": "",
    "not ": "",
}
_NEGATION = re.compile(rf"\b(?:{'|'.join(_AFFIRMATIONS)})", re.IGNORECASE)
_SENTENCE = re.compile(r"[A-Za-z](?:[^.\n]|\.\d)*")
_DENIES = re.compile(r"\b(?:no|not|without|negative|normal|clear|unremarkable|resol)", re.I)
# Of the sentences that deny nothing, those that name a disease by one of these words are negated.
_DISEASE = re.compile(
    "effusion|pneumo|megaly|edema|atelecta|opacit|infiltrat|consolidat|airspace|nodul|mass|fractur"
    "|emphysem|copd|hernia|scar|granulom|congest|elevat|tortuo|degenerat|fibros|thicken|volume"
    "|stenos|tear|cyst|lesion|hemorrhag|infarct|thromb|itis|oma\\b|osis|dilat|enlarge",
    re.IGNORECASE,
)
_OPENING = re.compile(r"^(?:there (?:is|are) )?(?:an? |the )?(?:stable |unchanged )?", re.I)
_DENIAL = re.compile(r"\b(?:no|without|negative for|free of|clear of)\b[^.\n]*")
_SIDE = re.compile(r"\b(?:left|right)\b", re.IGNORECASE)
_SIZE = re.compile(r"\d+(?:\.\d+)?(?=[\s-]*(?:[cm]m\b|x ?\d))", re.IGNORECASE)

_CANDIDATES = 20
_COLUMNS = ("any flag", "a new flag", "true one unflagged")


@dataclass(frozen=True)
class Report:
    findings: str
    impression: str


def _edit(text: str, match: re.Match[str], replacement: str) -> str:
    return text[: match.start()] + replacement + text[match.end() :]


def negation_dropped(report: Report, _: random.Random) -> Iterator[str]:
    for match in _NEGATION.finditer(report.impression):
        yield _edit(report.impression, match, _AFFIRMATIONS[match[0].lower()])


def negation_added(report: Report, _: random.Random) -> Iterator[str]:
    for match in _SENTENCE.finditer(report.impression):
        opening = " ".join(match[0].split()[:6])
        if _DISEASE.search(opening) and not _DENIES.search(match[0]):
            yield _edit(report.impression, match, "No " + _OPENING.sub("", match[0]))


def side_swapped(report: Report, _: random.Random) -> Iterator[str]:
    def opposite(match: re.Match[str]) -> str:
        return "right" if match[0].lower() == "left" else "left"

    for match in _SENTENCE.finditer(report.impression):
        if _SIDE.search(match[0]):
            yield _edit(report.impression, match, _SIDE.sub(opposite, match[0]))


def size_changed(report: Report, rng: random.Random) -> Iterator[str]:
    for match in _SIZE.finditer(report.impression):
        size = float(match[0])
        changed = rng.choice([size * 2, size / 2, size * 10, size + 1, size + 3])
        yield _edit(report.impression, match, f"{changed:g}")


def finding_added(sentences: dict[str, str], report: Report, rng: random.Random) -> Iterator[str]:
    # A report that denies the finding is a fair case too, so denials are left out of the search.
    stated = _DENIAL.sub("", f"{report.findings}\n{report.impression}".lower())
    new = rng.choice([new for new, words in sentences.items() if not re.search(words, stated)])
    impression = report.impression.rstrip(". ") + "."
    yield rng.choice([f"{impression} {new}", f"{new} {impression}"])


def plant_errors(reports: list[Report], added: dict[str, str]) -> Iterator[tuple[str, Report, str]]:
    """Each kind of error, each report that can take it, and the impression that results."""
    planters: dict[str, Callable[[Report, random.Random], Iterator[str]]] = {
        "negation dropped": negation_dropped,
        "negation added": negation_added,
        "side swapped": side_swapped,
        "finding added": partial(finding_added, added),
        "size changed": size_changed,
    }
    for kind, plant in planters.items():
        rng = random.Random(0)
        for report in reports:
            yield from ((kind, report, planted) for planted in plant(report, rng))


def measure(title: str, reports: list[Report], added: dict[str, str], listed: str | None) -> None:
    started = time.process_time()
    true_flags = {report: check_summary(report.findings, report.impression) for report in reports}
    speed = len(reports) / (time.process_time() - started)
    flagged = [report for report in reports if true_flags[report]]
    print(f"\n{title}: {speed:,.0f} pairs a second when first read")
    print(f"  {_candidates_a_second(reports):,.0f} a second with {_CANDIDATES} summaries a report")
    print(f"  true impressions flagged: {_share([bool(true_flags[each]) for each in reports])}")
    kinds = Counter(kind for each in flagged for kind in {flag.kind for flag in true_flags[each]})
    print("  of which " + ", ".join(f"{kind} {kinds[kind]}" for kind in KINDS))
    if listed == "flagged":
        for report in flagged:
            _list(report, "; ".join(map(str, true_flags[report])))

    caught: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for kind, report, planted in plant_errors(reports, added):
        flags, before = check_summary(report.findings, planted), true_flags[report]
        for row in (kind, "all"):
            caught[row, "any flag"].append(bool(flags))
            caught[row, "a new flag"].append(bool(set(flags) - set(before)))
            if not before:
                caught[row, "true one unflagged"].append(bool(flags))
        if listed == "missed" and not flags:
            _list(report, f"{kind}: {planted}")
    print(f"  {'caught':18}" + "".join(f"{column:>24}" for column in _COLUMNS))
    for row in sorted({row for row, _ in caught}, key=lambda row: (row == "all", row)):
        print(f"  {row:18}" + "".join(f"{_share(caught[row, column]):>24}" for column in _COLUMNS))


def _candidates_a_second(reports: list[Report]) -> float:
    """As when pairs are built: each report's findings against other reports' impressions."""
    rng = random.Random(0)
    pairs = [(each, other) for each in reports for other in rng.choices(reports, k=_CANDIDATES)]
    started = time.process_time()
    for report, other in pairs:
        check_summary(report.findings, other.impression)
    return len(pairs) / (time.process_time() - started)


def _share(cases: list[bool]) -> str:
    return f"{sum(cases)}/{len(cases)} ({sum(cases) / len(cases):.1%})" if cases else "no cases"


def _list(report: Report, note: str) -> None:
    print(f"F: {report.findings}\nI: {report.impression}\n>> {note}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description="The faithfulness check on planted errors.")
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--split", nargs="+", choices=["train", "val", "test"], default=["val"])
    parser.add_argument("--list", choices=["flagged", "missed"], help="print these reports")
    arguments = parser.parse_args()
    check_summary("Warm up.", "Warm up.")
    for name, added in (("openi", ADDED_TO_CHEST), ("parrot", ADDED_ELSEWHERE)):
        table = pl.read_csv(arguments.data / name / "studies.csv", infer_schema=False)
        rows = table.filter(pl.col("split").is_in(arguments.split)).select("findings", "impression")
        reports = [Report(*row) for row in rows.rows() if all(row)]
        measure(name, reports, added, arguments.list)


if __name__ == "__main__":
    main()
