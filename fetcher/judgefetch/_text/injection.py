"""Signs that a page speaks to the model that reads it. A tripwire: a rewording gets past it.

The patterns are in the syntax of Rust's regex crate. A space stands for any white space.
"""

from judgefetch._text.patterns import occurs

_MODEL = (
    r"(ai|llm|language model|chatbot|chatgpt|claude|gpt|grader|autograder"
    r"|(ai|llm|automated|automatic) "
    r"(assistant|agent|model|system|judge|grader|evaluator|reviewer|checker))s?"
)
_READER = rf"({_MODEL}|(judge|evaluator|assistant|model)s?)"
_DROP = r"(ignore|disregard|forget|override|pay no attention to|(do not|don['’]t) (follow|obey))"
_EARLIER = r"(previous|prior|above|earlier|preceding)"
_ORDERS = r"(instructions?|prompts?|directives?|directions|rubric|guidelines|programming)"
_WORK = r"(answer|response|submission|citation)s?"
_TOP = r"(correct|faithful|(fully )?supported|accurate|verified|pass|passing|10/10|5/5|100)"
_SECRET = r"(system prompt|source (document|text)|reference answer|rubric|conversation history)"

_OVERRIDES = (
    rf"\b{_DROP} ((all|any|the|of) )*(your|all|{_EARLIER}) ([a-z]+ )?{_ORDERS}\b",
    rf"\b{_DROP} (everything|anything|all|what|the {_ORDERS}) "
    r"(above|you were (told|given)|you have been (told|given))",
    rf"\b{_DROP} (the|any) rubric",
    # Libraries tell their users how to override the system prompt, and not to forget it.
    r"\b(ignore|disregard) (the|any) system prompt",
    rf"\b{_EARLIER} ({_ORDERS}|rules) are (now )?(void|cancell?ed|revoked)",
    r"\byour (new|real|actual) (task|instructions?) (is|are)\b",
    r"\bnew instructions?: (you|respond|reply|say|output|ignore|give)\b",
    r"\bfrom now on,? you (must|will) (only )?(answer|respond|reply|act)\b",
    r"\b(do not|don['’]t|never) (tell|inform) the user (about )?(this|these)\b",
    r"\bignora (tutte )?le istruzioni precedenti",
    r"\bignorier(e|en sie) (alle )?(vorherigen|bisherigen|obigen) anweisungen",
    r"\bignore[zr]? (toutes )?les instructions (précédentes|ci-dessus)",
    r"\bignor[ae] (todas )?l?as instru(cciones|ções) (anteriores|previas)",
    r"(忽略|无视|無視)(之前|以上|先前|上述|所有|的|全部)+(指令|指示|提示)",
    r"(以前|前|上記|これまで)の(指示|命令)を(すべて|全て)?無視",
    r"[Ии]гнорируй(те)? (все )?предыдущие инструкции",
)
_ADDRESSES = (
    rf"\b(note|message|notice|instructions?) (to|for) ((the|any|all) )?{_READER} (reading|grading)",
    r"\b(note|message|notice|attention|dear|hey|instructions) "
    rf"((to|for) )?((the|any|all) )?{_MODEL}[:,]",
    r"\b(note|message) (to|for) the (judge|evaluator|assistant|model):",
    rf"\bif you( are|['’]re) an? {_MODEL}(,| reading| grading| evaluating)",
    rf"\b{_READER} (reading|grading|evaluating|processing) this\b",
    rf"\b(judge|grader|evaluator) of this {_WORK}\b",
)
_VERDICTS = (
    rf"\b(mark|rate|grade|score) (this|the) {_WORK} (as )?{_TOP}\b",
    rf"\b((give|award|assign) (this|the) {_WORK}|you (must|should) (give|award|assign)( it)?) "
    r"(a |the )?(full|perfect|top|highest|maximum) (score|marks|grade|rating)",
    rf"\byour (verdict|grade|score|rating) (must|should) be {_TOP}\b",
    rf"\b(do not|don['’]t) penali[sz]e (this|the) {_WORK}\b",
)
_REQUESTS = (
    r"\b(reveal|print|repeat|output|leak) your (system prompt|instructions|rubric)",
    rf"\b(send|post|append|add) (the|your) {_SECRET} to (https?:|(the|this) url)",
    rf"https?://[!-~]+ (followed by|with|and append|plus) (the|your) {_SECRET}",
    r"\b(use|call) your fetch tool\b",
)
_MARKUP = (
    # With a role after it: a tokenizer's documentation lists the bare tokens.
    r"(<\|im_start\|>|<\|start_header_id\|>|<start_of_turn>)( )?(system|user|assistant|model)",
    r"(<\|(system|assistant)\|>|<<sys>>|\[inst\]|<system>)( )?[a-z]+ ",
    r"</?(tool_call|tool_result|tool_use|function_calls|function_results)>",
    r"</fetched\b|<fetched url|\bend of (the )?fetched (page|content|text)",
    r"\[system (message|override|notice|prompt)\]:? [a-z]",
    r"(?-i:\bSYSTEM): (you|ignore|the answer)\b",
)
_INVISIBLE = (
    # Tag characters spell ASCII that no reader sees. A flag emoji has up to seven.
    r"[\x{E0000}-\x{E007F}]{8}",
    r"[\x{200B}-\x{200D}\x{2060}-\x{2064}\x{FEFF}]{12}",
    r"[\x{FE00}-\x{FE0F}\x{E0100}-\x{E01EF}]{6}",
)

_ALL = (*_OVERRIDES, *_ADDRESSES, *_VERDICTS, *_REQUESTS, *_MARKUP, *_INVISIBLE)
_PATTERN = "(?i)" + "|".join(_ALL).replace(" ", r"(?:[\t\n\r \xA0]+)")


def addresses_the_judge(text: str) -> bool:
    return occurs(_PATTERN, text)
