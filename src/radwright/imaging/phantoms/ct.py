"""A phantom's chest CT and its findings.

Coordinates run from −1 to 1: x to the patient's left, y to the back and z to the head.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radwright.imaging.phantoms.case import Case
from radwright.imaging.phantoms.report import Wording
from radwright.imaging.phantoms.shapes import SIGN, Layer, step
from radwright.imaging.volume import write_nifti

PREVALENCE = {
    "Cardiomegaly": 0.2,
    "Emphysema": 0.15,
    "Consolidation": 0.2,
    "Lung nodule": 0.15,
    "Pleural effusion": 0.2,
}
WORDING = Wording(
    names={
        "Cardiomegaly": ["cardiomegaly", "cardiac enlargement", "enlargement of the heart"],
        "Emphysema": ["emphysema", "centrilobular emphysema", "emphysematous change"],
        "Consolidation": [
            "{side} consolidation",
            "{side} lower lobe consolidation",
            "consolidation in the {side} lung",
        ],
        "Lung nodule": [
            "{side} lung nodule",
            "{side} pulmonary nodule",
            "nodule in the {side} upper lobe",
        ],
        "Pleural effusion": ["{side} pleural effusion", "{side} effusion", "{side} pleural fluid"],
    },
    normal={
        ("Cardiomegaly",): "Heart size is normal.",
        ("Emphysema",): "Aeration is normal.",
        ("Consolidation",): "No consolidation.",
        ("Lung nodule",): "No nodules.",
        ("Pleural effusion",): "No pleural effusion.",
    },
    closings=["", "The bones are intact.", "The trachea is open.", "The liver is normal."],
)

SHAPE = 24, 40, 40
_FIELD_OF_VIEW = 360  # mm along each axis
_AIR, _FAT, _FLUID, _TISSUE, _BLOOD, _BONE = -1000, -90, 10, 45, 120, 600


def draw(case: Case, rng: np.random.Generator) -> NDArray[np.float32]:
    """[slices, rows, columns] in Hounsfield units."""
    zoom = rng.uniform(0.97, 1.03)
    z, y, x = np.ix_(
        *(np.linspace(-1, 1, size, dtype=np.float32) * zoom + rng.normal(0, 0.01) for size in SHAPE)
    )
    volume = np.full(SHAPE, _AIR, np.float32)

    def oval(at: tuple[float, ...], radii: tuple[float, ...], blur: float = 0.05) -> Layer:
        """An ellipsoid, or with no z a column."""
        terms = zip((x, y, z), at, radii, strict=False)
        return step(1 - np.sqrt(sum(((axis - c) / r) ** 2 for axis, c, r in terms)), blur)

    def paint(shape: Layer, density: float) -> None:
        volume[...] += shape * (density - volume)

    paint(oval((0, 0), (0.93, 0.7), 0.02), _FAT)
    paint(oval((0, 0), (0.85, 0.62), 0.02), _TISSUE)
    aeration = rng.normal(-780, 50)
    for side, sign in SIGN.items():
        depth = rng.normal(0.54, 0.02)
        here = {name: found.severity for name, found in case.items() if found.side == side}
        centre = 0.42 * sign
        dome = rng.normal(-0.5, 0.03) - 1.2 * ((x - centre) ** 2 + y**2)
        lung = oval((centre, 0, -0.2), (0.35, depth, 1.05)) * step(z - dome, 0.04)
        if "Pleural effusion" in here:  # the patient lies on their back
            level = 0.45 - 0.25 * here["Pleural effusion"] - 0.6 * (x - centre) ** 2
            paint(lung * step(y - level, 0.03), _FLUID)
            lung = lung * step(level - y, 0.03)
        paint(lung, aeration)
        if emphysema := case.get("Emphysema"):
            holes = step(rng.standard_normal(SHAPE, np.float32) + 3 * emphysema.severity, 0.3)
            paint(lung * holes * step(z + 0.2, 0.2), _AIR)
        paint(lung * oval((0.6 * centre, 0.05, 0), (0.1, 0.1, 0.25), 0.4), _TISSUE)  # the hilum

        # Crowded vessels at the base, which a mild consolidation can pass for.
        at = centre + 0.08 * sign, rng.normal(0, 0.04), rng.normal(-0.2, 0.04)
        filled = abs(rng.normal(0, 0.2))
        if "Consolidation" in here:
            filled += 0.25 + 0.6 * here["Consolidation"]
        paint(min(filled, 1) * lung * oval(at, (0.24,) * 3, 0.3), _TISSUE)
        if "Lung nodule" in here:
            at = centre + rng.normal(0, 0.03), rng.normal(-0.05, 0.05), rng.normal(0.4, 0.05)
            paint(oval(at, (0.1 + 0.06 * here["Lung nodule"],) * 3, 0.15), _TISSUE)

    heart = rng.normal(0.25, 0.03)
    if enlarged := case.get("Cardiomegaly"):
        heart += 0.05 + 0.1 * enlarged.severity
    paint(oval((0.08, -0.2, -0.25), (heart, 0.9 * heart, 1.1 * heart)), _BLOOD)
    paint(oval((0.06, 0.24), (0.07, 0.07), 0.2) * step(0.4 - z, 0.05), _BLOOD)  # the aorta
    paint(oval((0, 0.02), (0.05, 0.05), 0.2) * step(z - 0.2, 0.05), _AIR)  # the trachea
    paint(oval((0, 0.44), (0.1, 0.1), 0.2), _BONE)
    return volume + 20 * rng.standard_normal(SHAPE, np.float32)


def save(path: Path, case: Case, rng: np.random.Generator) -> None:
    slices, rows, columns = (_FIELD_OF_VIEW / size for size in SHAPE)
    write_nifti(path, draw(case, rng), (slices, rows, columns))
