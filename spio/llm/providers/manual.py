"""For those who cannot call an API: each prompt is a file, and so is its reply."""

import sys
import threading
from pathlib import Path

from spio.llm.messages import Exhausted, Reply, Request, estimated_reply
from spio.runtime.atomic import write_atomically
from spio.runtime.errors import InputError

_POLL_SECONDS = 0.2


class ManualProvider:
    model: str | None = None
    billed = False

    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot make the folder {folder} for prompts ({error.strerror}). Set llm.folder."
            ) from None
        self._folder = folder
        self._closed = threading.Event()

    def send(self, request: Request) -> Reply:
        prompt, reply = (self._folder / f"{request.key}.{part}.md" for part in ("prompt", "reply"))
        stop = self._folder / "STOP"
        if not reply.exists():
            write_atomically(prompt, f"{request.system}\n\n{request.prompt}\n")
            print(
                f"Waiting for you: give {prompt} to an LLM and save its answer as {reply} "
                f"(or create {stop} to go on without).\n",
                end="",  # one write, since other threads print too
                file=sys.stderr,
                flush=True,
            )
        before = None
        # The same text twice running means that the editor has finished writing.
        while (text := _text_of(reply)) != before or not text:
            if not text and stop.exists():
                raise Exhausted(f"the file {stop.name} was created")
            if self._closed.wait(_POLL_SECONDS):
                raise Exhausted("the run has ended")
            before = text
        return estimated_reply(request, text)

    def close(self) -> None:
        self._closed.set()


def _text_of(file: Path) -> str:
    try:
        data = file.read_bytes()
    except OSError:  # not there yet, or still locked by the editor
        return ""
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return data.decode(encoding, errors="replace").strip()
