"""Taking the comparison out of a sentence, and leaving the finding."""

import re

from radwright.studies.hindsight import rules
from radwright.studies.hindsight.clauses import Clause, has_verb, join_clauses, split_clauses
from radwright.studies.hindsight.patterns import Pattern
from radwright.studies.hindsight.phrases import (
    ANY_EARLIER_EXAM,
    DEVICE,
    EARLIER_EXAM,
    says_nothing,
)

# Most sentences have none of these, and need no further look.
_CUE = re.compile(
    r"prior|previous|stab|chang|inter[vi]|again|compar|since|new|persist|improv|wors|creas|resol"
    r"|remain|re-?demon|re-?ident|continu|longer|similar|remov|still|gress|now|earlier|before|last"
    r"|clear(?:ed|ing|ance)|develop|tubat|larger|smaller|withdrawn|preceding|recent"
    r"|differen|dating|enlarging|yesterday|\d{4}|_|outside|(?:has|have) "
)
_ADVICE = Pattern(
    r"\b(?:recommend\w*|consider|advised?|if|should|would|follow[- ]?up(?! (?:study|exam))|please"
    r"|(?:is|are) suggested|to (?:ensure|document|confirm|assess|evaluate|establish|exclude)"
    r"|be (?:useful|helpful|obtained|performed))\b"
)
_MENTION = Pattern(rf"\b(?:{EARLIER_EXAM}|(?:on|in) {ANY_EARLIER_EXAM})")
_DEVICE = Pattern(DEVICE)
_LEADING_STATE = Pattern(r"^(?:stable|unchanged|persistent|new) (?!and|or|but)")
_LEADING_ARTICLE = Pattern(r"^the ")
_PLURAL = Pattern(r"^(?:are|were|have|appear|remain|seem|persist)\b")


def is_comparison(sentence: str) -> bool:
    if not _CUE.search(sentence.lower()):
        return False
    is_mentioned = bool(_MENTION.search(sentence) and not _ADVICE.search(sentence))
    return is_mentioned or without_comparison(sentence) != sentence


def without_comparison(sentence: str) -> str:
    """Rewrite a sentence that has single spaces and no full stop. Advice is left alone."""
    if not _CUE.search(sentence.lower()):
        return sentence
    if advice := _ADVICE.search(sentence):
        return _rewrite_before_advice(sentence, advice.start())

    marked = rules.MARKED_VERBS.sub(_marked_predicate, rules.MARKS.sub(rules.MARK, sentence))
    clauses = split_clauses(_apply(rules.SENTENCE_RULES, marked))
    rewritten = join_clauses(_rewrite_clauses(clauses))
    if rewritten == sentence:
        return sentence
    return "" if says_nothing(rewritten) else rewritten.rstrip(",")


def _rewrite_before_advice(sentence: str, advice: int) -> str:
    """Advice may name earlier studies and "resolution" without knowing of either."""
    cut = max(sentence.rfind(mark, 0, advice) for mark in (", ", "; ", " for which "))
    if cut < 0 or sentence.lower().startswith(("comparison", "correlation")):
        return _LEADING_STATE.sub("", sentence)
    stated = without_comparison(sentence[:cut])
    return stated + sentence[cut:] if stated else sentence[cut:].lstrip(",; ")


def _marked_predicate(found: re.Match[str]) -> str:
    return f"{_to_be(found[0])} {rules.MARK}"


def _to_be(verb: str) -> str:
    return "are" if _PLURAL.search(verb) else "is"


def _rewrite_clauses(clauses: list[Clause]) -> list[Clause]:
    kept: list[Clause] = []
    is_gone = is_empty = False
    for clause, following in zip(clauses, [*clauses[1:], Clause("", "")], strict=True):
        if is_gone := (is_gone and clause.extends_last) or _is_gone(clause):
            continue
        leads_on = following.link in ("and", "but") and has_verb(following.text)
        text = _rewrite_clause(clause.text, needs_verb=bool(kept) or leads_on)
        is_empty = (is_empty or text != clause.text) and says_nothing(text)
        if not is_empty:
            kept.append(clause._replace(text=text))
    return kept


def _is_gone(clause: Clause) -> bool:
    """Whether it tells of something that is not in this study."""
    text = f"no {clause.text}" if clause.link == "without" else clause.text
    was_removed = rules.REMOVED.search(text) and _DEVICE.search(text)
    return bool(was_removed or rules.GONE.search(text))


def _rewrite_clause(text: str, *, needs_verb: bool) -> str:
    """Alone, "the effusion is stable" leaves "effusion". Beside others it "is present"."""
    text = _apply(rules.CLAUSE_RULES, text)
    if predicate := rules.PREDICATE.search(text):
        subject, rest = text[: predicate.start()], text[predicate.end() :]
        if not rest and subject.lower().startswith(("this ", "these ")):
            return ""  # an earlier sentence names it
        if needs_verb and subject:
            text = f"{subject} {_to_be(predicate['verb'])} present{rest}"
        else:
            text = _LEADING_ARTICLE.sub("", subject) + rest
    return rules.ADJECTIVE.sub(_without_adjective, text).strip()


def _without_adjective(found: re.Match[str]) -> str:
    article, following = found["article"], found["next"]
    if not article:
        return following
    return f"{article[0]}{'n' * (following.lower() in tuple('aeiou8'))} {following}"


def _apply(table: list[tuple[Pattern, str]], text: str) -> str:
    for rule, replacement in table:
        text = rule.sub(replacement, text)
    return text
