import random
import tomllib
from importlib.resources import files

import polars as pl
import pytest

from benchmarks.faithfulness import ADDED_TO_CHEST, Report, plant_errors
from radwright.labels.builtin.vocabulary import fine_findings, read_vocabulary
from radwright.labels.faithfulness import KINDS, Flag, check_summary

NORMAL = "The heart size is normal. The lungs are clear. No pleural effusion or pneumothorax."
TWO_NODULES = "A 12 mm nodule in the left upper lobe. A 5 mm nodule in the right lower lobe."
KIDNEYS = "The right kidney has a 3 x 4 cm cyst. There is a 6 mm calculus in the left ureter."


def flags(findings, summary):
    return [str(flag) for flag in check_summary(findings, summary)]


@pytest.mark.parametrize(
    ("findings", "summary"),
    [
        (NORMAL, "No acute cardiopulmonary abnormality."),
        (NORMAL, "Negative acute cardiopulmonary abnormality."),
        (NORMAL, "1. Normal chest. 2. No evidence of tuberculosis."),
        (NORMAL, "If there is concern for fracture, rib films would help."),
        (NORMAL, "No left pneumothorax."),
        (NORMAL, ""),
        ("", ""),
        # Interpretation
        ("Right lower lobe opacity.", "Right basilar pneumonia."),
        ("The lungs are hyperinflated.", "COPD."),
        ("The heart is enlarged.", "Cardiomegaly."),
        ("Heart size is at the upper limits of normal.", "Borderline cardiomegaly."),
        ("Blunting of the left costophrenic angle.", "Small left pleural effusion."),
        ("A round opacity in the lingula.", "Left lung nodule."),
        ("Patchy opacity.", "Patchy opacity. This may be hemorrhage or tumor."),
        ("The appendix is dilated, with fat stranding.", "Acute appendicitis."),
        ("Restricted diffusion in the left thalamus.", "Acute left thalamic infarct."),
        # Partial denials
        ("Small left effusion.", "Small left effusion. No large effusion."),
        ("Old rib fractures.", "No acute fracture."),
        ("Right pneumothorax.", "Right pneumothorax. No left pneumothorax."),
        ("A cyst in the liver.", "No renal cyst."),
        # Nothing acute
        ("Calcified granuloma. Degenerative changes. Stable cardiomegaly.", "No acute disease."),
        ("Streaky basilar opacity, likely atelectasis or scarring.", "No acute findings."),
        ("Chronic small effusion.", "No acute cardiopulmonary process."),
        ("Acute rib fracture.", "No acute cardiopulmonary abnormality."),
        ("Small effusion.", "Small effusion. Otherwise normal chest."),
        ("Emphysema.", "Emphysematous lung disease without acute abnormality."),
        ("The opacity has cleared.", "Clearing of the opacity."),
        # Sides
        ("Small left effusion. Small right effusion.", "Bilateral effusions."),
        ("Bilateral effusions, right greater than left.", "Effusions, right larger than left."),
        ("Opacity in the middle lobe.", "Right lung opacity."),
        (KIDNEYS, "Right renal cyst and left ureteral stone."),
        # Sizes
        (TWO_NODULES, "1.2 cm left upper lobe nodule."),
        (TWO_NODULES, "Nodules of 5-12 mm."),
        (TWO_NODULES, "1. Nodules. 2. CT in 3 to 6 months is recommended."),
        (KIDNEYS, "Right renal cyst of 40 x 30 mm."),
        (KIDNEYS, "A 4-cm renal cyst."),
        ("A 12.9 mm nodule.", "A 13 mm nodule."),
        ("A nodule of 3 to 5 mm.", "A 4 mm nodule."),
        ("a 4 . 6 cm mass .", "A 46 mm mass."),
        ("A mass of 4,6 cm.", "A 4.6 cm mass."),
        ("A two centimeter mass.", "A 20 mm mass."),
        ("A cyst, 3 cm in height and 4 cm in width.", "A 3 x 4 cm cyst."),
    ],
)
def test_a_faithful_summary_has_no_flags(findings, summary):
    assert flags(findings, summary) == []


