"""Tiny stand-ins for what the manual's commands name."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import tiny_published
import torch
from imaging.dicom_files import write_dicom
from PIL import Image
from tiny_r2gengpt import tiny_swin
from tiny_summarisers import CASES, tiny_network, write_summary_table
from tiny_vision_language import tiny_vision_language
from transformers import AutoConfig, AutoModelForSeq2SeqLM

import radwright
from radwright.imaging.phantoms import write_ct_phantoms
from radwright.imaging.volume import Grid, read_volume, write_nifti
from radwright.preferences.corrections import Correction, CorrectionFolder
from radwright.studies.table import read_studies

_CT_GRID = Grid(shape=(12, 16, 16), spacing=(30, 22.5, 22.5))


class StandIns:
    """Each is made once, at its first use, and copied to the folder of a page that names it."""

    def __init__(self, folder, phantom_table):
        self._folder = folder
        self.phantom_table = phantom_table

    def __getitem__(self, name):
        path = self._folder / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            _MAKERS[name](self, path)
        return path

    def supply(self, words):
        for name in _MAKERS.keys() & {n for word in words for n in _names_in(word)}:
            for needed in (name, *_NEEDS.get(name, ())):
                if not Path(needed).exists():
                    _copy(self[needed], Path(needed))


def _names_in(word):
    for part in word.removeprefix("hub:").replace("=", "|").split("|"):
        yield from map(str, (Path(part), *Path(part).parents))


def _copy(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    (shutil.copytree if Path(source).is_dir() else shutil.copy)(source, path)


def _rows(table):
    images = f"{table.parent}/" + pl.col("images")
    return pl.read_csv(table, infer_schema=False).with_columns(images=images)


def _studies(made, path):
    impression = pl.col("true_labels").str.replace_all("|", ". ", literal=True) + "."
    number = pl.col("id").cast(int)
    split = pl.when(number % 10 == 1).then(pl.lit("val")).otherwise("split")  # enough to calibrate
    rows = _rows(made.phantom_table)
    rows.with_columns(impression=impression, split=split, site=number % 2).write_csv(path)


def _ct(made, path):
    _rows(write_ct_phantoms(path.with_suffix(""), 20, seed=0)).write_csv(path)


def _first_image(table):
    return Path(pl.read_csv(table)["images"][0])


def _predictions(made, path):
    rows = pl.read_csv(made["studies.csv"], infer_schema=False).filter(split="test")
    rows.select("id", text=pl.col("findings").shuffle(seed=len(path.name))).write_csv(path)


def _dicom(made, path):
    write_dicom(path, np.array(Image.open(made["chest.png"])))


def _volume(made, path):
    write_nifti(path, read_volume(_first_image(made["ct.csv"]), _CT_GRID), _CT_GRID.spacing)


def _each_study(made):
    """Half of the phantoms, as each data set's layout needs them."""
    rows = pl.read_csv(made["studies.csv"]).head(30).with_row_index("number", offset=1000)
    return rows.iter_rows(named=True)


def _physionet(made, path):
    pictures, listed = path / "files/mimic-cxr-jpg/2.1.0", []
    reports = path / "files/mimic-cxr/2.1.0/mimic-cxr-reports"
    for study in _each_study(made):
        number, split = study["number"], study["split"].replace("val", "validate")
        folder = f"files/p10/p{number}/s{number}"
        (pictures / folder).mkdir(parents=True)
        Image.open(study["images"]).save(pictures / folder / f"{number}.jpg")
        (reports / folder).parent.mkdir(parents=True)
        text = f" FINDINGS:  {study['findings']}\n \n IMPRESSION:  {study['impression']}\n"
        (reports / f"{folder}.txt").write_text(text)
        ids = dict.fromkeys(["dicom_id", "study_id", "subject_id"], number)
        listed.append(ids | {"split": split, "ViewPosition": "PA", "StudyDate": 1, "StudyTime": 1})
    for name in ("split", "metadata"):
        pl.DataFrame(listed).write_csv(
            pictures / f"mimic-cxr-2.0.0-{name}.csv.gz", compression="gzip"
        )
    shutil.make_archive(reports, "zip", reports)
    shutil.rmtree(reports)


def _iu_xray(made, path):
    items = {"train": [], "val": [], "test": []}
    for study in _each_study(made):
        name = f"CXR{study['number']}_IM-1"
        views = [f"{name}/{view}.png" for view in range(2)]
        for view in views:
            _copy(study["images"], path / "images" / view)
        items[study["split"]].append({"id": name, "report": study["findings"], "image_path": views})
    (path / "annotation.json").write_text(json.dumps(items))


def _ct_rate(made, path):
    reports = {"train": [], "validation": []}
    for number, study in enumerate(pl.read_csv(made["ct.csv"]).iter_rows(named=True)):
        part = "train" if study["split"] == "train" else "validation"
        patient = f"{part[:5]}_{number}"
        volume = path / f"dataset/{part[:5]}_fixed/{patient}/{patient}_a/{patient}_a_1.nii.gz"
        volume.parent.mkdir(parents=True)
        write_nifti(volume, read_volume(Path(study["images"]), _CT_GRID), _CT_GRID.spacing)
        texts = dict.fromkeys(["ClinicalInformation_EN", "Impressions_EN"], "Not given.")
        reports[part].append({"VolumeName": volume.name, "Findings_EN": study["findings"]} | texts)
    (path / "dataset/radiology_text_reports").mkdir()
    for part, rows in reports.items():
        pl.DataFrame(rows).write_csv(path / f"dataset/radiology_text_reports/{part}_reports.csv")


