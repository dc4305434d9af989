"""Stand-ins for an LLM: a loopback server that speaks both APIs, and scripted recordings."""

import base64
import json
import struct
import textwrap
import threading
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STEP = """\
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

class Step(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
{fit}
        return self

    def transform(self, X):
        X = X.copy()
{transform}
        return X

def build(task):
    return Step()
"""

LINEAR = """\
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

def build(task):
    numbers = make_column_transformer(
        (SimpleImputer(), make_column_selector(dtype_include="number"))
    )
    return make_pipeline(numbers, StandardScaler(), LogisticRegression())
"""


def step(transform="pass", fit="pass"):
    """A transformer's plan, from the bodies of its two methods."""
    bodies = {"transform": transform, "fit": fit}
    return STEP.format(**{k: textwrap.indent(v, " " * 8) for k, v in bodies.items()})


def plans(**codes):
    return "\n".join(
        f"## {name}\nWhy: it may help.\n```python\n{code}\n```\n" for name, code in codes.items()
    )


def fix(module, code, cause="A slip."):
    return f"Cause: {cause}\nModule: {module}\n```python\n{code}\n```"


def recording(folder, replies):
    """The overrides with which a run gets these scripted replies, by the key of each call."""
    file = folder / "scripted.jsonl"
    events = [
        {"event": "llm", "key": key, "reply": text, "input_tokens": 100, "output_tokens": 10}
        for key, text in replies.items()
    ]
    file.write_text("".join(json.dumps(event) + "\n" for event in events))
    return ["llm=replay", f"llm.run={file}"]


def of_kind(events, kind):
    return [event for event in events if event["event"] == kind]


def turn(search, *modules):
    """The LLM's turn alone."""
    for module in modules:
        agent = search.agents[module][-1]
        agent.prepare(search.context())
        search.measure(agent, agent.propose(search.context()))


def prompts(events):
    return {event["key"]: event["prompt"] for event in of_kind(events, "llm")}


@dataclass
class Say:
    text: str | list | None = "Hello."
    ending: str = "complete"
    tokens: tuple[int, int] | None = (11, 7)
    cached: int = 0  # of the input tokens
    pause: float = 0.0  # before each event
    events: int | None = None  # after which the connection is closed
    error: str | None = None  # that follows them
    streamed: bool = True


@dataclass
class Fail:
    status: int
    message: str = "No."
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    body: str
    kind: str = "application/json"


class Hang:
    """No answer until the server stops."""


class Server:
    """Gives its `script` in turn, and the last entry from then on. An entry may be a function."""

    def __init__(self):
        self.script, self.requests, self.calls = [Say()], [], []
        self._stopping, self._lock = threading.Event(), threading.Lock()
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                with suppress(ConnectionError):  # a client that times out hangs up
                    answer(self)

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._http.daemon_threads = False  # so `stop` waits, and no answer outlives its test
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def address(self, provider):
        return f"http://127.0.0.1:{self._http.server_port}" + "/v1" * (provider == "openai")

    def stop(self):
        self._stopping.set()
        self._http.shutdown()
        self._http.server_close()

    def _answer(self, handler):
        request = json.loads(handler.rfile.read(int(handler.headers["content-length"])))
        with self._lock:
            entry = self.script[min(len(self.requests), len(self.script) - 1)]
            self.requests.append(request)
            self.calls.append((handler.path, handler.headers))
        entry = entry(request) if callable(entry) else entry
        status, headers = 200, {"content-type": "application/json"}
        if isinstance(entry, Hang):
            self._stopping.wait()
            return
        if isinstance(entry, Raw):
            body, headers = entry.body, {"content-type": entry.kind}
        elif isinstance(entry, Fail):
            status, headers = entry.status, headers | entry.headers
            body = json.dumps({"type": "error", "error": {"message": entry.message}})
        elif entry.streamed:
            _stream(handler, entry, self._stopping)
            return
        else:
            body = json.dumps((_completion if "completions" in handler.path else _message)(entry))
        handler.send_response(status)
        for name, value in {**headers, "content-length": len(body.encode())}.items():
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(body.encode())


def _message(say):
    reasons = {"complete": "end_turn", "cut_off": "max_tokens", "refused": "refusal"}
    content = [{"type": "thinking", "thinking": "Hm.", "signature": ""}]
    content += [{"type": "text", "text": say.text}] if say.text else []
    usage = say.tokens and {
        "input_tokens": say.tokens[0] - say.cached,
        "output_tokens": say.tokens[1],
        "cache_read_input_tokens": say.cached,
    }
    return {
        "type": "message",
        "content": content,
        "stop_reason": reasons[say.ending],
        "usage": usage,
    }


def _completion(say):
    reasons = {"complete": "stop", "cut_off": "length", "refused": "content_filter"}
    choice = {"message": {"content": say.text}, "finish_reason": reasons[say.ending]}
    usage = say.tokens and {
        "prompt_tokens": say.tokens[0],
        "completion_tokens": say.tokens[1],
        "prompt_tokens_details": {"cached_tokens": say.cached},
    }
    return {"choices": [choice], "usage": usage}


def _stream(handler, say, stopping):
    bedrock = handler.path.endswith("invoke-with-response-stream")
    events = list((_chunks if "completions" in handler.path else _events)(say))[: say.events]
    events += [{"type": "error", "error": {"message": say.error}}] if say.error else []
    handler.send_response(200)
    kind = "application/vnd.amazon.eventstream" if bedrock else "text/event-stream"
    handler.send_header("content-type", kind)
    handler.end_headers()
    for event in events:
        if stopping.wait(say.pause):
            return
        name = f"event: {event['type']}\n" if "type" in event else ""
        plain = f"{name}data: {json.dumps(event)}\n\n".encode()
        handler.wfile.write(_aws_frame(event) if bedrock else plain)


def _pieces(text):
    return [text[:2], text[2:]] if text else []


def _events(say):
    whole = _message(say)
    usage = whole["usage"]
    start = {"content": [], "stop_reason": None, "usage": usage and usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": whole | start}
    yield {"type": "content_block_start", "index": 0, "content_block": whole["content"][0]}
    yield {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}}
    for text in _pieces(say.text):
        delta = {"type": "text_delta", "text": text}
        yield {"type": "content_block_delta", "index": 1, "delta": delta}
    usage = usage and {"input_tokens": None, "output_tokens": usage["output_tokens"]}
    yield {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": usage}
    yield {"type": "message_stop"}


def _chunks(say):
    whole = _completion(say)
    yield {"choices": []}  # as Azure begins
    yield {"choices": [{"delta": {"role": "assistant", "reasoning_content": "Hm."}}]}
    for text in _pieces(say.text):
        yield {"choices": [{"delta": {"content": text}}]}
    yield {"choices": [{"delta": {}, "finish_reason": whole["choices"][0]["finish_reason"]}]}
    yield {"choices": [], "usage": whole["usage"]}


def _aws_frame(event):
    """In AWS's event-stream encoding: lengths, string headers, a payload, and two checksums."""
    headers = b""
    for name, value in [(b":event-type", b"chunk"), (b":message-type", b"event")]:
        headers += bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    frame = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame += struct.pack(">I", zlib.crc32(frame)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))
