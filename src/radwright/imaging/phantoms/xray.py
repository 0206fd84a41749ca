"""A phantom's frontal X-ray and its findings.

Both coordinates run from −1 to 1, and y points down.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from radwright.imaging.phantoms.case import Case
from radwright.imaging.phantoms.report import Wording
from radwright.imaging.phantoms.shapes import SIGN, Layer, step

PREVALENCE = {
    "Cardiomegaly": 0.15,
    "Pleural Effusion": 0.15,
    "Lung Opacity": 0.15,
    "Lung Lesion": 0.1,
    "Pneumothorax": 0.1,
}
WORDING = Wording(
    names={
        "Cardiomegaly": ["cardiomegaly", "cardiac enlargement", "enlargement of the heart"],
        "Lung Opacity": ["{side} lung opacity", "{side} airspace disease", "{side} infiltrate"],
        "Lung Lesion": ["{side} lung nodule", "{side} pulmonary nodule", "{side} lung mass"],
        "Pleural Effusion": ["{side} pleural effusion", "{side} effusion", "{side} pleural fluid"],
        "Pneumothorax": ["{side} pneumothorax", "{side} apical pneumothorax"],
    },
    normal={
        ("Cardiomegaly",): "The heart size is normal.",
        ("Lung Opacity", "Lung Lesion"): "The lungs are clear.",
        ("Pleural Effusion",): "No pleural effusion.",
        ("Pneumothorax",): "No pneumothorax.",
    },
    closings=["", "The bones are intact.", "The trachea is midline.", "Soft tissues are normal."],
)

_SIZE = 128


def draw(case: Case, rng: np.random.Generator) -> NDArray[np.uint8]:
    axis = np.linspace(-1, 1, _SIZE) * rng.uniform(0.96, 1.04)
    x, y = np.meshgrid(axis + rng.normal(0, 0.02), axis + rng.normal(0, 0.02))

    def oval(at_x: float, at_y: float, width: float, height: float, blur: float = 0.05) -> Layer:
        return step(1 - np.hypot((x - at_x) / width, (y - at_y) / height), blur)

    heart_width = rng.normal(0.24, 0.03)
    if enlarged := case.get("Cardiomegaly"):
        heart_width += 0.04 + 0.1 * enlarged.severity
    heart = oval(0.1, 0.3, heart_width, 0.27)

    density = 0.08 + 0.55 * oval(0, 0.25, 0.95, 1.35)
    for side, sign in SIGN.items():
        here = {name: found.severity for name, found in case.items() if found.side == side}
        centre = 0.42 * sign
        diaphragm = rng.normal(0.5, 0.06) + rng.uniform(0.4, 1.6) * (x - centre) ** 2
        lung = oval(centre, 0.1, 0.33, 0.88) * step(diaphragm - y, 0.03)
        shade = 0.22 + 0.04 * np.sin(26 * (y - 0.5 * (x - centre) ** 2) + rng.uniform(0, 6))
        # Overlying tissue and a vessel seen end on, which a mild finding can pass for.
        shade = shade + rng.normal(0, 0.06) * oval(centre, rng.uniform(-0.7, 0.2), 0.3, 0.3, 0.5)
        vessel = oval(centre + rng.normal(0, 0.08), rng.uniform(-0.4, 0.1), 0.04, 0.04, 0.15)
        shade = shade + rng.uniform(0, 0.35) * vessel

        if "Pneumothorax" in here:
            edge = y + 0.58 - 0.3 * here["Pneumothorax"] - 0.4 * sign * (x - centre)
            shade = shade - (0.04 + 0.12 * here["Pneumothorax"]) * step(-edge, 0.02)
        if "Lung Opacity" in here:
            patch = oval(centre + 0.05 * sign, rng.uniform(-0.2, 0.15), 0.2, 0.22, blur=0.5)
            shade = shade + (0.08 + 0.2 * here["Lung Opacity"]) * patch
        if "Lung Lesion" in here:
            radius = 0.05 + 0.05 * here["Lung Lesion"]
            spot = oval(centre + rng.normal(0, 0.04), rng.uniform(-0.4, 0), radius, radius, 0.15)
            shade = shade + 0.35 * spot
        if "Pleural Effusion" in here:
            meniscus = 0.48 - 0.25 * here["Pleural Effusion"] - 0.15 * sign * (x - centre)
            lung = lung * step(meniscus - y, 0.04)
        density = density + lung * (shade - density)

    density = density + heart * (0.72 - density) + 0.12 * oval(0, 0, 0.07, 2, blur=0.3)
    exposed = density * rng.uniform(0.9, 1.1) + rng.normal(0, 0.04, density.shape)
    return np.asarray(255 * exposed.clip(0, 1), np.uint8)


def save(path: Path, case: Case, rng: np.random.Generator) -> None:
    Image.fromarray(draw(case, rng)).save(path)
