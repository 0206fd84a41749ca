"""The plainest sentence that states each finding.

A probability says nothing of side, size or cause. Sentences taken from real reports would make
those up ("nodules consistent with metastases").
"""

NORMAL = "No acute abnormality."

# Where a radiologist would not write the column's name.
_WORDINGS = {
    "Edema": "Pulmonary edema",
    "Enlarged Cardiomediastinum": "Widened mediastinum",
    "Lung Lesion": "Pulmonary nodule or mass",
    "Medical material": "Support device in place",
    "Pleural Other": "Pleural thickening",
    "Support Devices": "Support device in place",
}


def statement(finding: str) -> str:
    return f"{_WORDINGS.get(finding, finding.capitalize())}."
