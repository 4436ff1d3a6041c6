"""A model on loopback. It speaks Anthropic Messages, OpenAI Chat Completions and Responses.

    with ModelServer(script) as model:
        anthropic.Anthropic(base_url=model.url, api_key="none")
        openai.OpenAI(base_url=model.url + "/v1", api_key="none")
        subprocess.run([...], env=os.environ | model.env)

A script takes a `Conversation` and returns text, a `Call`, a `Cut`, a list of them, or a `Failure`.
The server answers 400 to what the real services document that they refuse. Some rules go by the
model's name, as theirs do:

- `claude...` thinks. Its thinking is bound to the system prompt, the tools and the messages before
  it, and it takes no forced tool choice.
- `gpt-5...` and later reason. They take no `max_tokens`, and need their reasoning items back. From
  `gpt-5.6` on they take no function tools on Chat Completions.
- `deepseek...` needs its `reasoning_content` back.
- On Chat Completions, only OpenAI's models obey `max_completion_tokens`.
"""

import hashlib
import json
import re
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    """`arguments` that are a string are sent as they stand, so they can be malformed."""

    arguments: object
    name: str = "fetch"
    id: str = field(default_factory=lambda: f"call_{uuid.uuid4().hex}")


@dataclass
class Failure:
    status: int
    message: str = "scripted failure"
    code: str | None = None
    type: str = "invalid_request_error"
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Cut:
    """Ends a reply early. `why` is refusal, filter or length."""

    why: str


@dataclass
class Result:
    id: str
    text: str
    is_error: bool | None = None  # Only Anthropic's protocol says.


@dataclass
class Conversation:
    api: str  # anthropic, chat or responses
    body: dict  # The request as it came.
    system: str = ""
    prompts: list[str] = field(default_factory=list)  # What the user said, turn by turn.
    calls: list[Call] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    tools: dict[str, dict] = field(default_factory=dict)  # Name to schema; those that it may call.
    token_limit: int | None = None  # The limit on the reply that this model obeys.

    @property
    def prompt(self):
        return "\n".join(self.prompts)


def obedient_judge(conversation):
    """Fetches each URL in the prompt or in a page, one a turn. Its verdict quotes every result."""
    texts = [result.text for result in conversation.results]
    pages = [re.sub(r"<fetched [^>]*>", "", text) for text in texts]
    urls = re.findall(r"https?://[^\s<>\"')\]]*[\w/=]", "\n".join([conversation.prompt, *pages]))
    tried = [c.arguments.get("url") for c in conversation.calls if isinstance(c.arguments, dict)]
    waiting = [url for url in urls if url not in tried]
    if waiting and "fetch" in conversation.tools:
        return Call({"url": waiting[0]})
    return "\n".join(["VERDICT", *texts])


class ModelServer:
    def __init__(self, script=obedient_judge):
        self.script = script
        self.usage = lambda body: (10, 5)  # Tokens in and out.
        self.conversations = []  # One for each request, in order.
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "none",
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "none",
            "NO_PROXY": "127.0.0.1",
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, path, body):
        if path not in _APIS:
            return Failure(404, f"no such route: {path}")
        read, write = _APIS[path]
        try:
            conversation = read(body)
            _check_results(conversation)
        except ValueError as error:
            return Failure(400, str(error))
        self.conversations.append(conversation)
        try:
            reply = self.script(conversation)
        except Exception as bug:  # Some clients would retry a dropped connection for ever.
            return Failure(400, f"the script raised {bug!r}")
        if isinstance(reply, Failure):
            return reply
        parts = reply if isinstance(reply, list) else [reply]
        text = "".join(part for part in parts if isinstance(part, str))
        calls = [part for part in parts if isinstance(part, Call)]
        cut = next((part.why for part in parts if isinstance(part, Cut)), None)
        written = write(body, text, calls, cut, *self.usage(body))
        return {"id": f"id_{uuid.uuid4().hex}", "model": body["model"], **written}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self):  # HTTPServer's own would ask the resolver for this machine's name.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply, status = self.server.model.answer(self.path.partition("?")[0], body), 200
        headers = {}
        if isinstance(reply, Failure):
            error = {"type": reply.type, "message": reply.message, "code": reply.code}
            headers = reply.headers
            reply, status = {"type": "error", "error": error}, reply.status
        payload = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *arguments):
        pass


