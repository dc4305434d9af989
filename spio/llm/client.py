"""Every call goes through here: reuse, caps, retries and the journal."""

import itertools
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from spio.core.journal import Journal
from spio.core.settings.llm import LLMSettings
from spio.llm.messages import Exhausted, Provider, Rejected, Reply, Request, Transient
from spio.llm.providers import check_settings, make_provider
from spio.llm.providers.replay import recorded_replies
from spio.llm.usage import Ledger, Tokens
from spio.runtime.errors import InputError

_LONGEST_WAIT = 60.0  # a provider that asks for more is taken to be down


def connect(
    settings: LLMSettings, *, journal: Journal, tokens: int, usd: float | None, folder: Path
) -> "LLM":
    """The LLM that `settings` name, within caps that count the calls of resumed attempts too."""
    check_settings(settings, tokens, usd)
    provider, prices = make_provider(settings, folder), None
    if provider.billed and settings.input_price is not None and settings.output_price is not None:
        prices = settings.input_price, settings.output_price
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
                self._ledger.charge(event["input_tokens"], event["output_tokens"])
        self._earlier = recorded_replies(journal.earlier)
        self._slots = threading.Semaphore(settings.concurrency)
        self._numbers = itertools.count(1)
        self._closed = threading.Event()
        self._answered = False
        self._ended: str | None = None  # why no more calls go out

    def ask(
        self,
        system: str,
        prompt: str,
        *,
        key: str | None = None,
        about: Mapping[str, Any] | None = None,
    ) -> Reply:
        """Raises Unavailable at a cap or after the retries, and InputError on wrong settings.

        `key` names the call's place in the run (by default, its number). A resumed or replayed
        run gets the reply recorded under that key, along with the `about` recorded with it.
        """
        key = key or f"call-{next(self._numbers):03}"
        if key in self._earlier:
            return self._earlier[key]
        request = Request(_sendable(system), _sendable(prompt), key, self._settings.max_tokens)
        with self._slots:
            try:
                return self._persist(request, about or {})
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

    def _persist(self, request: Request, about: Mapping[str, Any]) -> Reply:
        tries = 0
        while self._ended is None:
            try:
                return self._send(request, about)
            except Transient as error:
                tries += 1
                wait = min(2.0 ** (tries - 1), 30.0) if error.wait is None else error.wait
                if wait > _LONGEST_WAIT:
                    raise Exhausted(f"{error}, and asks for a wait of {wait:.0f} s") from None
                if tries > self._settings.retries:
                    raise Exhausted(f"{error}, at each of {tries} tries") from None
                self._closed.wait(wait)
        raise Exhausted(self._ended)

    def _send(self, request: Request, about: Mapping[str, Any]) -> Reply:
        hold = self._ledger.hold(request.system + request.prompt, request.max_tokens)
        used, start = (0, 0), time.monotonic()
        try:
            reply = self._provider.send(replace(request, max_tokens=hold[1]))
            used = (reply.input_tokens, reply.output_tokens)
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
            usd=self._ledger.cost(*used),
            seconds=round(time.monotonic() - start, 3),
            about=dict(reply.about),
        )
        return reply

    def _record(self, event: str, request: Request, used: Tokens, **fields: Any) -> None:
        if self._closed.is_set() and not any(used):
            return
        self._journal.append(
            event,
            sync=True,
            key=request.key,
            provider=self._settings.provider,
            model=self._provider.model,
            system=request.system,
            prompt=request.prompt,
            input_tokens=used[0],
            output_tokens=used[1],
            **fields,
        )


def _sendable(text: str) -> str:
    """Without lone surrogates, which JSON can carry and UTF-8 cannot."""
    return text.encode(errors="replace").decode()
