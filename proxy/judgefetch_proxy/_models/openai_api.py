"""What may be sent to OpenAI's Chat Completions and Responses APIs.

Left out on purpose: tools that the provider runs, `web_search_options`, content by URL or file id,
`background`, and all that names stored state: `previous_response_id`, `conversation`, `prompt`,
item references, and audio or voices by id.
"""

import re
from typing import Any

from judgefetch_proxy._models.shapes import (
    BASE64,
    LEFT_OUT,
    NUMBER,
    Tagged,
    Unfit,
    data,
    schema,
    shown,
)

# Not SVG or HTML, which can name further resources.
_IMAGE = re.compile(rf"data:image/(jpe?g|png|gif|webp);base64,{BASE64.pattern}")
# Some gateways take a URL in `file_data`.
_FILE = re.compile(rf"(data:(application/pdf|text/plain);base64,)?{BASE64.pattern}")
_CACHED = {"prompt_cache_breakpoint": {"mode": str, "ttl": str}}
_FUNCTION = {"name!": str, "description": str, "parameters": schema, "strict": bool}
_JSON_SCHEMA = {"name": str, "description": str, "schema": schema, "strict": bool}
_GRAMMAR = {"definition": str, "syntax": str}
_MODES = ("none", "auto", "required")
_SHARED = {
    "model!": str,
    "stream": bool,
    "stream_options": {"include_usage": bool, "include_obfuscation": bool},
    "temperature": NUMBER,
    "top_p": NUMBER,
    "top_logprobs": int,
    "parallel_tool_calls": bool,
    "store": bool,
    "metadata": data,
    # The id names a stored response, and only asks why the cache was missed.
    "prompt_cache_options": {"mode": str, "ttl": str, "comparison_response_id": LEFT_OUT},
    **dict.fromkeys(("prompt_cache_key", "prompt_cache_retention"), str),
    **dict.fromkeys(("safety_identifier", "service_tier", "user"), str),
}


def _template_switches(value: Any) -> Any:
    """Pass settings such as `enable_thinking`, but no template: vLLM would run it."""
    if not isinstance(value, dict):
        raise Unfit("is not an object")
    for name, setting in value.items():
        is_word = isinstance(setting, str) and re.fullmatch(r"[\w.-]{0,40}", setting)
        is_switch = is_word or isinstance(setting, bool | int | float | None)
        if name in ("chat_template", "tokenize") or not is_switch:
            raise Unfit("is not a switch of the server's own template", shown(name))
    return value


_PART = Tagged(
    "type",
    {
        "text": {**_CACHED, "text!": str},
        "refusal": {"refusal": str},
        "image_url": {**_CACHED, "image_url!": {"url!": _IMAGE, "detail": str}},
        "input_audio": {**_CACHED, "input_audio!": {"data!": BASE64, "format": str}},
        "file": {**_CACHED, "file!": {"file_data!": _FILE, "filename": str}},
    },
)
# Gemini and OpenRouter give a model's sealed thinking in these, and need it back.
_EXTRA_CONTENT = {"google": {"thought_signature": str, "thought": bool}}
_REASONING_DETAIL = {
    "type!": ("reasoning.text", "reasoning.summary", "reasoning.encrypted"),
    "index": int,
    **dict.fromkeys(("id", "format", "text", "summary", "data", "signature"), str),
}
_OF_TOOL_CALL = {"id": str, "index": LEFT_OUT, "extra_content": _EXTRA_CONTENT}
_CALLED = {"name": str, "arguments": str, "parsed_arguments": LEFT_OUT}
_TOOL_CALL = Tagged(
    "type",
    {
        "function": {**_OF_TOOL_CALL, "function!": _CALLED},
        "custom": {**_OF_TOOL_CALL, "custom!": {"name": str, "input": str}},
    },
)
_CHAT_MESSAGE = {
    "role!": ("system", "developer", "user", "assistant", "tool", "function"),
    "content": (str, [_PART]),
    "tool_calls": [_TOOL_CALL],
    "function_call": _CALLED,
    **dict.fromkeys(("name", "refusal", "tool_call_id"), str),
    # Local servers give a model's thinking under these names, and take it back.
    **dict.fromkeys(("reasoning", "reasoning_content"), str),
    "reasoning_details": [_REASONING_DETAIL],
    "extra_content": _EXTRA_CONTENT,
    **dict.fromkeys(("annotations", "parsed", "provider_specific_fields"), LEFT_OUT),
}
_CHAT_CUSTOM = {
    "name!": str,
    "description": str,
    "format": {"type": ("text", "grammar"), "grammar": _GRAMMAR},
}
_CHAT_NAMED: dict[str | None, dict[str, object]] = {
    kind: {kind: {"name": str}} for kind in ("function", "custom")
}
_CHAT_ALLOWED = {"allowed_tools": {"mode": _MODES, "tools": [Tagged("type", _CHAT_NAMED)]}}
CHAT = {
    **_SHARED,
    "messages!": [_CHAT_MESSAGE],
    "tools": [
        Tagged("type", {"function": {"function!": _FUNCTION}, "custom": {"custom!": _CHAT_CUSTOM}})
    ],
    "tool_choice": (_MODES, Tagged("type", {**_CHAT_NAMED, "allowed_tools": _CHAT_ALLOWED})),
    "functions": [_FUNCTION],
    "function_call": (_MODES, {"name": str}),
    "response_format": {
        "type!": ("text", "json_object", "json_schema"),
        "json_schema": _JSON_SCHEMA,
    },
    "prediction": {"type": "content", "content": (str, [_PART])},
    "modalities": ["text"],
    "stop": (str, [str]),
    "logit_bias": data,
    "logprobs": bool,
    **dict.fromkeys(("max_tokens", "max_completion_tokens", "n", "seed"), int),
    **dict.fromkeys(("frequency_penalty", "presence_penalty"), NUMBER),
    **dict.fromkeys(("reasoning_effort", "verbosity"), str),
    # OpenRouter, LiteLLM, DeepSeek and local servers add these.
    "usage": {"include": bool},
    "reasoning": {"effort": str, "max_tokens": int, "enabled": bool, "exclude": bool},
    "thinking": {"type": str, "budget_tokens": int},
    "chat_template_kwargs": _template_switches,
    "top_k": int,
    **dict.fromkeys(("min_p", "repetition_penalty"), NUMBER),
}

