"""Rewriting rules for comparisons, in the order in which they apply.

First each way to say "stable", "new" or "larger than before" becomes `MARK`, so that the later
rules have one word to know.
"""

from radwright.studies.hindsight.clauses import VERB
from radwright.studies.hindsight.patterns import Pattern
from radwright.studies.hindsight.phrases import (
    AMOUNT,
    ANY_EARLIER_EXAM,
    BEFORE_DISEASE,
    CHANGED,
    CHANGED_SINCE,
    DEGREE,
    DEVICE,
    DISEASE,
    EARLIER_EXAM,
    IN_ASPECT,
    REFERENCE,
    REFERENCE_CUE,
    SEEN,
    STATE,
    WHEN,
)

MARK = "unchanged"

_THERE_IS = r"(?:there(?: is| are| was|(?: has| have|'s)(?: also)? been) )?"
_OF = (
    r"(?: (?:in|of)(?: the)?(?: (?:size|appearance|position|extent|degree|severity)"
    r"(?: (?:and|or) \w+)? of(?: the)?)?)"
)
_SHIFT = r"(?:change|increase|decrease|improvement|worsening|progression|reduction|growth)"
_BE = r"(?:is|are|was|were|appears?(?: to be)?|remains?|seems?|(?:has|have) (?:been|remained))"
_MOVED = (
    r"been (?:\w+ly )?(?:placed|inserted|advanced|repositioned|pulled back|retracted|exchanged"
    r"|withdrawn(?=,| and| to))"
)
_SIZE = r"[\d.]{1,6}(?: ?x ?[\d.]{1,6}){0,2} ?[cm]m\b"
_GROWTH = rf"{DISEASE}|nodul|mass|lesion|opacit"
_ENDS_PREDICATE = (
    r"(?=$|[,;:)]| (?:in|into|at|on|to|with|within|without|along|over|and|but|when|given|since|as"
    r"|compared|from|slightly|somewhat|considerably|allowing|measuring|x{4})\b)"
)
_DESCRIBED = (
    r"(?:\w+ly |top |most |upper |still )?(?:normal|within|unremarkable|enlarged|intact|clear"
    r"|upper limits|borderline|tortuous|midline|consistent|compatible|noted)\b"
)

_ANY_CHANGE = (
    rf"{AMOUNT}(?:(?:interval|short-term) {_SHIFT}s?|change|improvement|worsening|progression"
    r"|(?:in|de)crease(?= in (?:the )?size)|changes(?=$|[,;]))\b"
)
_NO_CHANGE = rf"^{_THERE_IS}(?:no|little) (?:evidence of )?{_ANY_CHANGE}"
_AND = r"(?:,? and|,? but|,)"

MARKS = Pattern(
    rf"\b(?<!-){DEGREE}(?:{CHANGED_SINCE}|{STATE}"
    r"|in (?:\w+ly )?(?:stable|unchanged|similar) position"
    rf"|(?:(?:not|better|well|as|already|more|\w+ly) ){{0,3}}{SEEN} "
    rf"(?:(?:on|in) {ANY_EARLIER_EXAM}|previously)"
    r"|(?:partially|partly|nearly|almost|largely|mostly|not|incompletely) (?:\w+ly )?"
    r"(?:resolved|cleared))(?![\w-])"
)
# These become "is" or "are" and the mark.
MARKED_VERBS = Pattern(
    rf"\b(?:(?:has|have)(?: not)? {DEGREE}(?:{CHANGED}{IN_ASPECT}|{MARK}|{_MOVED})"
    r"(?: slightly| somewhat| considerably)?|(?:is|are) (?:again )?re-?demonstrated"
    rf"|persists?|(?:is|are|appears?) {DEGREE}(?:similar{IN_ASPECT}|worse)$"
    rf"|remains?(?=$|[,;])){_ENDS_PREDICATE}"
)
_ASIDE = Pattern(
    rf" \((?:{MARK}|{REFERENCE}|(?:previously|prior|was):? \d[^()]{{1,40}})\)", cue=r" \("
)
_LOOK_BACK = Pattern(
    rf"^(?:overall,? )?{REFERENCE}\b[,:]? ?|,? {REFERENCE}\b(?:,(?= {VERB}))?", cue=REFERENCE_CUE
)


def _rules(*rules: tuple[str | Pattern, str]) -> list[tuple[Pattern, str]]:
    return [(Pattern(old) if isinstance(old, str) else old, new) for old, new in rules]


