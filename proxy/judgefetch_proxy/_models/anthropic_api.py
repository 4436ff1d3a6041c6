"""What may be sent to Anthropic's Messages API.

Left out on purpose: tools that the provider runs, `mcp_servers`, `container`, `thread`,
`diagnostics`, sources by URL or file id, and the blocks that server tools leave in a history.
"""

import re

from judgefetch_proxy._models.shapes import BASE64, LEFT_OUT, NUMBER, Tagged, data, schema

VERSION = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
BETAS = frozenset(
    {
        "context-1m-2025-08-07",
        "effort-2025-11-24",
        "extended-cache-ttl-2025-04-11",
        "fast-mode-2026-02-01",
        "fine-grained-tool-streaming-2025-05-14",
        "interleaved-thinking-2025-05-14",
        "mid-conversation-output-config-2026-07-01",
        "model-context-window-exceeded-2025-08-26",
        "output-128k-2025-02-19",
        "output-300k-2026-03-24",
        "pdfs-2024-09-25",
        "prompt-caching-2024-07-31",
        "structured-outputs-2025-11-13",
        "structured-outputs-2025-12-15",
        "task-budgets-2026-03-13",
        "thinking-binding-controls-2026-08-01",
        "thinking-display-titles-2026-12-01",
        "thinking-display-updates-2026-08-18",
        "thinking-token-count-2026-05-13",
        "token-counting-2024-11-01",
        "token-efficient-tools-2025-02-19",
    }
)
"""These change only how the model reads and writes."""

_CACHED = {"cache_control": {"type": "ephemeral", "ttl": str}}
_CITABLE = {**_CACHED, "title": str, "citations": {"enabled": bool}}
_CITED = {"cited_text": str, "document_index": int, "document_title": str}
_BLOCK_RANGE = {"start_block_index": int, "end_block_index": int}
_CITATION = Tagged(
    "type",
    {
        "char_location": {**_CITED, "start_char_index": int, "end_char_index": int},
        "page_location": {**_CITED, "start_page_number": int, "end_page_number": int},
        "content_block_location": {**_CITED, **_BLOCK_RANGE},
        "search_result_location": {
            **_BLOCK_RANGE,
            **dict.fromkeys(("cited_text", "source", "title"), str),
            "search_result_index": int,
        },
    },
)
_TEXT = {"text": {**_CACHED, "text!": str, "citations": [_CITATION], "parsed_output": LEFT_OUT}}
_IMAGE_TYPE = re.compile("image/(jpeg|png|gif|webp)")
_IMAGE = {
    "image": {
        **_CACHED,
        "source!": Tagged("type", {"base64": {"media_type!": _IMAGE_TYPE, "data!": BASE64}}),
        "transformations": {"oversized_image": str},
    }
}
_DOCUMENT_SOURCE = Tagged(
    "type",
    {
        "base64": {"media_type!": "application/pdf", "data!": BASE64},
        "text": {"media_type!": "text/plain", "data!": str},
        "content": {"content!": (str, [Tagged("type", {**_TEXT, **_IMAGE})])},
    },
)
_TEXTS = [Tagged("type", _TEXT)]
_READABLE = {
    **_TEXT,
    **_IMAGE,
    "document": {**_CITABLE, "source!": _DOCUMENT_SOURCE, "context": str},
    "search_result": {**_CITABLE, "source!": str, "content!": _TEXTS},
}
_BLOCK = Tagged(
    "type",
    {
        **_READABLE,
        "thinking": {"thinking": str, "signature": str},
        "redacted_thinking": {"data": str},
        "tool_use": {
            **_CACHED,
            "id": str,
            "name": str,
            "input": data,
            "caller": {"type": "direct"},
        },
        "tool_result": {
            **_CACHED,
            "tool_use_id": str,
            "is_error": bool,
            "content": (str, [Tagged("type", _READABLE)]),
        },
    },
)
_ANY_TOOL = {
    **_CACHED,
    "name!": str,
    "strict": bool,
    "input_examples": [data],
    "allowed_callers": ["direct"],
}
_OWN_TOOL = {**_ANY_TOOL, "description": str, "input_schema": schema, "eager_input_streaming": bool}
_TOOL = Tagged(
    "type",
    {
        None: _OWN_TOOL,
        "custom": _OWN_TOOL,
        # The provider defines these, but the client runs them.
        "bash_20250124": _ANY_TOOL,
        "memory_20250818": _ANY_TOOL,
        "text_editor_20250124": _ANY_TOOL,
        "text_editor_20250429": _ANY_TOOL,
        "text_editor_20250728": {**_ANY_TOOL, "max_characters": int},
    },
)
_FORMAT = {"type": "json_schema", "schema": schema}
_OUTPUT_CONFIG = {
    "effort": str,
    "format": _FORMAT,
    "task_budget": {"type": "tokens", "total": int, "remaining": int},
}
_MESSAGE = {
    "role!": ("user", "assistant", "system"),
    "content!": (str, [_BLOCK]),
    "output_config": _OUTPUT_CONFIG,
}

COUNT_TOKENS = {
    **_CACHED,
    "model!": str,
    "messages!": [_MESSAGE],
    "system": (str, _TEXTS),
    "tools": [_TOOL],
    "tool_choice": {
        "type": ("auto", "any", "tool", "none"),
        "name": str,
        "disable_parallel_tool_use": bool,
    },
    "thinking": {
        "type": str,
        "budget_tokens": int,
        "display": str,
        "block_binding": {"prefix_mismatch_behavior": str},
    },
    "output_config": _OUTPUT_CONFIG,
    "output_format": _FORMAT,
    "speed": str,
}
MESSAGES = {
    **COUNT_TOKENS,
    "max_tokens": int,
    "stream": bool,
    "stop_sequences": [str],
    "temperature": NUMBER,
    "top_p": NUMBER,
    "top_k": int,
    "metadata": {"user_id": str},
    "service_tier": str,
    "inference_geo": str,
}
