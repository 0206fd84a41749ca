"""What an image's path says about its patient, alike in every format so that tables agree."""

import re

_MIMIC = re.compile(r"p\d\d/p(\d+)/s(\d+)/[^/]+$")
_CHEXPERT = re.compile(r"(patient\d+)/(study\d+)/")
_OPENI = re.compile(r"(CXR\d+)_")  # each patient has one study


def image_name(path: str) -> str:
    """A path in an annotation file, less the folders that one machine kept MIMIC in."""
    path = path.strip().replace("\\", "/")
    return mimic[0] if (mimic := _MIMIC.search(path)) else path.lstrip("/")


def patient_and_study(name: str) -> tuple[str, str]:
    """Both ids, or neither for an image of an unknown data set."""
    if mimic := _MIMIC.search(name):
        return mimic[1], mimic[2]
    if chexpert := _CHEXPERT.search(name):
        return chexpert[1], f"{chexpert[1]}_{chexpert[2]}"
    if openi := _OPENI.search(name):
        return openi[1], openi[1]
    return "", ""