_CONTENT = Tagged(
    "type",
    {
        "input_text": {**_CACHED, "text!": str},
        "input_image": {**_CACHED, "image_url!": _IMAGE, "detail": str},
        "input_file": {**_CACHED, "file_data!": _FILE, "filename": str, "detail": str},
        "refusal": {"refusal": str},
        "output_text": {
            "text!": str,
            "annotations": lambda _: [],  # The API wants the key, and they can name stored files.
            **dict.fromkeys(("logprobs", "parsed"), LEFT_OUT),
        },
    },
)
_ITEM = {"id": str, "status": str}
_MESSAGE = {**_ITEM, "role!": str, "content!": (str, [_CONTENT]), "phase": str}
_OF_CALL = {**_ITEM, "call_id!": str, "name": str, "caller": {"type": "direct"}, "async": bool}
_THOUGHTS = [{"type": ("summary_text", "reasoning_text"), "text": str}]
_INPUT = Tagged(
    "type",
    {
        None: _MESSAGE,
        "message": _MESSAGE,
        "function_call": {**_OF_CALL, "arguments!": str, "parsed_arguments": LEFT_OUT},
        "function_call_output": {**_OF_CALL, "output!": (str, [_CONTENT])},
        "custom_tool_call": {**_OF_CALL, "input!": str},
        "custom_tool_call_output": {**_OF_CALL, "output!": (str, [_CONTENT])},
        # With an id and nothing else, the provider would load some other conversation's thinking.
        "reasoning": (
            {**_ITEM, "summary": _THOUGHTS, "content": _THOUGHTS}
            | {"encrypted_content!": re.compile(".+", re.DOTALL)}
        ),
    },
)
_DIRECT = {"allowed_callers": ["direct"], "async": bool}
_CUSTOM = {"name!": str, "description": str, "format": {"type": ("text", "grammar"), **_GRAMMAR}}
_NAMED: dict[str | None, dict[str, object]] = {"function": {"name": str}, "custom": {"name": str}}
_ALLOWED = {"mode": _MODES, "tools": [Tagged("type", _NAMED)]}
RESPONSES = {
    **_SHARED,
    "input!": (str, [_INPUT]),
    "instructions": str,
    "tools": [
        Tagged(
            "type",
            {
                "function": {**_FUNCTION, **_DIRECT, "output_schema": schema},
                "custom": {**_CUSTOM, **_DIRECT},
            },
        )
    ],
    "tool_choice": (_MODES, Tagged("type", {**_NAMED, "allowed_tools": _ALLOWED})),
    "text": {
        "format": {"type!": ("text", "json_object", "json_schema"), **_JSON_SCHEMA},
        "verbosity": str,
    },
    "reasoning": dict.fromkeys(("effort", "summary", "generate_summary", "context", "mode"), str),
    "include": [("reasoning.encrypted_content", "message.output_text.logprobs")],
    "max_output_tokens": int,
    "max_tool_calls": int,
    "truncation": str,
}
