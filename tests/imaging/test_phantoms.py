from itertools import compress

import numpy as np
import pytest

from radwright.imaging.phantoms import ct, write_ct_phantoms, xray
from radwright.imaging.phantoms.case import Abnormality, random_case
from radwright.imaging.volume import Grid, read_volume
from radwright.labels import NO_FINDING, load_labeler, positive
from radwright.studies.table import read_studies


@pytest.mark.parametrize(
    ("finding", "brighter"),
    [("Lung Opacity", 1), ("Lung Lesion", 1), ("Pleural Effusion", 1), ("Pneumothorax", -1)],
)
def test_a_finding_is_drawn_on_the_patients_side(finding, brighter):
    def mean_picture(case):
        return np.mean([xray.draw(case, np.random.default_rng(seed)) for seed in range(40)], 0)

    change = mean_picture({finding: Abnormality("right", 1)}) - mean_picture({})
    change -= np.median(change)  # the exposure differs from draw to draw
    viewers_left, viewers_right = ((brighter * half > 15).sum() for half in np.hsplit(change, 2))
    assert viewers_left > 50
    assert viewers_right == 0


def ct_change(finding):
    def mean_volume(case):
        return np.mean([ct.draw(case, np.random.default_rng(seed)) for seed in range(12)], 0)

    return mean_volume({finding: Abnormality("right", 1)}) - mean_volume({})


@pytest.mark.parametrize("finding", ["Consolidation", "Lung nodule", "Pleural effusion"])
def test_a_ct_finding_is_drawn_on_the_patients_side(finding):
    right, left = (half.sum() for half in np.split(ct_change(finding) > 300, 2, axis=2))
    assert right > 10
    assert left == 0


def test_fluid_lies_at_the_back_and_emphysema_is_dark():
    front, back = (half.sum() for half in np.split(ct_change("Pleural effusion") > 300, 2, axis=1))
    assert front == 0 < back
    assert (ct_change("Emphysema") < -100).sum() > 1000


@pytest.mark.parametrize(("kind", "labels"), [(xray, "chexpert"), (ct, "ct-rate")])
def test_reports_state_exactly_what_is_drawn(kind, labels):
    rng, labeler = np.random.default_rng(0), load_labeler(labels=labels)
    cases = [random_case(kind.PREVALENCE, rng) for _ in range(400)]
    stated = positive(labeler.label([kind.WORDING.describe(case, rng) for case in cases]))
    assert [set(compress(labeler.findings, row)) - {NO_FINDING} for row in stated] == [
        set(case) for case in cases
    ]


def test_ct_phantoms_read_back_in_hounsfield_units(tmp_path):
    (study,) = read_studies(write_ct_phantoms(tmp_path / "phantoms", 1, seed=0)).studies
    volume = read_volume(study.images[0], Grid(shape=(36, 36, 36), spacing=(10, 10, 10)))
    corner, lung, spine = volume[18, 1, 1], volume[18, 14, 8], volume[18, 25, 18]
    assert corner == pytest.approx(-1000, abs=50)
    assert lung == pytest.approx(-850, abs=170)
    assert spine > 300
