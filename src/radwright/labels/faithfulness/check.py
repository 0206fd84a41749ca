"""Comparing a summary with its findings."""

from radwright.labels.faithfulness.findings import check_findings
from radwright.labels.faithfulness.flags import Flag
from radwright.labels.faithfulness.measurements import check_measurements
from radwright.labels.faithfulness.reading import read
from radwright.labels.faithfulness.sides import check_sides
from radwright.labels.faithfulness.verdicts import check_verdicts
from radwright.labels.faithfulness.wording import check_wording


def check_summary(findings: str, summary: str) -> list[Flag]:
    """What `summary` says that `findings` do not support. An empty list means faithful."""
    found, claimed = read(findings), read(summary)
    flags = list(check_findings(found, claimed))
    for sentence in claimed.sentences:
        if sentence.unnamed_phrases:
            flags += check_wording(sentence.parse, sentence.unnamed_phrases, found.phrases)
    if named_sides := [side for side in claimed.sides if not side.implied]:
        flags += check_sides(found.sides, named_sides)
    if claimed.measurements:
        flags += check_measurements(found.measurements, claimed.measurements)
    flags += check_verdicts(claimed.verdicts, found.stated, claimed.stated)
    return list(dict.fromkeys(flags))
