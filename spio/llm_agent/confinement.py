"""Whether an LLM's code may run on this machine."""

from pathlib import Path

from spio.core.journal import Journal
from spio.core.settings import Settings
from spio.runtime.errors import InputError
from spio.workers import confine


def require_confinement(settings: Settings, journal: Journal, folder: Path) -> str:
    """The confinement in words. Raises InputError if there is none, unless that is allowed."""
    if (description := confine.available()) is None:
        if not settings.llm.unconfined:
            raise InputError(
                f"An LLM's code cannot be confined here: {confine.obstacle()}. It would run "
                "with your rights, files and network. To allow that, add llm.unconfined=true."
            )
        journal.warn(f"The LLM's code ran unconfined: {confine.obstacle()}.")
        return confine.UNCONFINED
    for file in (settings.data.path, str(folder)):
        if file and confine.readable(Path(file).expanduser()):
            journal.warn(f"{file} lies among the libraries, where the LLM's code can read it.")
    return description