# In the comments, brackets hold what goes.
SENTENCE_RULES = _rules(
    # No pneumothorax [after chest tube removal]
    (
        r"(?:^|,? )(?:after|following|status post|post) (?:extubation"
        rf"|(?:\S+ ){{0,4}}?{DEVICE} removal|removal of (?:\S+ ){{0,5}}?{DEVICE})",
        "",
    ),
    (rf"^comparison:? {WHEN}\b,? ?|^comparison: (?=there )", ""),
    (r"^(?:given|allowing for|accounting for|considering) (?:\w+ )?differences? in [^,]+, ", ""),
    # An effusion that "is larger" has grown. A lung that is may only be larger than the other.
    (
        rf"\b((?:{_GROWTH})\w* (?:is|are|appears?) ){DEGREE}(?:(?:in|de)creased|larger|smaller)"
        rf"{IN_ASPECT}(?=$|[,;])",
        rf"\1{MARK}",
    ),
    # The nodule has grown [from 5 mm] to 8 mm
    (rf"(?<={MARK}) from {_SIZE} to ({_SIZE})| to ({_SIZE}) from {_SIZE}", r" measuring \1\2"),
    (rf",? (?:previously (?:measur\w+ )?{_SIZE}|(?:compared to|versus) {_SIZE} previously)", ""),
    (_ASIDE, ""),
    # [Compared with the prior study,] the lungs are clear
    (_LOOK_BACK, ""),
    # No pneumothorax [or new consolidation]
    (rf",? or {AMOUNT}interval change\b", ""),
    (rf"^({_THERE_IS}no .{{1,200}}?),? or (?:{MARK}|interval) [\w ]+$", r"\1"),
    # "No change in A or B" states both, and so does "A without change in B".
    (rf"({_NO_CHANGE} in .{{1,200}}?) or ", r"\1 and "),
    (rf"(?:^|(?:re-?demonstration)? )without {_ANY_CHANGE}{_OF} ", " with "),
    (r"^(?:there is|[, ]) *with |^[, ]+", ""),
    # A nodule [, which is stable]
    (rf",? (?:which|that) {_BE} {MARK}(?=$|[,;:]| with )| remaining {MARK}", ""),
    # The nodule [is stable and] may be benign
    (rf"(?: {_BE}|,) {MARK}{_AND}(?: now| still)?(?= (?:likely )?{VERB}\b)", ""),
    # The heart is [stable and] normal
    (rf"(?<!\ba )(?<!\ban )\b{MARK}{_AND} (?={_DESCRIBED})", ""),
    # A small [but increasing] effusion
    (rf"\b(small|tiny|mild|moderate|large|^normal){_AND} {MARK} (?=\w)", r"\1 "),
    # Stable [,] small effusion
    (rf"((?:^|\ban? |\bthere is |\bthere are ){MARK}){_AND} (?!no |there |the |with )", r"\1 "),
    (rf"^{MARK} (is|are)\b", r"there \1"),
    (rf"\b{MARK} or \w+ing ", ""),
)

# A clause about what is not in this study goes whole.
GONE = Pattern(
    rf"^{_THERE_IS}{AMOUNT}(?:interval )?(?:complete |total )?(?:resolution|clear(?:ing|ance)"
    r"|disappearance) of\b|^(?:cleared|resolved|no longer)\b"
    rf"|\b(?:resolved{_ENDS_PREDICATE}|disappeared|no longer (?:\w+ )?(?:{SEEN}|evidence|in place)"
    r"|is no longer an[y ]?|been extubated|interval extubation"
    r"|(?:has|have) (?:\w+ )?cleared|complete regression)\b"
    rf"|^(?:the )?previous(?:ly)?\b.{{0,120}}\bnot (?:\w+[ -])?{SEEN}"
    # "No new nodule" does not say that there is none.
    rf"|^{_THERE_IS}no (?:(?:evidence|signs?) of )?(?:\w+ (?:or )?)?{MARK} \w"
    # What the study is compared with.
    r"|^comparisons? (?:is|was|has been) made\b|\bfor (?:direct )?comparison\b"
    rf"|^(?:and )?{EARLIER_EXAM}:?$|^comparisons?(?::| with| to)(?!.*\b{VERB}\b)"
    r"|^no (?:relevant )?(?:comparisons?|priors?|previous|old)"
    r"(?: (?:\w+ )?(?:stud|exam|film|imag|radiograph)\w*)?(?: (?:is |are )?available)?$"
)
# Only of a device: a removed gallbladder is a finding.
REMOVED = Pattern(r"\b(?:removal(?! is)|(?<!surgically )removed|discontinued|been withdrawn)\b")

CLAUSE_RULES = _rules(
    # [No change in the] effusion
    (rf"{_NO_CHANGE}{_OF}?(?: |$)(?:is {SEEN}$)?", ""),
    # [There has been interval increase in the size of the] effusion
    (
        rf"^{_THERE_IS}{AMOUNT}(?:(?:interval|{MARK}) {AMOUNT}(?:{_SHIFT}|development"
        r"|placement|insertion|performance)|interval appearance|improvement|worsening"
        r"|progression|re-?demonstration|stability|persistence|development(?= of)"
        rf"|(?:increase|decrease|reduction)(?= in{BEFORE_DISEASE}"
        rf"| in (?:the )?(?:size|extent) of .{{0,60}}(?:{_GROWTH}))"
        r"|(?:partial|incomplete|near[ -]complete|near|almost complete|slight) (?:interval )?"
        rf"(?:resolution|clearing|regression))(?:{_OF} |$)",
        "",
    ),
    (rf"\b(?:{MARK}|similar) (?:appearance|presentation|position(?:ing)?|size) of (?:the )?", ""),
    # Words that look back in passing: again, previously seen, remains, still, now.
    (rf"^(?:(?:once )?again,? {SEEN}|re-?demonstrated|re-?identified) (is|are)\b", r"there \1"),
    (rf"^(?:once )?again {SEEN},? |(?<!is)(?<!are) again {SEEN}$|\bre-?demonstrated\b ?", ""),
    (rf"\b(?:the )?previously {SEEN} (?!(?:on|in|at)\b)", ""),
    (
        r"\b(?:remains(?! of| an? | possible| un(?:cert|clear)| in the diff)|continues to be)\b",
        "is",
    ),
    (r"\bhas been(?= intubated)", "is"),
    (r"\bno longer\b", "not"),
    (r"\b(?:remain|continue to be)\b", "are"),
    (r"\b(?:(?:once )?again|still|now)\b,? ?", ""),
)
PREDICATE = Pattern(rf"(?:^|(?<!there) )(?:also )?(?P<verb>{_BE}) {MARK}{_ENDS_PREDICATE}")
ADJECTIVE = Pattern(
    rf"\b(?P<article>an? )?(?:{MARK}(?: (?:position|appearance)$)?"
    r"|(?<!short[ -])(?<!rotator )(?<!dental )(?<!humeral )(?<!the )interval"
    r"(?= (?!of|between|is|follow|measur)\w)),? ?(?P<next>\w?)"
)
