"""Calls to the LLM: they go out in the background, and waiting for them costs no budget."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spio.core.budget import Budget
from spio.core.journal import Journal
from spio.core.settings import Settings
from spio.core.settings.llm import HOSTED
from spio.harness.evaluator import Evaluator
from spio.llm.client import connect
from spio.llm.messages import Exhausted, Reply, Unavailable
from spio.llm_agent.confinement import require_confinement
from spio.llm_agent.prompter import Prompt, Prompter
from spio.llm_agent.sharing import Sharing
from spio.modules.agent import Context
from spio.runtime.errors import InputError

Call = Future[Reply]

_REFUSAL_SECONDS = 2.0  # a provider rejects a key or a model far sooner than it writes a plan
_USELESS_TURNS = 3


class Conversation:
    def __init__(
        self,
        settings: Settings,
        context: Context,
        evaluator: Evaluator,
        budget: Budget,
        journal: Journal,
        folder: Path,
    ) -> None:
        """Raises InputError if the LLM cannot be used, or its code cannot be confined."""
        self.settings, self.budget, self.journal = settings, budget, journal
        llm, caps = settings.llm, settings.budget
        confinement = require_confinement(settings, journal, folder)
        with budget.paused():  # importing an SDK takes seconds
            self._llm = connect(
                llm, journal=journal, tokens=caps.tokens, usd=caps.usd, folder=folder
            )
        journal.append("confinement", description=confinement)
        self.sharing = Sharing(llm.share, context.task, evaluator.trainer.table, context.profile)
        self.prompter = Prompter(self.sharing, evaluator, settings.data)
        self.memory: list[str] = []  # errors and fixes, as the LLM may see them
        self.answering = True
        self._useless = 0  # turns that gave nothing to run
        self._unproven = llm.provider in HOSTED
        if self.left(context) <= 0:
            self.stop("budget.seconds had run out before its first call")

    def left(self, context: Context) -> float:
        return context.time.deadline - self.budget.spent

    def open(self, context: Context) -> bool:
        """Whether a call could still be answered, and its answer be used."""
        return self.answering and self.left(context) > 0

    def send(self, context: Context, template: str, key: str, **values: Any) -> Call:
        """The value `about` is recorded with the reply, to say what a replayed one answered."""
        prompt = self.prompter.prompt(template, context, **values)
        call: Call = Future()
        # A daemon, so that Ctrl-C never waits for a provider.
        arguments = call, prompt, key, values.get("about")
        threading.Thread(target=self._call, args=arguments, daemon=True).start()
        if self._unproven:
            self._unproven = False
            with self._waiting():
                wait([call], _REFUSAL_SECONDS)
            if call.done() and isinstance(error := call.exception(), InputError):
                raise error
        return call

    def wait(self, call: Call) -> Reply | None:
        """None, after a warning, if there is no answer. Wrong settings raise InputError."""
        try:
            with self._waiting():
                return call.result()
        except Exhausted as error:
            self.stop(str(error))
        except Unavailable as error:
            self.journal.warn(f"A call to the LLM failed: {error}. The run went on without it.")
        return None

    def ask(self, context: Context, template: str, key: str, **values: Any) -> Reply | None:
        return (
            self.wait(self.send(context, template, key, **values)) if self.open(context) else None
        )

    def useless(self, why: str) -> None:
        """Note a turn that gave nothing to run. Time is not kept for an LLM that has shown none."""
        self.journal.warn(f"{why} The run went on without it.")
        self._useless += 1
        if self._useless == _USELESS_TURNS:
            self.stop(f"{_USELESS_TURNS} of its turns had given nothing to run")

    def stop(self, reason: str) -> None:
        if self.answering:
            self.answering = False
            self.journal.warn(
                f"The LLM was asked no more: {reason}. The run went on with the plans it had."
            )

    def close(self) -> None:
        self.answering = False
        self._llm.close()

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        start = time.monotonic()
        try:
            with self.budget.paused():
                yield
        finally:
            self.journal.append("llm_wait", seconds=round(time.monotonic() - start, 3))

    def _call(self, call: Call, prompt: Prompt, key: str, about: dict[str, Any] | None) -> None:
        try:
            reply = self._llm.ask(
                prompt.system,
                prompt.text,
                key=key,
                about=about,
                fixed=prompt.fixed,
                short=prompt.short,
            )
        except BaseException as error:  # raised again by whoever waits
            call.set_exception(error)
        else:
            call.set_result(reply)
