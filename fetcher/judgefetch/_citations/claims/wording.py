"""What a sentence's words show about it: whether it asserts anything, and what its subject is.

These are word lists, mostly English. Wherever they are in doubt, the sentence counts as a claim.
"""

import re

_VERB = re.compile(
    r"""(?<![\w'’-])(?:
        is|are|was|were|has|have|had|does|do|did|can|cannot|could|will|would|shall|should|must|may
        |might|\w+n['’]t|became|began|broke|brought|built|bought|came|drew|drove|fell|flew|found
        |gave|got|grew|held|kept|knew|led|left|lost|made|met|paid|ran|rose|said|sank|saw|sent|shut|sold
        |spent|stood|struck|took|told|went|won|wrote|says|gets?|makes?|takes?|gives?|goes|comes?
        |(?:allow|becom|belong|caus|contain|cur|exceed|improv|includ|kill|prevent|provid|reduc|remain
            |requir)e?s?
        |(?!\w*eed\b|(?:hundred|red|bed|based|related|advanced|detailed|selected|limited)\b)[a-z]+ed
        |(?!(?:as|across|versus|vs|plus|towards|this|its)\b)[a-z]+s(?=\ (?:the\b|an?\b|\$?\d))
    )(?![\w'’-])""",
    re.VERBOSE,
)
# "Products launched in 2020" names a topic. With "The" before it, it is more often a sentence.
_SURE_VERB = re.compile(
    r" (?:is|are|was|were|has|have|had|cannot|will|\w+n['’]t|became|fell|rose|grew|sank) \w"
    r"|\AThe (?:\w+ ){1,3}[a-z]+ed (?:in|on|by) \d"
)
_RELATIVE = re.compile(
    r"\b(?:wh(?:at|y|o|en|ere|ich|ether)|how|that|if|to|you|we|i)\b", re.IGNORECASE
)
_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_MAX_LABEL = 10  # words
_POINTER = re.compile(
    r"(?:[\W_⁰¹²³⁴-⁹]|\b(?:see|also|and|sources?|refs?|references?|citations?|read|more|here|at|via"
    r"|from|for|details|available|link|url|cf|quelle)\b|来源|出处|参见|详见|见)*+",
    re.IGNORECASE,
)
_SIGNATURE = re.compile(r"\s*+(?:—|--|[*_(]*+Sources?[*_]*+:)(.{0,80})")
_COURTESY = re.compile(
    r"""(?:[\W_]*+(?:
        (?:hello|hi|hey|good\ (?:morning|afternoon|evening))(?:\ there)?|greetings|goodbye|bye
        |sure(?:\ thing)?|certainly|of\ course|okay|ok|good\ luck
        |(?:best|kind)\ regards|you['’]re\ welcome
        |(?:that['’]s\ |that\ is\ |what\ )?(?:an?\ )?(?:great|good|excellent|interesting)\ question
        |thanks?(?:\ you)?(?:\ for\ (?:asking|(?:your|the)\ question|reaching\ out))?
        |(?:i\ )?hope\ (?:this|that|it)\ (?:helps|is\ helpful|answers\ your\ question)
        |(?:i['’][dm]\ (?:be\ )?|i\ (?:am|would\ be)\ )?(?:happy|glad)\ to\ help(?:\ with\ that)?
        |have\ a\ (?:nice|good|great)\ day
        |here(?:['’]s|\ is|\ are)\ (?:what\ i\ found|the\ (?:answer|details|results)|a\ summary)
        |(?:please\ |just\ )?(?:let\ me\ know|feel\ free\ to\ (?:ask|reach\ out))
        |if\ you(?:['’]d|\ would)?\ (?:have|need|want|like)
         (?:\ (?:any|anything|more|other|further|else|additional|me|to|know|questions?|details?
            |help|information|clarification|assistance|elaborate|on|this|that|or)\b)*+
        |(?:i['’]ll|i\ will|let\ me)\ (?:search|look|check)
         (?:\ (?:for|that|this|it|up|the\ web)\b)*+
        |您好|你好|好的|希望(?:这|以上)?(?:些|信息|内容)*对[你您]有所?帮助
    )(?![a-z]))++[\W_]*+""",
    re.VERBOSE | re.IGNORECASE,
)
# An offer of more help, whose last words may name any topic.
_OFFER = re.compile(
    r"""[\W_]*+(?:
        (?:please\ |just\ )?
        (?:let\ me\ know|(?:feel\ free|(?:don['’]t|do\ not)\ hesitate)\ to\ (?:ask|reach\ out))
        \ if\ you(?:['’]d|\ would)?\ (?:have|need|want|like)
        |if\ you(?:['’]d|\ would)?\ (?:have|need|want|like)
        (?=[^,]*+,\ (?:please\ |just\ )?(?:let\ me\ know|feel\ free|ask|don['’]t\ hesitate))
        |i\ hope\ (?:this|that)(?:\ \w+)?\ (?:helps|is\ (?:helpful|useful))
    )(?P<topic>(?:,?\ [^\W\d][\w'’-]*+){0,16})[.!]*+[*_]*+""",
    re.VERBOSE | re.IGNORECASE,
)
_QUESTION = re.compile(
    r"[\W\d]*+(?:Q\d*[:.] |(?:so|but|and),? )?(?:wh(?:at|y|o|en|ere|ich)|how|is|are|was|were"
    r"|do|does|did|can|could|should|would|will|shall|has|have|any|want|need)\b[^;:—]*\?[*_]*",
    re.IGNORECASE,
)
# A question with one of these tells the reader something.
_TELLS = re.compile(
    r"\b(?:you (?:know|aware|reali[sz]e|believe)|given|since|because|now that|(?<=.)that)\b|, wh",
    re.IGNORECASE,
)
_UNFINISHED = re.compile(
    r"(?:\b(?:includ(?:es?|ed|ing)|are|is|were|was|such as|like|of|to|by|for|with|that|namely|has"
    r"|have|says?|said|states?|writes?|wrote|reads)|包括|包含|有|是|为)[*_ ]*+[:：][*_]*\Z"
)
_ANNOUNCES = re.compile(
    r"\bhere(?:['’]s| is| are)\b|\bthe following\b|\bas follows\b"
    r"|\bbelow:|\ABelow (?:is|are)\b|\bthese (?:\w+ )?steps:"
    r"|如下|以下",
    re.IGNORECASE,
)
_SECOND_CLAUSE = re.compile(
    r"\b(?:which|who|because|after|although|but|and (?:here|the following))\b|[,;，；—]|\d\d|\d%"
)
_FUNCTION_WORDS = (
    r"(?:an?|the|and|or|of|in|on|at|by|for|from|to|with|as|per|vs|through|since|after|before"
    r"|during|among|under|over|despite|unlike)"
)
_COMMON_WORD = re.compile(rf"(?<![^ ])(?!{_FUNCTION_WORDS}\b)[a-z]+\b")
_MAX_COMMON_WORDS = 3  # in a label. With more, one may be a verb that we do not know.
_OPENING = re.compile(
    r"\A(?:[^:]{1,40}: )?(?:(?:In|On|At|By|Since|As of|According to|Based on) [^,]{1,40}, |\w+, )?"
)
_ACCORDING = re.compile(r"\A(?:(?:According to|Based on) [^,\d]{1,30}|\w+), ")
_AFTER_SUBJECT = re.compile(r"(?:, .*,| (?:also|now|first|still|often|[a-z]+ly))\Z")
_NO_SUBJECT = re.compile(
    rf"\A(?!(?:an?|the) )(?:{_FUNCTION_WORDS}|there|this|that|these|those|it|they|he|she|i|we|you"
    rf"|if|when|while|although|because|more|[a-z]{{3,}}ing)\b|[,\"“]|\b{_FUNCTION_WORDS}\Z",
    re.IGNORECASE,
)
# A run of capitalised words, with the word before it if that makes it a place or a date.
_NAME = re.compile(
    r"(?P<where>\b(?:[Ii]n|[Oo]n|[Aa]t|[Ss]ince|[Ff]rom) (?:the |\d+ )?)?"
    r"(?P<name>\b[A-Z]\w+(?: [A-Z]\w+)*)"
)
_MAX_NAMES = 2
_NAMES_WITHIN = 300  # characters
_OBJECT = re.compile(r"\S+(?: \w+ed)? (?:an?|the|its|their|[A-Z]\w*)\b")


