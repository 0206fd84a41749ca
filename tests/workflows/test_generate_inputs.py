import io
import sys

from radwright.core import processes
from radwright.studies.study import Study
from radwright.workflows.generate_inputs import read_inputs


def test_a_later_process_takes_standard_input_from_the_first(monkeypatch):
    first = Study("stdin", findings="The lungs are clear.")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))  # the first has drained it
    monkeypatch.setattr(processes, "from_first", lambda _: first)
    assert read_inputs(["-"], None, "text", None, None) == [first]
