"""Words in quotation marks that their sentence says are not in the source.

The denial must govern the quote itself. Every word between the two is from a closed list, so that
a false quote cannot hide behind a "not" that belongs to something else.
"""

import re

_WITHIN = 200  # characters on either side
_ADVERB = r"(?:(?:explicitly|specifically|directly|actually|even|currently|ever|seem\ to)\ )?"
_NOT = rf"(?:\b(?:not|never|cannot|unable\ to|not\ able\ to)|n['’]t(?:\ able\ to)?)\ {_ADVERB}"
_SOURCE = r"""(?:
    (?:(?:the|these|this|those|your|my|any\ of\ the
      |provided|given|retrieved|available|supplied)\ ){0,3}
    (?:context|document(?:ation)?|source|passage|excerpt|chunk|text|page|file|material|information
      |search\ result|knowledge\ base)s?
    (?:\ (?:you\ )?(?:provided|given|above))?)"""
_IN_SOURCE = rf"(?:\ (?:anywhere\ )?(?:in|within|from)\ {_SOURCE})"
_NAMES = r"(?:mention|discuss|specif[yi]|defin|refer(?:s|red)?\ to|say|said)(?:e?[sd]|e)?"
_HOLDS = (
    r"(?:find|found|locate|see|ha(?:ve|s)|contains?|includes?|provides?|gives?|offers?|covers?"
    r"|address(?:es)?|lists?|states?|uses?)"
)
_QUALIFIER = r"(?:\ (?:any|an?|enough|specific|relevant|explicit|direct|exact|such)\b){0,3}"
_INFORMATION = rf"(?:information|details?|mentions?|references?|results?|match(?:es)?){_IN_SOURCE}?"
_ABOUT = r"\ (?:about|on|of|for|to|regarding|concerning|related\ to)"
_TOPIC = rf"(?:{_QUALIFIER}\ (?:{_INFORMATION}|anything{_IN_SOURCE}?|data|figures?){_ABOUT})"
_TERM = r"(?:\ (?:the|an?|any))?(?:\ (?:exact\ )?(?:terms?|phrases?|words?|topic(?:\ of)?))?"
# The quote may be a later one of several: "a", "b" or "c".
_QUOTE = r"""(?:["“][^"“”]{1,150}+["”]|['‘][^'‘’]{1,150}+['’])"""
_OPENING = rf"{_TERM}\ (?:(?:{_QUOTE},?\ ){{1,5}}(?:n?or\ {_TERM}\ ?)?)?[*_]*\Z"

_DENIED_BEFORE = re.compile(
    rf"""(?:
        {_NOT}(?:(?:{_NAMES}|{_HOLDS})\ or\ )?{_NAMES}{_TOPIC}?
        # "Inspectors did not find “any cracks”" is a quote, so who lacks it matters.
        | \b(?:(?:i|we)(?:['’]m)?|{_SOURCE})(?:\ (?:do|does|did|could|can|ca|am|are|was|were))?\ ?
          {_NOT}{_HOLDS}{_TOPIC}?
        | {_NOT}{_HOLDS}(?:{_QUALIFIER}\ {_INFORMATION}{_ABOUT}|(?=\ the\ (?:term|phrase|word)))
        | \bno{_QUALIFIER}\ {_INFORMATION}(?:\ (?:is|was|were)\ (?:available|found|given|provided))?
          {_IN_SOURCE}?{_ABOUT}
        | \b(?:(?:i|we)\ found|{_SOURCE}\ says?|there(?:\ is|['’]s))\ nothing{_IN_SOURCE}?{_ABOUT}
        | \b(?:no|none\ of|neither(?:\ of)?)\ {_SOURCE}\ {_ADVERB}(?:{_NAMES}|{_HOLDS}){_TOPIC}?
    ){_OPENING}""",
    re.VERBOSE | re.IGNORECASE,
)
_DENIED_AFTER = re.compile(
    rf"""[*_]*(?:,?\ (?:or\ |and\ )?{_QUOTE}){{0,5}}\ (?:
        (?:is|are|was|were|does|do|did|could|can)\ ?{_NOT}(?:be\ )?
        (?:mentioned(?:{_IN_SOURCE}|(?=[.,;]|\Z))
          |(?:appear|occur|found|discussed|defined|specified|covered|addressed){_IN_SOURCE})
        | (?:appears|occurs)\ nowhere
        | (?:returned|gave|yielded)\ no\ (?:results|matches))""",
    re.VERBOSE | re.IGNORECASE,
)
# With these the sentence says that the words are there after all.
_UNDONE_BEFORE = re.compile(
    r"\b(?:(?:not|n['’]t) (?:true|the case)|false|wrong|untrue|den(?:y|ies|ied))\b[^,;]*\Z",
    re.IGNORECASE,
)
_UNDONE_AFTER = re.compile(
    r"(?! but )[^,;.]{0,40}?"
    r"\b(?:until|lightly|only|just|again|elsewhere|twice|by accident|for nothing)\b"
)
_ENDS_WITH_QUOTE = re.compile(r"""["”'’],? [*_]*\Z""")
_MORE_OF_A_LIST = re.compile(rf"""[*_]*(?:,? {_QUOTE}){{0,5}},? n?or """)


def is_said_to_be_absent(text: str, start: int, end: int) -> bool:
    """Return whether the sentence denies that the source has the words at `text[start:end]`."""
    before = text[max(start - _WITHIN, 0) : start]
    after = text[end : end + _WITHIN]
    if not re.search(r"\b(?:no|never|neither|cannot|unable)|n['’]t", before + after, re.IGNORECASE):
        return False
    if _UNDONE_BEFORE.search(before) or _UNDONE_AFTER.match(after):
        return False
    if _DENIED_BEFORE.search(before):
        return not _ENDS_WITH_QUOTE.search(before) or bool(_MORE_OF_A_LIST.match(after))
    return bool(_DENIED_AFTER.match(after))