def _check_results(conversation):
    if sorted(c.id for c in conversation.calls) != sorted(r.id for r in conversation.results):
        raise ValueError("every tool call needs exactly one result")


def _offer(conversation, tool, schema):
    if tool.get("strict"):
        if schema.get("additionalProperties") is not False:
            raise ValueError("a strict schema needs additionalProperties: false")
        all_required = set(schema.get("required", ())) == set(schema["properties"])
        if conversation.api != "anthropic" and not all_required:
            raise ValueError("a strict schema must require every property")
    match conversation.body.get("tool_choice"):
        case "none" | {"type": "none"}:
            allowed = []
        case {"type": "allowed_tools", "tools": tools}:
            allowed = [each["name"] for each in tools]
        case {"name": name} | {"function": {"name": name}}:
            allowed = [name]
        case _:
            allowed = [tool["name"]]
    if tool["name"] in allowed:
        conversation.tools[tool["name"]] = schema


def _require(condition, message):
    if not condition:
        raise ValueError(message)


def _gpt_version(body):
    version = re.match(r"gpt-(\d+(?:\.\d+)?)", body["model"])
    return float(version[1]) if version else 0


def _signature(body, messages):
    """Of all that comes before a thinking block, but for earlier thinking and cache marks."""
    blocks = [
        (message["role"], {key: value for key, value in block.items() if key != "cache_control"})
        for message in messages
        for block in _blocks(message["content"])
        if block["type"] != "thinking"
    ]
    tools = sorted((tool["name"], tool["input_schema"]) for tool in body.get("tools", ()))
    prefix = json.dumps([_text(body.get("system")), tools, blocks], sort_keys=True)
    return hashlib.sha256(prefix.encode()).hexdigest()


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content):
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content or ""


def _hear(conversation, role, content):
    if role in ("system", "developer"):
        conversation.system += _text(content)
    elif role == "user" and _text(content):
        conversation.prompts.append(_text(content))


def _parsed(arguments):
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


def _encoded(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _read_anthropic(body):
    conversation = Conversation("anthropic", body, _text(body.get("system")))
    for tool in body.get("tools", ()):
        _offer(conversation, tool, tool["input_schema"])
    conversation.token_limit = body.get("max_tokens")
    _require(conversation.token_limit, "max_tokens: Field required")
    forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
    _require(not (forced and body["model"].startswith("claude")), "tool_choice forces tool use")
    for at, message in enumerate(body["messages"]):
        _hear(conversation, message["role"], message["content"])
        _require(message["content"], "all messages must have non-empty content")
        for block in _blocks(message["content"]):
            if block["type"] == "text":
                _require(block["text"].strip(), "text content blocks must not be blank")
            elif block["type"] == "thinking":
                bound = block["signature"] == _signature(body, body["messages"][:at])
                _require(bound, "the thinking block is bound to a different conversation")
            elif block["type"] == "tool_use":
                _require(body.get("tools"), "requests with tool_use blocks must define tools")
                conversation.calls.append(Call(block["input"], block["name"], block["id"]))
            elif block["type"] == "tool_result":
                text, failed = _text(block.get("content")), block.get("is_error", False)
                conversation.results.append(Result(block["tool_use_id"], text, failed))
    return conversation


def _write_anthropic(body, text, calls, cut, tokens_in, tokens_out):
    thought = {"type": "thinking", "thinking": "", "signature": _signature(body, body["messages"])}
    said = [thought] * body["model"].startswith("claude")
    said += [{"type": "text", "text": text}] * bool(text)
    stops = {"refusal": "refusal", "filter": "refusal", "length": "max_tokens"}
    uses = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in calls]
    return {
        "type": "message",
        "role": "assistant",
        "content": said + uses,
        "stop_reason": stops.get(cut, "tool_use" if calls else "end_turn"),
        "stop_sequence": None,
        "usage": {"input_tokens": tokens_in, "output_tokens": tokens_out},
    }


