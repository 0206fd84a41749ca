"""Whether a summary says only what its findings support. It needs no reference summary."""

from radwright.labels.faithfulness.check import check_summary
from radwright.labels.faithfulness.flags import KINDS, Flag

__all__ = ["KINDS", "Flag", "check_summary"]
