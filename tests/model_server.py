"""A model on loopback. It speaks Anthropic Messages, OpenAI Chat Completions and Responses.

    with ModelServer(script) as model:
        anthropic.Anthropic(base_url=model.url, api_key="none")
        openai.OpenAI(base_url=model.url + "/v1", api_key="none")
        subprocess.run([...], env=os.environ | model.env)

A script takes a `Conversation` and returns text, a `Call`, a list of them, or a `Failure`. Like the
real services, the server answers 400 to a strict schema that is not closed, and to a tool call
left without its result.
"""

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
    tools: dict[str, dict] = field(default_factory=dict)  # Name to schema; empty once withdrawn.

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
        return {"id": f"id_{uuid.uuid4().hex}", "model": body["model"], **write(text, calls)}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self):  # HTTPServer's own would ask the resolver for this machine's name.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply, status = self.server.model.answer(self.path.partition("?")[0], body), 200
        if isinstance(reply, Failure):
            error = {"type": "invalid_request_error", "message": reply.message}
            reply, status = {"type": "error", "error": error}, reply.status
        payload = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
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
    if conversation.body.get("tool_choice") not in ("none", {"type": "none"}):
        conversation.tools[tool["name"]] = schema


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
    for message in body["messages"]:
        _hear(conversation, message["role"], message["content"])
        for block in message["content"] if isinstance(message["content"], list) else ():
            if block["type"] == "tool_use":
                conversation.calls.append(Call(block["input"], block["name"], block["id"]))
            elif block["type"] == "tool_result":
                text, failed = _text(block.get("content")), block.get("is_error", False)
                conversation.results.append(Result(block["tool_use_id"], text, failed))
    return conversation


def _write_anthropic(text, calls):
    uses = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in calls]
    return {
        "type": "message",
        "role": "assistant",
        "content": ([{"type": "text", "text": text}] if text else []) + uses,
        "stop_reason": "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 10, "output_tokens": 5},
    }


def _read_chat(body):
    conversation = Conversation("chat", body)
    for tool in body.get("tools", ()):
        _offer(conversation, tool["function"], tool["function"]["parameters"])
    for message in body["messages"]:
        _hear(conversation, message["role"], message.get("content"))
        for call in message.get("tool_calls") or ():
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            conversation.calls.append(Call(_parsed(arguments), name, call["id"]))
        if message["role"] == "tool":
            conversation.results.append(Result(message["tool_call_id"], _text(message["content"])))
    return conversation


def _write_chat(text, calls):
    message = {"role": "assistant", "content": text or None}
    for call in calls:
        function = {"name": call.name, "arguments": _encoded(call.arguments)}
        wanted = {"type": "function", "id": call.id, "function": function}
        message.setdefault("tool_calls", []).append(wanted)
    finish = "tool_calls" if calls else "stop"
    return {
        "object": "chat.completion",
        "created": 1,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    }


def _read_responses(body):
    conversation = Conversation("responses", body, body.get("instructions") or "")
    for tool in body.get("tools", ()):
        _offer(conversation, tool, tool["parameters"])
    items = body["input"]
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        _hear(conversation, item.get("role"), item.get("content"))
        if item.get("type") == "function_call":
            call = Call(_parsed(item["arguments"]), item["name"], item["call_id"])
            conversation.calls.append(call)
        elif item.get("type") == "function_call_output":
            conversation.results.append(Result(item["call_id"], _text(item["output"])))
    return conversation


def _write_responses(text, calls):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    said = {"type": "message", "id": "msg_1", "role": "assistant", "content": content}
    asked = [
        {"type": "function_call", "id": f"fc_{c.id}", "call_id": c.id, "name": c.name}
        | {"arguments": _encoded(c.arguments)}
        for c in calls
    ]
    usage = {
        "input_tokens": 10,
        "output_tokens": 5,
        "total_tokens": 15,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    return {
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "output": [item | {"status": "completed"} for item in ([said] if text else []) + asked],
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
