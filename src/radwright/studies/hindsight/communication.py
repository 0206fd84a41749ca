"""Statements that somebody was called or told."""

import re
from itertools import takewhile

from radwright.studies.hindsight.clauses import join_clauses, split_clauses

_PERSON = (
    r"(?:drs?|doctor|physicians?|clinicians?|providers?|team|nurse|rn|np|m\.?d|resident|surgeon"
    r"|staff|service|ward|department|office|colleagues?|referrer|attending|intern|e[dr]|icu)"
)
# Most sentences have none of these, and need no further look.
_CUE = re.compile(
    r"discuss|phon|call|page|notif|commun|inform|relay|convey|mail|fax|read|aware|alert|acknow"
    r"|spoke|report|critic|discover|messag|review|contact|told"
)
_COMMUNICATION = re.compile(
    r"\b(?:(?:by|via|over the|per) (?:tele)?phone|(?:tele)?phoned|(?:tele)?phone (?:call|report)"
    r"|notif(?:y|ied|ication)|paged|e-?mail(?:ed)?|faxed"
    r"|relayed|conveyed|read[- ]?back|wet read|made aware|acknowledged|spoke (?:with|to)"
    r"|(?:was|were|been|be|results?|findings?) (?:\w+ly )?(?:communicated|called (?:in|to|by))"
    r"|results? called|(?:findings?|results?|recommendations?) (?:was|were) discussed(?! above)"
    r"|(?<!not )discussed (?!above|below|in the|earlier|previously)(?:\S+ ){0,8}?with"
    r"|critical (?:results?|findings?) (?:\w+ )?(?:communication|dashboard|system)"
    r"|minutes? (?:after|of|following) (?:the |their )?discovery|time of discovery"
    r"|(?:communicated|called|reported|reviewed|messaged?|discussion)(?: \S+){0,3}? (?:to|with) "
    rf"(?:\S+ ){{0,3}}?(?:{_PERSON}|_+|x{{4}} (?:at|on|by))"
    rf"|{_PERSON}\b\S* (?:\S+ ){{0,4}}?(?:called|informed|alerted|contacted|told|aware))\b"
)
_ABOUT_THE_CALL = re.compile(
    rf"\b(?:{_PERSON}|findings?|results?|this|these|case|report|[ap]\.?m|hours|discuss\w+"
    r"|reviewed|spoke|communicat\w+)\b|\d:\d\d",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(r"(?:at|on|upon|after|as|per|because|due|given)\b", re.IGNORECASE)
_ASIDE = re.compile(r" ?\(([^()]{1,200})\)")


def is_communication(sentence: str) -> bool:
    lowered = sentence.lower()
    return bool(_CUE.search(lowered) and _COMMUNICATION.search(lowered))


def without_communication(sentence: str) -> str:
    """What the sentence states before it turns to the call, which is usually nothing."""
    if not is_communication(sentence):
        return sentence
    sentence = _ASIDE.sub(lambda aside: "" if is_communication(aside[1]) else aside[0], sentence)
    if not is_communication(sentence):
        return sentence
    clauses = takewhile(
        lambda clause: not (is_communication(clause.text) or _ABOUT_THE_CALL.search(clause.text)),
        split_clauses(sentence)[:-1],
    )
    stated = join_clauses(clauses)
    return "" if _LEAD_IN.match(stated) else stated
