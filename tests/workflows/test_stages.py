from radwright.studies.table import parse_studies
from radwright.studies.table_files import write_table
from radwright.workflows.corpus import checked_stages


def test_no_stage_trains_on_a_patient_whom_another_holds_out(tmp_path):
    def table(name, splits):
        texts = {"findings": "The lungs are clear.", "impression": "Normal."}
        rows = [{"id": p, "patient_id": f"p{p}", "split": s, **texts} for p, s in splits.items()]
        write_table(tmp_path / name, rows)
        return parse_studies(tmp_path / name)

    broad = table("broad.csv", {"a": "train", "b": "train", "c": "val"})
    target = table("target.csv", {"a": "test", "c": "train", "d": "train"})
    stages = checked_stages([broad, target], "impression", "text")
    assert [[study.id for study in stage.train] for stage in stages] == [["b"], ["d"]]