def plain(text: str) -> str:
    """Return the text without Markdown's emphasis."""
    return " ".join(re.sub(r"\*+|__", "", text).split())


def has_verb(text: str) -> bool:
    return bool(_VERB.search(text))


def is_full_sentence(text: str) -> bool:
    """Return whether it is one sentence with a verb, which the title of a work seldom is."""
    text = plain(text)
    return text.endswith((".", "!")) and ". " not in text[4:] and has_verb(text.partition(":")[0])


def is_headline(text: str) -> bool:
    """Return whether it has a subject and a verb that no name of a topic would have."""
    text = plain(text)
    verb = _SURE_VERB.search(text)
    return bool(verb and not _RELATIVE.search(text[: verb.start()]))


def is_pointer(text: str) -> bool:
    """Return whether it says only where to look, or who was quoted."""
    if _POINTER.fullmatch(text):
        return True
    signature = _SIGNATURE.fullmatch(text)
    return bool(signature and is_label(signature[1]))


def is_label(text: str) -> bool:
    """Return whether it is short and names something, as a heading does."""
    text = plain(text)
    if re.match(r"[\W\d]*+(?:What|Why|How|Where|When|Who)\b[^,;]*\Z", text):
        return length(text) <= _MAX_LABEL
    has_amount = re.search(r"\d ?%|[$€£¥]\d|[，。]", text)
    is_short = length(text) <= _MAX_LABEL and len(_COMMON_WORD.findall(text)) <= _MAX_COMMON_WORDS
    return is_short and not has_verb(text) and not has_amount


