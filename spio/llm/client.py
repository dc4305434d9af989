"""Every call goes through here: reuse, caps, retries and the journal."""

import itertools
import math
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from spio.core.journal import Journal
from spio.core.settings.llm import LLMSettings
from spio.llm.messages import (
    Exhausted,
    NoRoomForReply,
    Provider,
    Rejected,
    Reply,
    Request,
    TooLong,
    Transient,
    Usage,
    tokens_in,
)
from spio.llm.providers import check_settings, make_provider
from spio.llm.providers.replay import recorded_replies
from spio.llm.usage import Ledger, Prices
from spio.runtime.errors import InputError

_LONGEST_WAIT = 60.0  # a provider that asks for more is taken to be down
_LEAST_REPLY = 2000  # tokens; for a shorter reply, the prompt gives way instead
_LEAST_CONTEXT = 2000  # of any model


def connect(
    settings: LLMSettings, *, journal: Journal, tokens: int, usd: float | None, folder: Path
) -> "LLM":
    """The LLM that `settings` name, within caps that count the calls of resumed attempts too."""
    check_settings(settings, tokens, usd)
    provider = make_provider(settings, folder)
    prices = Prices.of(settings) if provider.billed else None
    return LLM(provider, settings, journal, Ledger(tokens, usd, prices))


class LLM:
    """Safe between threads."""

    def __init__(
        self, provider: Provider, settings: LLMSettings, journal: Journal, ledger: Ledger
    ) -> None:
        self._provider, self._settings = provider, settings
        self._journal, self._ledger = journal, ledger
        for event in journal.earlier:
            if event["event"] in ("llm", "llm_fault"):
                self._ledger.charge(Usage.of(event))
        self._earlier = recorded_replies(journal.earlier)
        self._slots = threading.Semaphore(settings.concurrency)
        self._numbers = itertools.count(1)
        self._closed = threading.Event()
        self._answered = False
        self._ended: str | None = None  # why no more calls go out
        self._context = math.inf  # tokens beyond which the server has been seen to cut a prompt

    def ask(
        self,
        system: str,
        prompt: str,
        *,
        key: str | None = None,
        about: Mapping[str, Any] | None = None,
        fixed: int = 0,
        short: str | None = None,
    ) -> Reply:
        """Raises Unavailable at a cap or after the retries, and InputError on wrong settings.

        `key` names the call's place in the run (by default, its number). A resumed or replayed
        run gets the reply recorded under that key, along with the `about` recorded with it.
        The prompt's first `fixed` characters are worth caching. `short` is sent if it is too long.
        """
        key = key or f"call-{next(self._numbers):03}"
        if key in self._earlier:
            return self._earlier[key]
        most = self._settings.max_tokens
        request = Request(_sendable(system), _sendable(prompt), key, most, fixed)
        with self._slots:
            try:
                if short is not None:
                    with suppress(TooLong):
                        if tokens_in(system + prompt) < self._context:
                            return self._persist(request, about or {}, whole=True)
                    request = replace(request, prompt=_sendable(short), fixed=0)
                return self._persist(request, about or {}, whole=False)
            except Rejected as error:
                if not self._answered:
                    raise InputError(str(error)) from None
                self._ended = str(error)  # too late to stop: there is work worth finishing
            except Exhausted as error:
                self._ended = str(error)
        raise Exhausted(self._ended)

    def close(self) -> None:
        """Start no more calls or retries."""
        self._ended = self._ended or "the run has ended"
        self._closed.set()
        getattr(self._provider, "close", lambda: None)()

    def _persist(self, request: Request, about: Mapping[str, Any], whole: bool) -> Reply:
        """With `whole`, the reply to a prompt that the server has cut is of no use."""
        tries = 0
        while self._ended is None:
            try:
                return self._send(request, about, whole)
            except NoRoomForReply:  # which costs nothing
                if request.max_tokens < 2 * _LEAST_REPLY:
                    raise
                request = replace(request, max_tokens=request.max_tokens // 2)
            except Transient as error:
                tries += 1
                wait = min(2.0 ** (tries - 1), 30.0) if error.wait is None else error.wait
                if wait > _LONGEST_WAIT:
                    raise Exhausted(f"{error}, and asks for a wait of {wait:.0f} s") from None
                if tries > self._settings.retries:
                    raise Exhausted(f"{error}, at each of {tries} tries") from None
                self._closed.wait(wait)
        raise Exhausted(self._ended)

    def _send(self, request: Request, about: Mapping[str, Any], whole: bool) -> Reply:
        hold = self._ledger.hold(request.system + request.prompt, request.max_tokens)
        used, start = Usage(), time.monotonic()
        try:
            reply = self._provider.send(replace(request, max_tokens=hold.output_tokens))
            used = reply.usage
            if self._was_cut(request, reply) and whole:
                raise TooLong("the server has cut the prompt")
        except Exception as error:
            if isinstance(error, Transient) and error.billable:
                used = hold
            self._record("llm_fault", request, used, reason=str(error))
            raise
        finally:
            self._ledger.settle(hold, used)
        self._answered = True
        reply = replace(reply, text=_sendable(reply.text), about=reply.about or about)
        self._record(
            "llm",
            request,
            used,
            reply=reply.text,
            ending=reply.ending,
            estimated=reply.estimated,
            seconds=round(time.monotonic() - start, 3),
            about=dict(reply.about),
        )
        return reply

    def _was_cut(self, request: Request, reply: Reply) -> bool:
        """Ollama cuts a prompt to fit its context, and tells only by the tokens that it counts."""
        read, text = reply.input_tokens, request.system + request.prompt
        if reply.estimated or not self._provider.billed or read < _LEAST_CONTEXT:
            return False
        at_a_limit = abs(read - 2 ** round(math.log2(read))) <= 8
        if read >= tokens_in(text) * (0.9 if at_a_limit else 0.5):
            return False
        self._context = min(self._context, read)
        self._journal.warn(
            f"The LLM's server read only {self._context:,} tokens of a longer prompt, so short "
            "prompts were sent. Give the model a context of 16,000 or more (in Ollama, with "
            "OLLAMA_CONTEXT_LENGTH)."
        )
        return True

    def _record(self, event: str, request: Request, used: Usage, **fields: Any) -> None:
        if self._closed.is_set() and used == Usage():
            return
        self._journal.append(
            event,
            sync=True,
            key=request.key,
            provider=self._settings.provider,
            model=self._provider.model,
            system=request.system,
            prompt=request.prompt,
            usd=self._ledger.cost(used),
            **asdict(used),
            **fields,
        )


def _sendable(text: str) -> str:
    """Without lone surrogates, which JSON can carry and UTF-8 cannot."""
    return text.encode(errors="replace").decode()
