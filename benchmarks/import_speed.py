"""`radwright import mimic-cxr` as a whole process, on a generated tree of MIMIC-CXR's size.

Usage: python -m benchmarks.import_speed [--reports 227835] [--scratch FOLDER]

Reports are composed in MIMIC's style, and all differ. Images are empty files, five for every three
reports, as importing never opens one. The full tree takes about 2 GB of disk and 900,000 inodes.
"""

import argparse
import gzip
import os
import random
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from tempfile import TemporaryDirectory

SENTENCES = [
    "The lungs are well expanded, and there is no focal consolidation.",
    "A nodule of {} mm projects over the right upper lobe.",
    "The cardiac silhouette is mildly enlarged, as it was on ___.",
    "There is no pleural effusion or pneumothorax.",
    "The tip of the tube lies {} mm above the carina.",
    "Streaky opacities at the left base most likely reflect atelectasis.",
    "No acute abnormality of the bones is seen.",
    "The mediastinal and hilar contours are within normal limits.",
]
METADATA = (
    "dicom_id,subject_id,study_id,PerformedProcedureStepDescription,ViewPosition,Rows,Columns,"
    "StudyDate,StudyTime,ProcedureCodeSequence_CodeMeaning,ViewCodeSequence_CodeMeaning,"
    "PatientOrientationCodeSequence_CodeMeaning"
)


def compose_report(number: int, rng: random.Random) -> str:
    def prose(count: int) -> str:
        return "  ".join([*rng.sample(SENTENCES, count), SENTENCES[1]]).replace("{}", str(number))

    paragraphs = [
        "EXAMINATION:  CHEST (PA AND LAT)",
        f"INDICATION:  ___ year old with a cough for {number} days",
        "TECHNIQUE:  Frontal and lateral views of the chest.",
        "COMPARISON:  ___.",
        *(["FINDINGS:", prose(5)] if number % 3 else []),  # a third have only an impression
        "IMPRESSION:",
        prose(1 if number % 3 else 4),
    ]
    wrapped = (textwrap.indent(textwrap.fill(paragraph, 78), " ") for paragraph in paragraphs)
    return f"{'FINAL REPORT':>45}\n" + "\n \n".join(wrapped) + "\n"


def write_download(images: Path, reports: Path, count: int) -> None:
    rng = random.Random(0)
    images.mkdir()
    with (
        gzip.open(images / "mimic-cxr-2.0.0-split.csv.gz", "wt") as splits,
        gzip.open(images / "mimic-cxr-2.0.0-metadata.csv.gz", "wt") as metadata,
    ):
        print("dicom_id,study_id,subject_id,split", file=splits)
        print(METADATA, file=metadata)
        for number in range(count):
            person = number * 2 // 7
            patient, study = f"1{person % 10}{person:06}", 50_000_000 + number
            folder = Path("files", f"p{patient[:2]}", f"p{patient}", f"s{study}")
            (images / folder).mkdir(parents=True)
            (reports / folder.parent).mkdir(parents=True, exist_ok=True)
            (reports / folder).with_suffix(".txt").write_text(compose_report(number, rng))
            split = {0: "test", 1: "validate"}.get(person % 100, "train")
            for view in ["LATERAL", "PA"] if number % 3 else ["AP"]:
                image = rng.randbytes(20).hex("-", 4)
                (images / folder / f"{image}.jpg").touch()
                print(image, study, patient, split, sep=",", file=splits)
                details = f"CHEST,{view},3056,2544,21800506,{rng.uniform(0, 235959):.3f},CHEST,,"
                print(image, patient, study, details, sep=",", file=metadata)


def measure(*arguments: str | Path) -> str:
    command = [sys.executable, "-m", "radwright", "import", "mimic-cxr", *arguments, "--overwrite"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The import failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{time.perf_counter() - start:.1f} s, {peak / 1e9:.2f} GB at most"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=int, default=227_835)
    parser.add_argument("--scratch", type=Path, help="where to generate the tree")
    options = parser.parse_args()
    with TemporaryDirectory(dir=options.scratch) as scratch:
        images, reports, table = (Path(scratch, name) for name in ("jpg", "text", "studies.csv"))
        write_download(images, reports, options.reports)
        archive = shutil.make_archive(str(reports), "zip", reports)
        cases = {"folder": [reports], "zip": [archive], "zip, per image": [archive, "--per-image"]}
        for name, arguments in cases.items():
            result = measure(images, "-o", table, "--reports", *arguments)
            print(f"{options.reports:,} reports, {name}: {result}")


if __name__ == "__main__":
    main()
