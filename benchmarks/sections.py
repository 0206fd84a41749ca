"""The section parser on PARROT's whole reports, and its speed on composed ones in MIMIC's style.

Usage: python -m benchmarks.sections DATA_FOLDER [--split val|test] [--reports 227000]

DATA_FOLDER holds parrot/, which is not distributed with the project. `--split val` takes the
train and val reports, which the rules were tuned on.
"""

import argparse
import random
import re
import time
from pathlib import Path

import polars as pl

from radwright.studies.sections import split_sections

# The test of "has both headers" shares no code with the parser: a line opens with the word.
_HEADER = r"(?im)^[\W\d]*(?:{})s?[ *]*(?::|$)"
_FINDINGS = re.compile(_HEADER.format("finding|result|(?:examination )?description"))
_IMPRESSION = re.compile(_HEADER.format("(?:diagnostic )?impression|conclusion"))
_ANY_OTHER = re.compile(_HEADER.format("technique|indication|comparison|recommendation"))


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)


def check_headed(reports: list[str]) -> dict[str, int]:
    """Of the reports with both headers, how many get both sections, and with the right words."""
    counts = dict.fromkeys(["both headers", "both found", "same start", "same words"], 0)
    for report in reports:
        headers = _FINDINGS.search(report), _IMPRESSION.search(report)
        if not (headers[0] and headers[1]):
            continue
        sections = split_sections(report)
        found = [words(sections["findings"]), words(sections["impression"])]
        expected = [_words_under(header) for header in headers if header]
        counts["both headers"] += 1
        counts["both found"] += all(found)
        counts["same start"] += [text[:5] for text in found] == [text[:5] for text in expected]
        counts["same words"] += found == expected
    return counts


def _words_under(header: re.Match[str]) -> list[str]:
    rest = header.string[header.end() :]
    ends = [m.start() for p in (_FINDINGS, _IMPRESSION, _ANY_OTHER) if (m := p.search(rest))]
    return words(rest[: min(ends, default=len(rest))])


def check_against_table(reports: pl.DataFrame) -> dict[str, int]:
    """Agreement with parrot/studies.csv, whose sections were cut by another pattern."""
    counts = {"in studies.csv": len(reports), "same findings": 0, "same impression": 0}
    for row in reports.iter_rows(named=True):
        sections = split_sections(row["text"])
        for name in ("findings", "impression"):
            counts[f"same {name}"] += words(sections[name]) == words(row[name])
    return counts


def composed_report(rng: random.Random) -> str:
    vocabulary = words("the heart lung left right is are no mild small effusion opacity base seen")

    def lines(count: int) -> str:
        return "\n ".join(" ".join(rng.choices(vocabulary, k=14)) + "." for _ in range(count))

    return (
        f"{'FINAL REPORT':>45}\n EXAMINATION:  CHEST (PA AND LAT)\n \n INDICATION:  {lines(1)}\n \n"
        f" TECHNIQUE:  PA and lateral\n \n COMPARISON:  ___\n \n FINDINGS: \n \n {lines(5)}\n \n"
        f" IMPRESSION: \n \n {lines(2)}\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["val", "test"], default="val")
    parser.add_argument("--reports", type=int, default=227_000, help="how many to time")
    arguments = parser.parse_args()

    whole = pl.read_csv(arguments.data / "parrot/whole_reports.csv")
    whole = whole.filter((pl.col("split") == "test") == (arguments.split == "test"))
    cut = whole.join(pl.read_csv(arguments.data / "parrot/studies.csv"), on="id")
    for counts in check_headed(whole["text"].to_list()), check_against_table(cut):
        total = next(iter(counts.values()))
        for name, count in counts.items():
            print(f"{name:16}{count:6,}{count / total:8.1%}")

    rng = random.Random(0)
    reports = [composed_report(rng) for _ in range(arguments.reports)]
    start = time.process_time()
    for report in reports:
        split_sections(report)
    print(f"{len(reports):,} composed reports in {time.process_time() - start:.1f} s of one core")


if __name__ == "__main__":
    main()
