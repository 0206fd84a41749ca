"""A phantom's report.

As in real reports, there are few ways to say that all is well and many to state a finding. So the
single likeliest report is often the normal one even when a finding is likelier than not, which is
the fault that alignment mends.
"""

from dataclasses import dataclass

import numpy as np

from radwright.imaging.phantoms.case import Abnormality, Case

_GRADES = [["slight", "subtle", "mild", "minimal"], ["moderate", "definite"], ["marked", "obvious"]]
_FRAMES = ["{}.", "There is {}.", "{} is present.", "{} is seen.", "{} is noted.", "Note {}."]


@dataclass(frozen=True)
class Wording:
    names: dict[str, list[str]]
    """The ways to name each finding."""
    normal: dict[tuple[str, ...], str]
    """In the report's order, what is said when none of a group of findings is there."""
    closings: list[str]

    def describe(self, case: Case, rng: np.random.Generator) -> str:
        sentences = []
        for findings, normal in self.normal.items():
            stated = [self._state(name, case[name], rng) for name in findings if name in case]
            sentences += stated or [normal]
        return " ".join([*sentences, rng.choice(self.closings)]).strip()

    def _state(self, finding: str, found: Abnormality, rng: np.random.Generator) -> str:
        grade = rng.choice(_GRADES[int(len(_GRADES) * found.severity)])
        name = rng.choice(self.names[finding]).format(side=found.side)
        return str(rng.choice(_FRAMES)).format(f"{grade} {name}").capitalize()
