"""Where the search meets the LLM: calls go out in the background, and waiting costs no budget."""

import threading
from collections.abc import Mapping
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from spio.llm.client import connect
from spio.llm.errors import Exhausted, TooLong, Unavailable
from spio.llm.messages import Reply
from spio.llm_agent.prompter import Prompt, Prompter
from spio.llm_agent.sharing import Sharing
from spio.runtime.errors import InputError
from spio.search.lab import Lab

Call = Future[Reply]

_REFUSAL_SECONDS = 2.0  # a provider rejects a key or a model far sooner than it writes a plan


class Desk:
    def __init__(self, lab: Lab, folder: Path) -> None:
        self.lab = lab
        settings, caps = lab.settings.llm, lab.settings.budget
        with lab.budget.paused():  # importing an SDK takes seconds
            self._llm = connect(
                settings, journal=lab.journal, tokens=caps.tokens, usd=caps.usd, folder=folder
            )
        self.sharing = Sharing(settings.share, lab.task, lab.table, lab.profile)
        self.prompter = Prompter(self.sharing, lab.metric.from_loss, lab.table.weights is not None)
        self.memory: list[str] = []  # errors and fixes, as the LLM may see them
        self._unproven = settings.provider in ("anthropic", "openai")
        self.answering = True

    @property
    def open(self) -> bool:
        """Whether a call could still be answered, and its answer be used."""
        return self.answering and self.lab.left > 0

    def send(
        self, template: str, key: str, about: Mapping[str, Any] | None = None, **values: Any
    ) -> Call:
        prompt = self.prompter.prompt(template, self.lab.context(), **values)
        call: Call = Future()
        # A daemon, so that Ctrl-C never waits for a provider.
        threading.Thread(target=self._call, args=(call, prompt, key, about), daemon=True).start()
        if self._unproven:
            self._unproven = False
            with self.lab.budget.paused():
                wait([call], _REFUSAL_SECONDS)
            if call.done() and isinstance(error := call.exception(), InputError):
                raise error
        return call

    def wait(self, call: Call) -> Reply | None:
        """None, after a warning, if there is no answer. Wrong settings raise InputError."""
        try:
            with self.lab.budget.paused():
                return call.result()
        except Exhausted as error:
            self.stop(str(error))
        except Unavailable as error:
            self.lab.journal.warn(f"A call to the LLM failed: {error}. The run went on without it.")
        return None

    def ask(
        self, template: str, key: str, about: Mapping[str, Any] | None = None, **values: Any
    ) -> Reply | None:
        return self.wait(self.send(template, key, about, **values)) if self.open else None

    def stop(self, reason: str) -> None:
        if self.answering:
            self.answering = False
            self.lab.journal.warn(
                f"The LLM was asked no more: {reason}. The run went on with the plans it had."
            )

    def close(self) -> None:
        self.answering = False
        self._llm.close()

    def _call(self, call: Call, prompt: Prompt, key: str, about: Mapping[str, Any] | None) -> None:
        try:
            try:
                reply = self._llm.ask(prompt.system, prompt.text, key=key, about=about)
            except TooLong:
                reply = self._llm.ask(prompt.system, prompt.short, key=key, about=about)
        except BaseException as error:  # raised again by whoever waits
            call.set_exception(error)
        else:
            call.set_result(reply)
