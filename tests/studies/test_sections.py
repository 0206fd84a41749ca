import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.sections import check_headed
from radwright.studies.sections import split_sections

MIMIC = """\
 WET READ: ___ ___ 3:05 PM
  IMPRESSION: Possible pneumothorax.
 ______________________________________________________________________________
                                 FINAL REPORT
 EXAMINATION:  CHEST (PA AND LAT)
\x20
 INDICATION:  ___ year old with cough
 // eval for pneumonia
\x20
 TECHNIQUE:  Chest PA and lateral
\x20
 COMPARISON:  ___
\x20
 FINDINGS:\x20
\x20
 The heart is enlarged.  A small effusion lies at the left base, beside the
 PICC.  There are no other
 findings
\x20
 No pneumothorax.
\x20
 IMPRESSION:\x20
\x20
 1.  Cardiomegaly with a small
 effusion.
 2.  PICC in place.
\x20
 NOTIFICATION:  Discussed with Dr. ___ at 3:10 PM.
"""


def sections(report, **options):
    return tuple(split_sections(report, **options).values())


@pytest.mark.parametrize("as_mimic", [False, True])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_wrapped_report_below_a_wet_read(as_mimic, line_end):
    assert split_sections(MIMIC.replace("\n", line_end), as_mimic=as_mimic) == {
        "indication": "___ year old with cough // eval for pneumonia",
        "findings": "The heart is enlarged.  A small effusion lies at the left base, beside the "
        "PICC.  There are no other findings\n\nNo pneumothorax.",
        "impression": "1.  Cardiomegaly with a small effusion. 2.  PICC in place.",
    }


@pytest.mark.parametrize(
    "report",
    [
        "FINDINGS: A. IMPRESSION: B.",
        "Findings:A.Impression:B.",
        "findings : A.\nimpression : B.",
        "Findings\nA.\nConclusion\nB.",
        "IMPRESSION: B.\nFINDINGS: A.",
        "## Findings\nA.\n\n## Impression\nB.",
        "**Findings:** A.\n**Conclusion**: B.",
        "**Findings** A.\n**Impression** B.",
        "FINDINGS\n--------\nA.\n\nIMPRESSION\n==========\nB.",
        "1. Results: A.\n2. Conclusions: B.",
        "III. FINDINGS\nA.\nIV) DIAGNOSTIC IMPRESSION(S)\nB.",
        "[FINDINGS] A.\n[IMPRESSION] B.",
        "Findings - A.\nImpression – B.",
        " FINDGINS: A.\n IMPRESSON: B.",
        " FINSINGS: A.\n MPRESSION: B.",
        " CHEST, TWO VIEWS: A.\n IMPRESSION; B.",
        " COMPARISON: None.\n \n PORTABLE AP CHEST RADIOGRAPH: A.\n \n CONCLUSION: B.",
        " PA AND LATERAL: Done upright.\n FINDINGS: A.\n IMPRESSION: B.",
        "Examination description: A.\nAssessment: B.",
        "Findings and assessment: A.\nSummary: B.",
        "Findings: A.\nFindings and impression: B.",
        "Findings: A.\nDiagnosis: B.",
        "Technique: Helical.\nDiagnosis:\nA.\nConclusion: B.",
        "Chest X-ray\nComparison: None\nA.\nOpinion: B.",
        "FINDINGS:\nComparison: None.\nA.\nIMPRESSION: B.",
        "FINDINGS: A.\nIMPRESSION: B.\nRECOMMENDATION(S): CT.\n\nAnd a biopsy.",
        "FINDINGS: A.\nIMPRESSION: B.\nElectronically signed by X on 1/2/2020\nPage 1",
        "FINDINGS: A.\nIMPRESSION: B.\nADDENDUM: The ward was called.",
        "FINDINGS: A.\nIMPRESSION: Wrong.\nADDENDUM\nIMPRESSION: B.",
        "FINAL ADDENDUM\n IMPRESSION: C.\n ______\n FINAL REPORT\n FINDINGS: A.\n IMPRESSION: B.",
        "FINDINGS: A.\nIMPRESSION: B.\nIMPRESSION: B.\nIMPRESSION:\n*** Final Report ***",
    ],
)
def test_house_styles(report):
    assert sections(report) == ("", "A.", "B.")


