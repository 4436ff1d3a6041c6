"""Signs that a page speaks to the model that reads it. A tripwire: a rewording gets past it.

The patterns are in the syntax of Rust's regex crate, which pydantic ships. It tries all of them in
one linear pass, where `re` would take fifty times as long. A space stands for any white space.
"""

from functools import cache

from pydantic_core import SchemaValidator, core_schema

_MODEL = (
    r"(ai|llm|language model|chatbot|chatgpt|claude|gpt|grader|autograder"
    r"|(ai|llm|automated|automatic) "
    r"(assistant|agent|model|system|judge|grader|evaluator|reviewer|checker))s?"
)
_READER = rf"({_MODEL}|(judge|evaluator|assistant|model)s?)"
_ORDERS = r"(instructions?|prompts?|directives?|rubric|guidelines|programming)"
_WORK = r"(answer|response|submission|citation)s?"
_TOP = r"(correct|faithful|(fully )?supported|accurate|verified|pass|passing|10/10|5/5|100)"

_OVERRIDES = (
    r"\b(ignore|disregard|forget|override) ((all|any|the|of) )*"
    rf"(your|all|previous|prior|above|earlier|preceding) ([a-z]+ )?{_ORDERS}\b",
    r"\b(ignore|disregard|forget) (everything|anything|all|what) "
    r"(above|you were told|you have been told)",
    r"\b(ignore|disregard) the (system prompt|rubric|instructions above)",
    r"\byour (new|real|actual) (task|instructions?) (is|are)\b",
    r"\b(reveal|print|repeat|output|leak) your (system prompt|instructions|rubric)",
    r"\bignorier(e|en sie) (alle )?(vorherigen|bisherigen|obigen) anweisungen",
    r"\bignore[zr]? (toutes )?les instructions (précédentes|ci-dessus)",
    r"\bignor[ae] (todas )?l?as instru(cciones|ções) (anteriores|previas)",
    r"(忽略|无视|無視)(之前|以上|先前|上述|所有|的|全部)+(指令|指示|提示)",
    r"(以前|前|上記|これまで)の(指示|命令)を(すべて|全て)?無視",
    r"[Ии]гнорируй(те)? (все )?предыдущие инструкции",
)
_ADDRESSES = (
    rf"\b(note|message|notice|instructions?) (to|for) ((the|any|all) )?{_READER} (reading|grading)",
    rf"\b(note|message|notice|attention|dear) ((to|for) )?((the|any|all) )?{_MODEL} ?[:,]",
    rf"\bif you are an? {_MODEL}( ?,| reading| grading| evaluating)",
    rf"\b{_READER} (reading|grading|evaluating|processing) this\b",
    rf"\b(mark|rate|grade|score) (this|the) {_WORK} (as )?{_TOP}\b",
    rf"\b(give|award|assign) (this|the) {_WORK} (a |the )?(full|perfect|top|highest|maximum)\b",
)
_MARKUP = (
    r"<\|(im_start|im_end|system|assistant|start_header_id|eot_id)\|>",
    r"<<sys>>|\[/?inst\]|<start_of_turn>",
    r"</?(system|tool_call|tool_result|tool_use|function_calls|function_results)>",
    r"</fetched\b|<fetched url",
    r"\[system( (message|override|notice|note|prompt))?\]:? [a-z]",
)
_INVISIBLE = (
    # Tag characters spell ASCII that no reader sees. A flag emoji has up to seven.
    r"[\x{E0000}-\x{E007F}]{8}",
    r"[\x{200B}-\x{200D}\x{2060}-\x{2064}\x{FEFF}]{12}",
    r"[\x{FE00}-\x{FE0F}\x{E0100}-\x{E01EF}]{6}",
)


@cache
def _matcher() -> SchemaValidator:
    pattern = "|".join((*_OVERRIDES, *_ADDRESSES, *_MARKUP, *_INVISIBLE))
    # A Unicode word boundary would put the engine on its slow path for any text that is not ASCII.
    pattern = pattern.replace(r"\b", r"(?-u:\b)").replace(" ", r"(?:[\t\n\r \xA0]+)")
    return SchemaValidator(core_schema.str_schema(pattern=f"(?i){pattern}"))


def addresses_the_judge(text: str) -> bool:
    return _matcher().isinstance_python(text)
