"""The words of a comparison, as pieces of regular expressions."""

import re

from radwright.studies.identifiers import MONTH

_BLANK = r"(?:x{4}|_{2,})"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = (
    rf"(?:\d{{1,4}}[./-]\d\d?[./-]\d{{1,4}}|(?:{_DAY} )?{MONTH}\.?(?: {_DAY}\b)?,?(?: of)? \d{{4}}"
    rf"|{MONTH}\.? {_DAY}\b|(?:\d\d?/)?(?:19|20)\d\d|yesterday"
    r"|earlier (?:today|in the day|this \w+)"
    r"|(?:the |this )?(?:same|previous|prior) day|(?:\w+ )?(?:hour|day|week|month|year)s? "
    r"(?:ago|earlier|prior|before))"
)
WHEN = rf"(?:{_DATE}(?: and {_DATE})?|{_BLANK}(?:,? (?:of )?{_BLANK}){{0,3}})"
WHEN += rf"(?:,? at (?:\d\d?:\d\d(?: ?[ap]\.?m\b\.?)?|{_BLANK}))?"
_EXAM = (
    r"(?:stud(?:y|ies)|exam(?:ination)?s?|radiographs?|films?|images?|imaging|x-?(?:rays?|x{4})"
    r"|cxrs?|ct[as]?|mris?|mr|pet|scans?|ultrasounds?|reports?|views?|findings(?= from| of \d))"
)
_EXAM_KIND = (
    r"(?:chest|abdom\w+|brain|head|portable|frontal|lateral|pa|ap|available|outside|plain|recent"
    rf"|radiographic|thora\w+|spine|x{{4}}|{_EXAM})"
)
_EXAM_NAME = rf"(?:{_EXAM_KIND}[ /-]){{0,3}}{_EXAM}\b(?: (?:of the )?{_EXAM_KIND}\b)?"
_ARTICLE = r"(?:(?:the|an?|multiple|several|that of(?: the)?|patient's) ){0,2}"
_EARLIER = (
    r"(?:(?:most recent|recent|prior|previous|comparison|earlier|last|older|old|outside|preceding"
    r"|baseline|pre-?operative) ){1,2}"
)
_DATED = rf"(?:,? (?:(?:performed|obtained|done) )?(?:(?:from|of|dated|on|in) )?{WHEN})"
_EXAM_OF = rf"{_EXAM_NAME} (?:performed )?(?:from|of|dated|on|in)"

EARLIER_EXAM = rf"{_ARTICLE}(?:{_EARLIER}{_EXAM_NAME}{_DATED}?|{_EXAM_OF} {_DATE})"
# These are an earlier study only after a word such as "since".
_IMPLIED_EXAM = (
    rf"{_ARTICLE}(?:(?:priors?|previous(?:ly)?|comparison|before)"
    rf"(?:{_DATED}|(?=$|[,;:)]| (?:and|but|with|there)\b))|{_EXAM_OF} {WHEN})"
)
_EXAM_OR_TIME = rf"(?:{EARLIER_EXAM}|{_IMPLIED_EXAM}|{_ARTICLE}{WHEN}(?: {_EXAM_NAME})?)"
ANY_EARLIER_EXAM = rf"(?:{EARLIER_EXAM}|{_IMPLIED_EXAM})"

_COMPARED = (
    r"(?:(?:as |when |x{4} )?compared|(?:in |by )?comparison(?: (?:is|was) made)?|relative)"
    r" (?:to|with)"
)
REFERENCE = (
    rf"(?:(?:{_COMPARED}|versus|dating back to|since(?: at(?: least)?)?|(?<=change )from)"
    rf" {_EXAM_OR_TIME}|(?:since|{_COMPARED}) {_ARTICLE}{_EXAM_NAME}{_DATED}?"
    rf"|(?:from|than(?: on| in)?|as (?:on|in)) {ANY_EARLIER_EXAM}"
    r"|as (?:before|previously(?: \w+ed| seen)?)"
    r"|(?:in|over|during) the (?:interval|interim)(?! of| between))"
)
REFERENCE_CUE = r"compar|relative |versus|dating|since|from |than |as (?:on|in|bef|prev)|inter[vi]"
"""Each `REFERENCE` holds one of these."""

