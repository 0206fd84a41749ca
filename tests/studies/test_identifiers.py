import pytest

from radwright.studies.identifiers import count_identifiers

LIKELY = {
    "name": [
        "Discussed with Dr. Doe.",
        "Discussed with Dr.J. O'Doe.",
        "DISCUSSED WITH DR. DOE.",
        "discussed with dr. doe .",
        "Mr Doe has a cough.",
        "Read with Jane Doe, MD.",
        "Patient name: DOE, JANE",
        "Electronically signed by Jane Doe",
    ],
    "date": [
        "Since 3/14/2020.",
        "Since 14.03.20.",
        "Since 2020-03-14.",
        "Since 03/2020.",
        "Since March 14, 2020.",
        "Since 14 Mar 2020.",
        "Since 14-MAR-20.",
        "Since October 2019.",
        "Seen on May 5.",
        "Seen on the 3rd of June.",
    ],
    "record number": ["MRN: 48213", "Accession # CR-20-4821", "Study 48213377.", "123-45-6789"],
}


@pytest.mark.parametrize(("kind", "text"), [(k, text) for k in LIKELY for text in LIKELY[k]])
def test_each_kind_is_found_as_itself(kind, text):
    assert count_identifiers([text]) == {**dict.fromkeys(LIKELY, 0), kind: 1, "any": 1}


@pytest.mark.parametrize(
    "text",
    [
        "Dr. XXXX XXXX was notified on XXXX. Dr. ___ was told. dr. xxxx was paged.",
        "Dr. [**Last Name 1234567**] on [**2101-3-4**]. Dr. <PERSON>. MRN: ___",
        "Patient name: XXXX XXXX. Discussed with Emergency staff.",
        "Swan-Ganz catheter, Kerley B lines, a Hill-Sachs lesion and a Port-A-Cath.",
        "MR Arthrography. Mild MR. No MS. Lesions are absent.",
        "It measures 3.5 x 2.1 x 1.2 cm, or 10/12/14 mm, or 12.10.15 mm.",
        "Fractures of ribs 5/6/7, of the 10/11/12 ribs, of ribs 10/11/12 and of 4-5-6.",
        "Discs L4/5 and T11-12. Series 3, image 12/240. Grade 2/3. BP 120/80.",
        "These 2 may be cysts, and there may be 3 more.",
        "ADC is 0.0012345. DLP 2019 mGy.cm.",
    ],
)
def test_placeholders_eponyms_sizes_and_levels_are_none(text):
    assert count_identifiers([text])["any"] == 0


def test_reports_are_counted_not_mentions():
    texts = iter(["Dr. Doe and Dr. Roe, 3/4/2020.", "Clear.", "On 3/4/2020."])
    assert count_identifiers(texts) == {"name": 1, "date": 2, "record number": 0, "any": 2}
