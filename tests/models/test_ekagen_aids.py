"""EKAGen's classifier, prototypes, masks and distillation loss."""

import math

import pytest
import torch

from radwright.models.ekagen.diagnosis import Classifier, Diagnosis
from radwright.models.ekagen.distillation import distillation_loss
from radwright.models.ekagen.knowledge import Knowledge
from radwright.models.ekagen.masks import DIMMED, pixel_brightness, token_brightness
from radwright.models.ekagen.settings import EKAGenSettings
from radwright.models.ridge import FOLDS, UNSEEN, fold_of
from radwright.studies.study import Study


def fitted(features, labels):
    folds = torch.arange(len(labels)) % FOLDS
    classifier = Classifier(*features.shape[1:], labels.size(1))
    classifier.fit(list(features), labels, folds)
    return classifier, folds


def marked(count):
    """A class token and 2 × 2 patches. Two findings show in the first and the last patch."""
    labels = torch.rand(count, 2) < 0.3
    features = torch.randn(count, 5, 8)
    features[:, [1, 4]] += 6 * labels[..., None]
    return features, labels


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_a_patient_has_one_fold_and_only_training_studies_have_any():
    assert len({fold_of(Study(str(n), "patient 1", "train")) for n in range(20)}) == 1
    assert {fold_of(Study("a", f"patient {n}", "train")) for n in range(60)} == set(range(FOLDS))
    assert {fold_of(Study("a", "patient 1", split)) for split in ("val", "test", "")} == {UNSEEN}


def test_the_classifier_finds_new_findings_and_maps_their_places():
    classifier, _ = fitted(*marked(300))
    features, labels = marked(100)
    diagnosis = classifier(list(features), torch.full((100,), UNSEEN))
    assert (diagnosis.findings == labels).float().mean() > 0.95
    covered = diagnosis.heat.flatten(1) > 0.5
    assert covered[:, [0, 3]].equal(diagnosis.findings)
    assert not covered[:, [1, 2]].any()


def test_the_classifier_is_no_more_right_about_its_training_studies_than_chance_allows():
    features, labels = torch.randn(200, 5, 200), torch.rand(200, 1) < 0.5
    classifier, folds = fitted(features, labels)
    own, leaky = (classifier(list(features), each).findings for each in (folds, folds.roll(1)))
    assert (own == labels).float().mean() < 0.65
    assert (leaky == labels).float().mean() > 0.9
    assert own.sum() == labels.sum()


@pytest.mark.parametrize("count", [1, 20])
def test_a_finding_that_is_never_or_always_reported_is_never_or_always_predicted(count):
    labels = torch.tensor([[False, True]] * count)
    classifier, folds = fitted(torch.randn(count, 4, 8), labels)
    assert classifier(list(torch.randn(count, 4, 8)), folds).findings.equal(labels)


def told(knowledge, findings, fold):
    return knowledge(Diagnosis(torch.tensor([findings]), torch.tensor([fold]), None))[0]


def test_knowledge_is_the_mean_of_the_findings_and_never_from_a_studys_own_fold():
    texts = ["Large heart.", "Large heart and aorta.", "Small effusion.", "Clear lungs."]
    labels = torch.tensor([[True, False], [True, False], [False, True], [False, False]])
    knowledge = Knowledge(2)
    knowledge.fit(texts, labels, torch.arange(4))
    heart, effusion, normal = (told(knowledge, row, UNSEEN) for row in labels[1:].tolist())
    assert all(each.norm(dim=1).min() > 1 for each in (heart, effusion, normal))
    assert told(knowledge, [True, True], UNSEEN).allclose((heart + effusion) / 2, atol=1e-5)

    # Each of the two studies with a large heart is told the other's report.
    first, second = (told(knowledge, [True, False], fold) for fold in (0, 1))
    assert first[2].dist(first[-1]) > 1  # "and aorta"
    assert second[3].equal(second[-1])  # already over
    assert not told(knowledge, [False, True], 2).any()
    assert told(knowledge, [False, True], 1).equal(effusion)


def test_the_prototype_is_the_most_typical_report():
    texts = ["Globular silhouette.", "Large heart.", "Large heart now.", "Very large heart."]
    knowledge = Knowledge(1)
    knowledge.fit(texts, torch.ones(4, 1, dtype=torch.bool), torch.arange(4))
    assert knowledge.home_folds[0] == 1


def test_tokens_outside_a_wide_enough_map_are_dimmed():
    heat = torch.tensor([[[1, 0.3], [0.2, 0]], [[1, 0], [0, 0]], [[0, 0], [0, 0]]])
    brightness = token_brightness(heat, 5, EKAGenSettings(map_cut=0.25, min_cover=0.4))
    assert brightness.equal(torch.tensor([[1, 1, 1, DIMMED, DIMMED], [1] * 5, [1] * 5]))


def test_a_pixel_mask_is_dilated():
    heat = torch.zeros(1, 9, 9)
    heat[0, 4, 4] = 1
    expected = torch.full_like(heat, DIMMED)
    expected[0, 2:7, 2:7] = 1
    assert pixel_brightness(heat, 9, EKAGenSettings()).equal(expected)


def test_distillation_is_the_softened_divergence_from_the_teacher():
    student, teacher = torch.tensor([[0.5, 0.5]] * 2), torch.tensor([[81 / 82, 1 / 82]] * 2)
    divergence = 0.75 * math.log(0.75 / 0.5) + 0.25 * math.log(0.25 / 0.5)  # 81 is 3⁴
    loss = distillation_loss(student.log(), teacher.log())
    assert loss.item() == pytest.approx(2 * 16 * divergence, rel=1e-4)
