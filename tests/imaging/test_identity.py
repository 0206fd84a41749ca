from radwright.imaging.identity import person_marks
from radwright.imaging.volume import Description
from radwright.studies.study import Study


def test_a_patient_or_a_volume_links_studies_and_a_row_id_does_not(tmp_path):
    def marks(patient, image):
        return person_marks(Study("1", patient, image_names=(image,), folder=tmp_path))

    Description(volume="a.nii").write(tmp_path / "a.ct.json")
    assert marks("id 1", "a.ct.json") & marks("", "a.nii")
    assert marks("patient 7", "a.nii") & marks("patient 7", "b.nii")
    assert not marks("id 1", "a.ct.json") & marks("id 1", "missing.ct.json")
