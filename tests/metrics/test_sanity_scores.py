import radwright
from radwright.studies.table_files import write_table


def test_incoherent_reports_and_kept_normals_are_counted(tmp_path):
    rows = [
        ("The lungs are clear.", "No pneumothorax. No pneumothorax."),
        ("The lungs are clear.", "Atelectasis. The lungs are clear."),
        ("The lungs are clear.", "Normal chest."),
        ("Cardiomegaly.", "Normal chest."),
    ]
    table, written = tmp_path / "studies.csv", tmp_path / "written.csv"
    studies = [{"id": str(n), "split": "test", "findings": row[0]} for n, row in enumerate(rows)]
    write_table(table, studies)
    write_table(written, [{"id": str(n), "text": row[1]} for n, row in enumerate(rows)])
    scores = radwright.evaluate(written, table, metrics=["coherence", "normals_kept"]).scores
    assert scores["incoherent_rate"].value == 2 / 4
    assert scores["normals_kept"].value == 2 / 3
