"""A sentence as clauses, so that one can go while the others still read well."""

import re
from collections.abc import Iterable
from typing import NamedTuple

VERB = (
    r"(?:is|are|was|were|ha[sd]|have|appears?|remains?|persists?|shows?|demonstrates?|measures?"
    r"|terminates?|projects?|extends|courses|lies|ends|overlies|represents?|reflects?|suggests?"
    r"|may|might|could|would|should|will)"
)

_VERB = re.compile(rf"\b{VERB}\b", re.IGNORECASE)
_JOINT = re.compile(
    r"([;,] (?:(?:and|but|with|without|although|though|while|however,?) )?| - "
    r"| (?:and|but|without|although|though|while) "
    r"|(?<!consistent)(?<!compatible)(?<!associated)(?<!keeping)(?<!along)(?<!comparison) with )",
    re.IGNORECASE,
)
_OPENS_CLAUSE = re.compile(
    r"(?:there|which|this|it|no|unchanged|interval|placement|insertion"
    r"|development|removal|resolution|improvement|worsening|increase|decrease|residual)\b",
    re.IGNORECASE,
)
_OWN_SUBJECT = re.compile(r"the .{1,80} (?:is|has)\b", re.IGNORECASE)
_LOOSE_JOINTS = (",", "and", "with", "without")


class Clause(NamedTuple):
    joint: str
    """What links it to the clause before, such as ", but "."""
    text: str

    @property
    def link(self) -> str:
        """The joint's word, or else its mark."""
        return self.joint.lower().strip(",; ") or self.joint.strip()

    @property
    def extends_last(self) -> bool:
        """Whether it only lengthens a list or a description, and so shares its fate."""
        stands_alone = has_verb(self.text) or _OPENS_CLAUSE.match(self.text)
        has_no_subject = _VERB.match(self.text) or self.text.startswith("which")
        return self.link in (",", "and") and bool(has_no_subject or not stands_alone)


def has_verb(text: str) -> bool:
    return bool(_VERB.search(text))


def split_clauses(sentence: str) -> list[Clause]:
    """Cut at commas and conjunctions, but not within a subject such as "The tube and the line"."""
    parts = ["", *_JOINT.split(sentence)]
    clauses: list[Clause] = []
    awaits_verb = True
    for clause in map(Clause, parts[::2], parts[1::2]):
        if awaits_verb and has_verb(clause.text):
            awaits_verb = False
            if _ends_subject(clause, clauses):
                clause, clauses = Clause("", join_clauses([*clauses, clause])), []
        elif clause.link == "and" and clause.extends_last and not has_verb(clause.text):
            last = clauses.pop()
            clause = last._replace(text=last.text + clause.joint + clause.text)
        clauses.append(clause)
    return clauses


def join_clauses(clauses: Iterable[Clause]) -> str:
    pieces: list[str] = []
    for clause in clauses:
        opener = "no " if clause.link == "without" else ""
        pieces += [clause.joint if pieces else opener, clause.text]
    return "".join(pieces)


def _ends_subject(clause: Clause, earlier: list[Clause]) -> bool:
    if _OPENS_CLAUSE.match(clause.text) or any(c.link not in _LOOSE_JOINTS for c in earlier[1:]):
        return False
    if clause.link == "and" and _OWN_SUBJECT.match(clause.text):
        return False
    return bool(_VERB.match(clause.text)) if clause.link == "," else clause.link in _LOOSE_JOINTS
