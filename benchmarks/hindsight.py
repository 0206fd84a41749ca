"""What `without_hindsight` does to real reports' labels.

Usage: python -m benchmarks.hindsight DATA_FOLDER [--split val|test]

DATA_FOLDER holds openi/, cxr/ and parrot/, which are not distributed with the project.
`--split val` takes the train and val reports, which the rules were tuned on.
"""

import argparse
from pathlib import Path

from radwright.labels import NO_FINDING, load_labeler, positive
from radwright.studies.hindsight import refers_to_prior, without_hindsight
from radwright.studies.table import read_studies


def measure(reports: list[str]) -> dict[str, int]:
    rewritten = [without_hindsight(report) for report in reports]
    labeler = load_labeler()
    abnormal = [name != NO_FINDING for name in labeler.findings]
    before, after = (positive(labeler.label(texts))[:, abnormal] for texts in (reports, rewritten))
    return {
        "reports": len(reports),
        "refer to a prior": sum(map(refers_to_prior, reports)),
        "still do": sum(map(refers_to_prior, rewritten)),
        "emptied": rewritten.count(""),
        "positive labels": int(before.sum()),
        "lost": int((before & ~after).sum()),
        "gained": int((after & ~before).sum()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["val", "test"], default="val")
    arguments = parser.parse_args()
    splits = ("test",) if arguments.split == "test" else ("train", "val")
    for name in ("openi", "cxr", "parrot"):
        studies = read_studies(arguments.data / name / "studies.csv").studies
        reports = [text for s in studies if s.split in splits and (text := s.text("both"))]
        print(f"{name}: " + ", ".join(f"{n:,} {what}" for what, n in measure(reports).items()))


if __name__ == "__main__":
    main()