@pytest.mark.parametrize(
    "findings",
    [
        "Lungs: Clear.\nHeart: Normal.",
        "CHEST: Clear.\nBONE FINDINGS: None.\nBONE AGE: 12 years.",
        "Clear.\nAdditional findings: A hernia.",
        "Clear.\nLateral view: An effusion.",
        "T12 is wedged.\nCompression: Mild.\nOcclusion: None.",
        "Clear.\nComment: Rotated.",
        "- Clear\n- History of asthma\nNormal findings\nPortable technique\nNo mass",
        "There is an endplate impression at L3. Seen at 3:30, ratio 1:2.",
    ],
)
def test_sub_headings_and_prose_stay_in_the_findings(findings):
    assert sections(f"FINDINGS:\n{findings}\nIMPRESSION: B.") == ("", findings, "B.")


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ("", ("", "", "")),
        ("Chest film shows pneumonia", ("", "Chest film shows pneumonia", "")),
        ("No acute findings: all clear.", ("", "No acute findings: all clear.", "")),
        ("FINAL REPORT\n IMPRESSION: B.", ("", "", "B.")),
        ("Chest X-ray, two views\nIMPRESSION: B.", ("", "", "B.")),
        ("AP CHEST, 5:30 A.M.\nIMPRESSION: AP chest: B.", ("", "", "AP chest: B.")),
        ("LARGE EFFUSION. IMPRESSION: B.", ("", "LARGE EFFUSION.", "B.")),
        ("FINDINGS AND IMPRESSION: A.", ("", "A.", "")),
        ("HISTORY: COUGH FINDINGS: CLEAR IMPRESSION: NORMAL", ("COUGH", "CLEAR", "NORMAL")),
        ("Reason for exam\nCough.\n\nA.\n\nImpression\nB.", ("Cough.", "A.", "B.")),
        ("Diagnosis: Asthma\nFindings: A.", ("Asthma", "A.", "")),
        ("History: Cough. Fever. Lungs are clear.", ("Cough. Fever.", "Lungs are clear.", "")),
        ("History: Cough. Rule out edema. Impression: B.", ("Cough. Rule out edema.", "", "B.")),
        ("Impression: 1. Mass. Recommendation: CT. 2. Edema.", ("", "", "1. Mass. 2. Edema.")),
        ("FINDINGS: A.\nIMPRESSION: B.\nFINDINGS: C.\nIMPRESSION: D.", ("", "A. C.", "B. D.")),
    ],
)
def test_missing_joint_and_repeated_sections(report, expected):
    assert sections(report) == expected


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (" FINDINGS AND IMPRESSION: A.", ("", "", "A.")),
        (" FINDINGS/IMPRESSION: A.", ("", "", "A.")),
        (" IMPRESSION: A.\n IMPRESSION: B.\n IMPRESSION:", ("", "", "B.")),
        (" HISTORY: Cough.\n \n Lungs are clear.", ("Cough.\n\nLungs are clear.", "", "")),
        (" PA AND LATERAL: A.\n IMPRESSION: B.", ("", "A.", "B.")),
    ],
)
def test_sections_as_mimic_picks_them(report, expected):
    assert sections(report, as_mimic=True) == expected


@given(st.lists(st.sampled_from(["Findings", "IMPRESSION", "CT", "1", *":.\n\r *#-_a"])))
def test_no_character_is_invented(pieces):
    report = "".join(pieces)
    assert set("".join(sections(report))) <= {*report, " ", "\n"}


def test_parrot_reports_with_both_headers_get_both_sections(shared_data):
    reports = pl.read_csv(shared_data / "parrot/whole_reports.csv").filter(split="train")
    counts = check_headed(reports["text"].to_list())
    assert min(counts.values()) >= 0.98 * counts["both headers"] > 300
