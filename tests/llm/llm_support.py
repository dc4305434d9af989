"""Stand-ins for an LLM: a loopback server that speaks both APIs, and scripted recordings."""

import json
import textwrap
import threading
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
    text: str | None = "Hello."
    ending: str = "complete"
    tokens: tuple[int, int] | None = (11, 7)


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
        self.script, self.requests = [Say()], []
        self._stopping, self._lock = threading.Event(), threading.Lock()
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                answer(self)

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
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
        else:
            body = json.dumps((_message if "messages" in handler.path else _completion)(entry))
        handler.send_response(status)
        for name, value in {**headers, "content-length": len(body.encode())}.items():
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(body.encode())


def _message(say):
    reasons = {"complete": "end_turn", "cut_off": "max_tokens", "refused": "refusal"}
    content = [{"type": "thinking", "thinking": "Hm.", "signature": ""}]
    content += [{"type": "text", "text": say.text}] if say.text else []
    usage = say.tokens and {"input_tokens": say.tokens[0], "output_tokens": say.tokens[1]}
    return {
        "type": "message",
        "content": content,
        "stop_reason": reasons[say.ending],
        "usage": usage,
    }


def _completion(say):
    reasons = {"complete": "stop", "cut_off": "length", "refused": "content_filter"}
    choice = {"message": {"content": say.text}, "finish_reason": reasons[say.ending]}
    usage = say.tokens and {"prompt_tokens": say.tokens[0], "completion_tokens": say.tokens[1]}
    return {"choices": [choice], "usage": usage}