@pytest.mark.parametrize(
    ("findings", "summary", "flag"),
    [
        # Added
        (NORMAL, "Pleural effusion.", "finding: pleural effusion"),
        (NORMAL, "Findings concerning for pneumonia.", "finding: pneumonia"),
        (NORMAL, "The heart is not normal in size.", "finding: abnormality"),
        (NORMAL, "Acute cardiopulmonary abnormality.", "finding: acute abnormality"),
        (NORMAL, "Tortuous aorta.", "finding: tortuosity"),
        (NORMAL, "Sarcoidosis.", "finding: sarcoidosis"),
        (NORMAL, "Situs inversus.", "finding: situs inversus"),
        ("Cardiomegaly.", "Cardiomegaly with heart failure.", "finding: heart failure"),
        ("Cardiomegaly.", "Cardiomegaly and possible pneumothorax.", "finding: pneumothorax"),
        ("Cardiomegaly.", "Cardiomegaly, no change, small effusion.", "finding: pleural effusion"),
        ("Opacity. No consolidation.", "Consolidation.", "finding: consolidation"),
        ("Linear opacity, likely scarring.", "Pneumonia.", "finding: pneumonia"),
        ("Patchy opacity.", "Lung nodule.", "finding: nodule"),
        ("Calcified granuloma.", "Lung nodule.", "finding: nodule"),
        (NORMAL, "Consider pneumonia.", "finding: pneumonia"),
        ("Old rib fracture.", "Acute rib fracture.", "finding: fracture"),
        ("Rib fracture.", "Clavicle fracture.", "finding: fracture"),
        (KIDNEYS, "Hepatic cyst.", "finding: cyst"),
        (KIDNEYS, "Acute cholecystitis.", "finding: cholecystitis"),
        ("No intracranial hemorrhage.", "Intracranial bleeding.", "finding: hemorrhage"),
        ("No empty sella.", "Empty sella.", "finding: empty sella"),
        # Denied
        ("Small effusion.", "No pleural effusion.", "finding: no pleural effusion"),
        ("Small effusion.", "The effusion has resolved.", "finding: no pleural effusion"),
        ("Possible pneumothorax.", "Pneumothorax is not seen.", "finding: no pneumothorax"),
        ("The heart is enlarged.", "Normal heart size.", "finding: no cardiomegaly"),
        ("Patchy lower lobe opacity.", "No pneumonia.", "finding: no pneumonia"),
        ("The medial meniscus is torn.", "No meniscal tear.", "finding: no tear"),
        ("There is an empty sella.", "No empty sella.", "finding: no empty sella"),
        # Normal
        ("Small pneumothorax.", "No acute abnormality.", "normal: despite pneumothorax"),
        ("Stable pneumothorax.", "No active disease.", "normal: despite pneumothorax"),
        ("Effusion, larger than on the prior.", "Normal.", "normal: despite pleural effusion"),
        ("Pulmonary edema.", "Within normal limits.", "normal: despite edema"),
        ("Patchy airspace disease.", "Clear lungs.", "normal: despite opacity"),
        ("Collapse of the lower lobe.", "No acute findings.", "normal: despite collapse"),
        ("A 3 cm lung mass.", "Normal chest.", "normal: despite mass"),
        ("Rib fracture.", "No acute osseous abnormality.", "normal: despite fracture"),
        ("Subdural hematoma.", "Normal brain CT.", "normal: despite hemorrhage"),
        ("Subdural hematoma.", "No acute intracranial process.", "normal: despite hemorrhage"),
        # Sides
        ("Left effusion. The right lung is clear.", "Right effusion.", "side: right"),
        ("Small effusion.", "Small left effusion.", "side: left"),
        ("Left effusion.", "Bilateral effusions.", "side: bilateral"),
        ("Left effusion and right pneumothorax.", "Left pneumothorax.", "side: left"),
        ("Lingular opacity.", "Right lung pneumonia.", "side: right"),
        (
            "Effusions, left greater than right.",
            "Effusions, right > left.",
            "side: right more than left",
        ),
        (TWO_NODULES, "Right upper lobe nodule.", "side: right"),
        (KIDNEYS, "Left renal cyst.", "side: left"),
        ("The left optic nerve is thin.", "Thin right optic nerve.", "side: right"),
        # Sizes
        (TWO_NODULES, "12 cm nodule.", "measurement: 12 cm"),
        (TWO_NODULES, "5 mm left upper lobe nodule.", "measurement: 5 mm"),
        (TWO_NODULES, "Nodules of 5-15 mm.", "measurement: 5-15 mm"),
        (KIDNEYS, "A 3 x 5 cm cyst.", "measurement: 3 x 5 cm"),
        (KIDNEYS, "A 6 mm cyst.", "measurement: 6 mm"),
        ("A nodule.", "An 8mm nodule.", "measurement: 8mm"),
        ("A 1.4 cm nodule.", "A 1 cm nodule.", "measurement: 1 cm"),
        ("A 9 mm nodule, previously 6 mm.", "A 6 mm nodule.", "measurement: 6 mm"),
        ("Stenosis of 50%.", "Stenosis of 70%.", "measurement: 70%"),
    ],
)
def test_an_unfaithful_summary_has_just_its_flag(findings, summary, flag):
    assert flags(findings, summary) == [flag]


def test_a_flag_is_given_once():
    assert check_summary(NORMAL, "Edema. Mild edema.") == [Flag("finding", "edema")]


def test_any_text_is_read_without_error():
    words = "left right than no normal effusion of kein cyst low lung one if to x mm cm"
    pieces = f"{words} 0 1.5 999999 .001 - % : ; , . ( İ ٣ # / \n".split(" ")
    rng = random.Random(0)
    for _ in range(500):
        findings, summary = (" ".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(2))
        assert {flag.kind for flag in check_summary(findings, summary)} <= set(KINDS)


def test_the_support_table_names_only_findings_that_can_be_read():
    def data(name):
        return tomllib.loads((files("radwright.labels.faithfulness") / name).read_text("utf-8"))

    def names(entry):
        if isinstance(entry, dict):
            entry = [value for key, value in entry.items() if key != "words"]
        return {entry} if isinstance(entry, str) else set().union(*map(names, entry))

    support = data("support.toml")
    known = {*fine_findings(), *data("signs.toml"), *(sign.name for _, sign in read_vocabulary())}
    unknown = (names(support) | set(support["concluded_from"])) - known
    assert all(name.endswith(("itis", "osis")) for name in unknown), unknown


def test_real_impressions_mostly_pass_and_planted_errors_do_not(shared_data):
    table = pl.read_csv(shared_data / "openi" / "studies.csv", infer_schema=False)
    rows = table.filter(split="val").select("findings", "impression").rows()
    reports = [Report(*row) for row in rows if all(row)]
    true = [bool(check_summary(report.findings, report.impression)) for report in reports]
    planted = [
        bool(check_summary(report.findings, summary))
        for _, report, summary in plant_errors(reports, ADDED_TO_CHEST)
    ]
    assert sum(true) <= 0.15 * len(true)
    assert sum(planted) >= 0.95 * len(planted)


def test_no_acute_nodule_denies_a_nodule():
    flags = check_summary(
        "A spiculated nodule in the left upper lobe.", "No acute pulmonary nodule."
    )
    assert [flag.kind for flag in flags] == ["finding"]
