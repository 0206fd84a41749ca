"""The labels that come with a data set, as `true_labels`."""

from collections.abc import Iterable

CHEXPERT = (
    "Enlarged Cardiomediastinum",
    "Cardiomegaly",
    "Lung Opacity",
    "Lung Lesion",
    "Edema",
    "Consolidation",
    "Pneumonia",
    "Atelectasis",
    "Pneumothorax",
    "Pleural Effusion",
    "Pleural Other",
    "Fracture",
    "Support Devices",
)
"""In CheXbert's order, less No Finding, which follows from the rest."""

CT_RATE = (
    "Medical material",
    "Arterial wall calcification",
    "Cardiomegaly",
    "Pericardial effusion",
    "Coronary artery wall calcification",
    "Hiatal hernia",
    "Lymphadenopathy",
    "Emphysema",
    "Atelectasis",
    "Lung nodule",
    "Lung opacity",
    "Pulmonary fibrotic sequela",
    "Pleural effusion",
    "Mosaic attenuation pattern",
    "Peribronchial thickening",
    "Consolidation",
    "Bronchiectasis",
    "Interlobular septal thickening",
)

_PRESENT_OR_UNCERTAIN = ("1", "1.0", "-1", "-1.0")


def named_findings(
    findings: Iterable[str],
    codes: Iterable[object],
    positive: tuple[str, ...] = _PRESENT_OR_UNCERTAIN,
) -> list[str]:
    """Uncertain counts as present, as in scoring. An empty list would mean unknown, not normal."""
    named = [name for name, code in zip(findings, codes, strict=True) if str(code) in positive]
    return named or ["No Finding"]