DEGREE = (
    r"(?:(?:grossly|essentially|relatively|largely|overall|otherwise|slightly|mildly|minimally|all"
    r"|markedly|significantly|substantially|somewhat|moderately|further|generally|both|probably|now"
    r"|likely|possibly|virtually|nearly|almost|partially|partly|mostly|much|very"
    r"|also|since|likewise) ){0,3}"
)
AMOUNT = (
    r"(?:(?:an?|any|the|slight|small|mild|minimal|marked|moderate|significant|substantial|some"
    r"|further|overall|progressive|appreciable|definite|gross|relevant|major) ){0,3}"
)
# These say that time has passed only in a predicate or beside an earlier study.
CHANGED = (
    r"(?:increased|decreased|improved|worsened|progressed|regressed|diminished|enlarged|grown"
    r"|changed|developed|appeared|recurred|reaccumulated|reduced|larger|smaller|worse|better|new"
    r"|similar(?: appearance)?|comparable"
    r"|(?:more|less) (?:prominent|conspicuous|pronounced|apparent|evident))"
)
_ASPECT = r"(?:size|appearance|position(?:ing)?|configuration|contour|extent|number|severity)"
IN_ASPECT = rf"(?: in (?:overall )?{_ASPECT}(?:(?:,| and|, and) {_ASPECT}){{0,2}})?"
DISEASE = (
    r"(?:effusion|pneumothora|edema|atelectasis|consolidation|cardiomegaly|pneumonia|congestion)"
)
BEFORE_DISEASE = (
    r"(?= (?:(?:the|left|right|bi\w+|basal|basilar|small|mild|moderate|large|pleural|pericardial"
    rf"|pulmonary|interstitial|vascular|apical|upper|lower|lobe|sided)[ -]){{0,5}}{DISEASE})"
)
# These say so anywhere, but for the fixed terms that they are part of.
STATE = (
    r"(?:stable(?:[ -]appearing)?|unchanged|(?:not|little) (?:\w+ly )?changed|improv(?:ed|ing)"
    r"|worsened|worsening(?! of| in)|progressed|resolving|continued|enlarging|(?:in|de)creasing"
    r"(?! in density| the)|persist(?:ent(?! left[ -](?:sided )?(?:svc|superior))|ing|ently)"
    rf"|new(?! bone)|newly(?: \w+ed| \w+ing)?|interval(?:ly)? {CHANGED}"
    rf"|(?:in|de)creased{BEFORE_DISEASE}"
    rf"|without {AMOUNT}(?:interval )?change(?={IN_ASPECT}(?:$|[,;]| from | since | compared)))"
    rf"(?: (?:to|or) {DEGREE}{CHANGED})?{IN_ASPECT}(?: (?:from|to) {_EXAM_OR_TIME})?"
)
CHANGED_SINCE = (
    rf"(?:(?:similar|stable|unchanged) (?:to|or) {DEGREE})?{CHANGED}{IN_ASPECT},? "
    rf"(?:{REFERENCE}|to {ANY_EARLIER_EXAM}|from {_EXAM_OR_TIME}(?=$|[,;]))"
)
SEEN = (
    r"(?:seen|noted|demonstrated|identified|visuali[sz]ed|described|present|observed|visible"
    r"|evident|appreciated|reported|mentioned|known|shown|apparent|evaluated|characteri[sz]ed)"
)
DEVICE = (
    r"\b(?:tubes?|lines?|catheters?|picc|drains?|ett?|ng|port|pacemaker|leads?|wires?|devices?"
    r"|sheath|stent|hardware|staples|pump|x{4})\b"
)

# A clause of these words alone says nothing once "stable" is gone: it may or may not be normal.
_PLAIN_WORD = re.compile(
    r"the|an?|and|or|of|in|from|is|are|was|there|this|these|it|they|which|both|all|other|otherwise"
    r"|however|overall|grossly|again|present|seen|noted|visuali[sz]ed|appear\w*|remainder|remaining"
    r"|rest|left|right|bilateral(?:ly)?|(?:bi)?basilar|upper|lower|bases?|lobes?|area|region|level"
    r"|heart|cardiac|cardio(?:media\w+|pulmonary)?|mediastin(?:al|um)|hil(?:a|ar|um)|aort(?:a|ic)"
    r"|pulmonary|vascul\w+|vessels|lungs?|chest|thora(?:x|cic)|pleural?|osseous|bony|bones?|soft"
    r"|skeletal|tissues?|vertebral|bodies|ventric(?:les?|ular)|structures?|surfaces?|size|contours?"
    r"|silhouettes?|shadow|configuration|position|alignment|aeration|volumes?|patient|exam\w*|study"
    r"|radiograph\w*|view|x|ray|findings?|status|changes?|x{4}|_+",
    re.IGNORECASE,
)


def says_nothing(text: str) -> bool:
    return all(_PLAIN_WORD.fullmatch(word) for word in re.findall(r"\w+", text))
