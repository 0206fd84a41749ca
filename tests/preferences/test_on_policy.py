from pathlib import Path

import numpy as np

from radwright.labels import load_labeler
from radwright.preferences.on_policy import OnPolicySettings, draw_studies, pair_samples
from radwright.studies.study import Study

TRUE = "Small left pleural effusion. Heart size is normal. The spine is intact."
MISSING = "Heart size is normal. No pneumothorax or pleural effusion is seen on this study."
INVENTING = "Cardiomegaly. Right pneumothorax."
RIGHT = "Pleural effusion."


def study(findings=TRUE, impression="", id="1"):
    return Study(id, id, "train", (), Path(), findings=findings, impression=impression)


def pairs(samples, **settings):
    chosen = OnPolicySettings(**settings)
    return pair_samples([study()], [samples], "findings", load_labeler(), chosen)


def test_the_sample_with_most_faults_is_rejected():
    (pair,) = pairs([RIGHT, MISSING, INVENTING], chosen="truth")
    assert (pair.chosen, pair.rejected) == (TRUE, INVENTING)
    assert (pair.missed, pair.invented) == (["Pleural Effusion"], ["Cardiomegaly", "Pneumothorax"])


def test_a_correction_keeps_what_was_right_and_about_its_length():
    (pair,) = pairs([MISSING])
    assert pair.chosen == "Heart size is normal. Small left pleural effusion. The spine is intact."
    assert pair.sub_preferred == "Heart size is normal."
    assert pair.removed_sentences == ["No pneumothorax or pleural effusion is seen on this study."]


def test_the_best_sample_is_chosen_only_if_it_is_better():
    assert pairs([MISSING, RIGHT], chosen="best")[0].chosen == RIGHT
    assert pairs([MISSING, MISSING], chosen="best")[0].chosen == TRUE


def test_of_equally_wrong_samples_the_one_nearest_the_true_length_is_rejected():
    assert pairs(["Normal chest.", MISSING, MISSING * 3])[0].rejected == MISSING


def test_right_or_empty_samples_give_no_pair():
    assert pairs([RIGHT, TRUE]) == pairs([""]) == []


def test_a_summary_is_not_rejected_for_what_its_findings_support():
    studies = [study("Mild cardiomegaly. No pneumothorax.", "No acute disease.")] * 2
    samples = [["Mild cardiomegaly."], ["Right pneumothorax."]]
    built = pair_samples(
        studies, samples, "impression", load_labeler(), OnPolicySettings(), summaries=True
    )
    assert [pair.rejected for pair in built] == ["Right pneumothorax."]


def test_a_round_caps_its_normal_share_and_its_size():
    studies = [study(TRUE if n < 9 else "Normal chest.", id=str(n)) for n in range(40)]

    def drawn(**settings):
        chosen, rng = OnPolicySettings(**settings), np.random.default_rng(0)
        return [s.findings for s in draw_studies(studies, "findings", load_labeler(), chosen, rng)]

    assert drawn(normal_share=0.25) == [TRUE] * 9 + ["Normal chest."] * 3
    assert len(drawn(studies=4)) == 4


def corrected(truth, sample):
    (pair,) = pair_samples(
        [study(truth)], [[sample]], "findings", load_labeler(), OnPolicySettings()
    )
    return pair.chosen


def test_a_correction_puts_the_side_right_too():
    truth = "Small left effusion. Cardiomegaly."
    assert corrected(truth, "Large right effusion.") == "Cardiomegaly. Small left effusion."


def test_the_true_report_is_chosen_where_its_sentences_cannot_mend_the_sample():
    truth = "Small left effusion. Cardiomegaly without right effusion."
    assert corrected(truth, "Small left effusion.") == truth


def test_filling_up_repeats_nothing_in_another_spelling():
    sample = "no pneumothorax . there is no pleural effusion on either side of the chest ."
    assert corrected("Effusion. No pneumothorax.", sample) == "no pneumothorax . Effusion."