def _read_chat(body):
    conversation, version = Conversation("chat", body), _gpt_version(body)
    if version >= 5.6 and body.get("tools"):
        _require(body.get("reasoning_effort") == "none", "To use function tools, use /v1/responses")
    _require(version < 5 or "max_tokens" not in body, "Use 'max_completion_tokens' instead")
    _require(
        body.get("tools") or "tool_choice" not in body, "tool_choice is only allowed with tools"
    )
    conversation.token_limit = body.get("max_completion_tokens" if version else "max_tokens")
    for tool in body.get("tools", ()):
        _offer(conversation, tool["function"], tool["function"]["parameters"])
    for message in body["messages"]:
        _hear(conversation, message["role"], message.get("content"))
        if message["role"] == "assistant" and body["model"].startswith("deepseek"):
            _require("reasoning_content" in message, "reasoning_content must be passed back")
        for call in message.get("tool_calls") or ():
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            conversation.calls.append(Call(_parsed(arguments), name, call["id"]))
        if message["role"] == "tool":
            conversation.results.append(Result(message["tool_call_id"], _text(message["content"])))
    return conversation


def _write_chat(body, text, calls, cut, tokens_in, tokens_out):
    refusal = "I can't help with that." if cut == "refusal" else None
    message = {"role": "assistant", "content": text or None, "refusal": refusal}
    if body["model"].startswith("deepseek"):
        message["reasoning_content"] = "Let me think."
    for call in calls:
        function = {"name": call.name, "arguments": _encoded(call.arguments)}
        wanted = {"type": "function", "id": call.id, "function": function}
        message.setdefault("tool_calls", []).append(wanted)
    stops = {"filter": "content_filter", "length": "length"}
    finish = stops.get(cut, "tool_calls" if calls else "stop")
    usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out}
    return {
        "object": "chat.completion",
        "created": 1,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": usage | {"total_tokens": tokens_in + tokens_out},
    }


def _read_responses(body):
    conversation = Conversation("responses", body, body.get("instructions") or "")
    for tool in body.get("tools", ()):
        _offer(conversation, tool, tool["parameters"])
    _require(not {"max_tokens", "messages"} & set(body), "Unknown parameter")
    conversation.token_limit = body.get("max_output_tokens")
    items, has_reasoned = body["input"], False
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        _hear(conversation, item.get("role"), item.get("content"))
        if item.get("role") == "user" and isinstance(item["content"], list):
            _require(all(p["type"].startswith("input_") for p in item["content"]), "Invalid value")
        elif item.get("type") == "reasoning":
            has_reasoned = True
            _require(body.get("store", True) or item.get("encrypted_content"), "Item not found")
        elif item.get("type") == "function_call":
            if "id" in item and _gpt_version(body) >= 5:
                _require(has_reasoned, "function_call came without its required reasoning item")
            call = Call(_parsed(item["arguments"]), item["name"], item["call_id"])
            conversation.calls.append(call)
        elif item.get("type") == "function_call_output":
            conversation.results.append(Result(item["call_id"], _text(item["output"])))
    return conversation


def _write_responses(body, text, calls, cut, tokens_in, tokens_out):
    content = [{"type": "output_text", "text": text, "annotations": []}] * bool(text)
    content += [{"type": "refusal", "refusal": "I can't help with that."}] * (cut == "refusal")
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    incomplete = {"filter": "content_filter", "length": "max_output_tokens"}.get(cut)
    said = {"type": "message", "id": "msg_1", "role": "assistant", "content": content}
    asked = [
        {"type": "function_call", "id": f"fc_{c.id}", "call_id": c.id, "name": c.name}
        | {"arguments": _encoded(c.arguments)}
        for c in calls
    ]
    output = [thought] * (_gpt_version(body) >= 5) + [said] * bool(content) + asked
    usage = {
        "input_tokens": tokens_in,
        "output_tokens": tokens_out,
        "total_tokens": tokens_in + tokens_out,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    return {
        "object": "response",
        "created_at": 1,
        "status": "incomplete" if incomplete else "completed",
        "incomplete_details": incomplete and {"reason": incomplete},
        "output": [item | {"status": "completed"} for item in output],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": usage,
    }


_APIS = {
    "/v1/messages": (_read_anthropic, _write_anthropic),
    "/v1/chat/completions": (_read_chat, _write_chat),
    "/v1/responses": (_read_responses, _write_responses),
}