def _radsum23(made, path):
    path.mkdir()
    for split in ("train", "validate", "test"):
        for section, lines in zip(
            ("findings", "impression"), zip(*CASES, strict=True), strict=True
        ):
            (path / f"{split}.{section}.tok").write_text("\n".join(lines))


def _rexrank(made, path):
    study = {"image_path": ["chest.png"], "context": "", "section_findings": "Clear lungs."}
    path.write_text(json.dumps({"1": study}))


def _corrections(made, path):
    study = read_studies(made["studies.csv"]).in_split("train")[0]
    texts = {"draft": "Pneumothorax.", "corrected": study.findings}
    saved = Correction(case=study.id, section="findings", reads="xray", study=study, **texts)
    CorrectionFolder(path).save([saved])


def _r2gen_annotations(made, path):
    items = [{"id": "a", "report": "No edema.", "image_path": ["a.png"]}] * 3
    path.write_text(json.dumps({"train": items}))


def _r2gen_weights(made, path):
    state = tiny_published.resnet().state_dict(prefix="visual_extractor.model.")
    words = [".", "<unk>", "edema", "no"]
    torch.save({"state_dict": state | tiny_published.r2gen_encoder_decoder(len(words) + 1)}, path)


def _r2gengpt_weights(made, path):
    state = {f"{part}.bias": torch.zeros(32) for part in ("llama_proj", "layer_norm")}
    state |= {"llama_proj.weight": torch.ones(32, 16), "layer_norm.weight": torch.ones(32)}
    torch.save({"model": state}, path)


def _summariser(kind, *depths):
    """With a third layer, so that the last two can be frozen."""

    def make(made, path):
        _copy(tiny_network(kind), path)
        config = AutoConfig.from_pretrained(path, **dict.fromkeys(depths, 3))
        torch.manual_seed(0)
        AutoModelForSeq2SeqLM.from_config(config).save_pretrained(path)

    return make


def _copy_of(find):
    return lambda made, path: _copy(find(made), path)


def _network(make, *kind):
    return _copy_of(lambda made: make(*kind))


_XRAY = _copy_of(lambda made: _first_image(made["studies.csv"]))
_MAKERS = {
    "studies.csv": _studies,
    "ct.csv": _ct,
    **dict.fromkeys(
        ["reports.csv", "broad.csv", "target.csv"], lambda _, path: write_summary_table(path)
    ),
    **dict.fromkeys(["predictions.csv", "base.csv", "aligned.csv"], _predictions),
    **dict.fromkeys(
        ["chest.png", "frontal.png", "lateral.png", "mimic-cxr/files/chest.png"], _XRAY
    ),
    "chest.dcm": _dicom,
    "chest.nii.gz": _volume,
    "report.txt": lambda _, path: path.write_text(CASES[0][0]),
    # Checkpoints
    "trained": lambda made, path: radwright.run(made["studies.csv"], path),
    **dict.fromkeys(["base", "out/base"], _copy_of(lambda made: made["trained"] / "base")),
    **dict.fromkeys(
        ["aligned", "out/aligned", "run/aligned"],
        _copy_of(lambda made: made["trained"] / "aligned"),
    ),
    "radwright-corrections": _corrections,
    "model_iu_xray.pth": _r2gen_weights,
    "annotation.json": _r2gen_annotations,
    "weights.pth": _r2gengpt_weights,
    # Downloads
    "physionet.org": _physionet,
    "iu_xray": _iu_xray,
    "CT-RATE": _ct_rate,
    **dict.fromkeys(["rrs-mimiciii", "rrs-mimic-cxr"], _radsum23),
    "ReXRank_MIMICCXR_test.json": _rexrank,
    # Hub models. transformers looks for a folder of that name before it asks the hub.
    **dict.fromkeys(
        ["facebook/bart-base", "GanjinZero/biobart-base"],
        _summariser("bart", "encoder_layers", "decoder_layers"),
    ),
    "google-t5/t5-base": _summariser("t5", "num_layers", "num_decoder_layers"),
    "meta-llama/Llama-2-7b-chat-hf": _network(tiny_network, "llama"),
    "microsoft/swin-base-patch4-window7-224": _network(tiny_swin),
    "HuggingFaceTB/SmolVLM-256M-Instruct": _network(tiny_vision_language, "llava"),
    "google/medgemma-4b-it": _network(tiny_vision_language, "gemma3"),
}
_NEEDS = {
    "run/aligned": ["radwright-corrections"],
    "ReXRank_MIMICCXR_test.json": ["mimic-cxr/files/chest.png"],
    "rrs-mimiciii": ["facebook/bart-base", "google-t5/t5-base"],
    "weights.pth": ["microsoft/swin-base-patch4-window7-224", "meta-llama/Llama-2-7b-chat-hf"],
}
"""What a command that names one of these reads without naming it."""
