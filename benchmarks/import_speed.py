"""`radwright import mimic-cxr` as a whole process, on a generated tree of MIMIC-CXR's size.

Usage: python -m benchmarks.import_speed DATA [--reports 227835] [--scratch FOLDER]

Reports are distinct, and laid out in MIMIC's style. Images are empty files, five for every three
reports, as importing never opens one. The full tree takes about 2 GB of disk and 900,000 inodes.
"""

import argparse
import gzip
import random
import shutil
import textwrap
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.corpus import distinct_reports
from benchmarks.timing import timed_process

METADATA = (
    "dicom_id,subject_id,study_id,PerformedProcedureStepDescription,ViewPosition,Rows,Columns,"
    "StudyDate,StudyTime,ProcedureCodeSequence_CodeMeaning,ViewCodeSequence_CodeMeaning,"
    "PatientOrientationCodeSequence_CodeMeaning"
)


def report_file(number: int, findings: str, impression: str) -> str:
    paragraphs = [
        "EXAMINATION:  CHEST (PA AND LAT)",
        f"INDICATION:  ___ year old with a cough for {number} days",
        "TECHNIQUE:  Frontal and lateral views of the chest.",
        "COMPARISON:  ___.",
        *(["FINDINGS:", findings] if number % 3 else []),  # a third have only an impression
        "IMPRESSION:",
        impression if number % 3 else findings,
    ]
    wrapped = (textwrap.indent(textwrap.fill(paragraph, 78), " ") for paragraph in paragraphs)
    return f"{'FINAL REPORT':>45}\n" + "\n \n".join(wrapped) + "\n"


def write_download(images: Path, reports: Path, texts: pl.DataFrame) -> None:
    rng = random.Random(0)
    images.mkdir()
    with (
        gzip.open(images / "mimic-cxr-2.0.0-split.csv.gz", "wt") as splits,
        gzip.open(images / "mimic-cxr-2.0.0-metadata.csv.gz", "wt") as metadata,
    ):
        print("dicom_id,study_id,subject_id,split", file=splits)
        print(METADATA, file=metadata)
        for number, sections in enumerate(texts.select("findings", "impression").rows()):
            person = number * 2 // 7
            patient, study = f"1{person % 10}{person:06}", 50_000_000 + number
            folder = Path("files", f"p{patient[:2]}", f"p{patient}", f"s{study}")
            (images / folder).mkdir(parents=True)
            (reports / folder.parent).mkdir(parents=True, exist_ok=True)
            (reports / folder).with_suffix(".txt").write_text(report_file(number, *sections))
            split = {0: "test", 1: "validate"}.get(person % 100, "train")
            for view in ["LATERAL", "PA"] if number % 3 else ["AP"]:
                image = rng.randbytes(20).hex("-", 4)
                (images / folder / f"{image}.jpg").touch()
                print(image, study, patient, split, sep=",", file=splits)
                details = f"CHEST,{view},3056,2544,21800506,{rng.uniform(0, 235959):.3f},CHEST,,"
                print(image, patient, study, details, sep=",", file=metadata)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--reports", type=int, default=227_835)
    parser.add_argument("--scratch", type=Path, help="where to generate the tree")
    options = parser.parse_args()
    with TemporaryDirectory(dir=options.scratch) as scratch:
        images, reports, table = (Path(scratch, name) for name in ("jpg", "text", "studies.csv"))
        write_download(images, reports, distinct_reports(options.data, options.reports))
        archive = shutil.make_archive(str(reports), "zip", reports)
        cases = {"folder": [reports], "zip": [archive], "zip, per image": [archive, "--per-image"]}
        command = ["-m", "radwright", "import", "mimic-cxr", images, "-o", table, "--overwrite"]
        for name, arguments in cases.items():
            run = timed_process([*command, "--reports", *arguments])
            print(f"{options.reports:,} reports, {name}: {run.seconds:.1f} s, {run.result:.2f} GB")


if __name__ == "__main__":
    main()
