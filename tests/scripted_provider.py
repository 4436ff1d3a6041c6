"""A model provider on the lab's network. It streams "Hello there." in each of the three APIs."""

import json

from judgefetch_fixtures import Reply

KEY = "real/key-0123456789-of-the-operator"
KEYS = {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY}
ROUTES = [
    {"url": "https://claude.test", "api": "anthropic", "key_env": "ANTHROPIC_API_KEY"},
    {"url": "https://gpt.test/v1", "api": "openai", "key_env": "OPENAI_API_KEY"},
]
WORDS = ["Hello", " there."]
STREAM_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nRequest-Id: req_1\r\n\r\n"


def serve_models(lab):
    lab.route("https://claude.test/v1/messages", _streaming(_messages))
    lab.route("https://gpt.test/v1/chat/completions", _streaming(_chat))
    lab.route("https://gpt.test/v1/responses", _streaming(_responses))
    counted = Reply('{"input_tokens": 11}', content_type="application/json")
    lab.route("https://claude.test/v1/messages/count_tokens", lambda _: counted)


def _streaming(events):
    def handler(request):
        yield STREAM_HEAD
        for event in events(json.loads(request.body)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            yield f"{name}data: {json.dumps(event)}\n\n".encode()

    return handler


def _messages(body):
    message = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
    message |= {"model": "served-1", "usage": {"input_tokens": 11, "output_tokens": 1}}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    for word in WORDS:
        yield {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "text_delta", "text": word},
        }
    yield {"type": "content_block_stop", "index": 0}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "end_turn"},
        "usage": {"output_tokens": 7},
    }
    yield {"type": "message_stop"}


def _chat(body):
    about = {"id": "chat_1", "object": "chat.completion.chunk", "created": 1, "model": "served-1"}
    for word in WORDS:
        yield about | {"choices": [{"index": 0, "delta": {"role": "assistant", "content": word}}]}
    if body.get("stream_options", {}).get("include_usage"):
        yield about | {"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 7}}


def _responses(body):
    response = {"id": "resp_1", "object": "response", "model": "served-1", "output": []}
    yield {"type": "response.created", "response": response}
    for word in WORDS:
        yield {"type": "response.output_text.delta", "delta": word}
    usage = {"input_tokens": 11, "output_tokens": 7}
    yield {"type": "response.completed", "response": response | {"usage": usage}}