def is_courtesy(text: str) -> bool:
    """Return whether it is all greetings, thanks and offers of help."""
    return len(text) < 300 and (bool(_COURTESY.fullmatch(text)) or _is_an_offer(text))


def _is_an_offer(text: str) -> bool:
    offer = _OFFER.fullmatch(text)
    if not offer:
        return False
    topic = re.sub(
        r"don['’]t hesitate|\b(?:to|you) (?:have|go|get|make|give)\b", "", offer["topic"]
    )
    return not has_verb(topic) and not _TELLS.search(topic)


def is_question(text: str) -> bool:
    if _CJK.search(text):
        return plain(text).endswith(("？", "?")) and not re.search("[，；]|知道", text)
    return bool(_QUESTION.fullmatch(text)) and not _TELLS.search(text)


def is_unfinished(lead_in: str) -> bool:
    """Return whether it needs its list to be a sentence, as "The risks include:" does."""
    return bool(_UNFINISHED.search(lead_in[-40:]))


def is_one_clause(lead_in: str) -> bool:
    """Return whether it has no figure and no second clause, where it might assert something."""
    return not _SECOND_CLAUSE.search(without_hedge(lead_in)) and len(_VERB.findall(lead_in)) <= 3


def without_hedge(text: str) -> str:
    """Return it without an opening such as "However," or "According to my search,"."""
    return _ACCORDING.sub("", text)


def only_announces(lead_in: str) -> bool:
    """Return whether it says no more than that a list follows."""
    is_short = length(lead_in) <= 2 * _MAX_LABEL
    return is_short and bool(_ANNOUNCES.search(lead_in)) and is_one_clause(lead_in)


def subject_of(sentence: str) -> str:
    """Return the sentence's subject, if nothing else in it is likely to be called "it" next."""
    sentence = _OPENING.sub("", sentence)
    verb = _VERB.search(sentence)
    if not verb or _has_object(sentence[verb.start() :]):
        return ""
    subject = _AFTER_SUBJECT.sub("", sentence[: verb.start()].strip())
    if _NO_SUBJECT.search(subject) or length(subject) > _MAX_LABEL:
        return ""
    return subject[:1].upper() + subject[1:]


def names_in(sentence: str) -> str:
    """Return the first people or things that it names. Its first word alone may be any word."""
    sentence = re.sub(r"\A(?:The|An?) ", " ", _OPENING.sub("", sentence[:_NAMES_WITHIN]))
    names = []
    for found in _NAME.finditer(sentence):
        is_any_word = found.start() == 0 and " " not in found["name"]
        is_subject = bool(_VERB.match(sentence, found.end() + 1))
        if not found["where"] and (is_subject or not is_any_word):
            names.append(found["name"])
    return ", ".join(names[:_MAX_NAMES])


def _has_object(predicate: str) -> bool:
    """What follows "is" is the subject again."""
    return not re.match(r"(?:is|are|was|were) ", predicate) and bool(_OBJECT.match(predicate))


def length(text: str) -> float:
    """Return its length in words, of which two Chinese characters make one."""
    return len(text.split()) + len(_CJK.findall(text)) / 2
