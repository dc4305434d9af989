"""The command line: finds the command, runs it, and turns its ending into an exit status."""

import errno
import gc
import io
import os
import signal
import sys
import time
from importlib import import_module
from pathlib import Path

from spio.core import __version__
from spio.output.terminal import complain
from spio.runtime.errors import InputError, PlanError
from spio.runtime.phrases import did_you_mean
from spio.runtime.source import declared

# Until here the interpreter only computed. A process's age would also count whatever the shell
# did before it exec'ed us.
_started = time.monotonic() - min(time.process_time(), 0.25)

COMMANDS = {
    "fit": "Search for the best pipelines for a table, and save the model",
    "predict": "Predict new rows",
    "evaluate": "Score a model on labelled rows",
    "threshold": "Find the threshold that gives a precision or a recall",
    "drift": "Tell whether new rows differ from the training rows, with no labels",
    "refit": "Train a run's pipelines on newer rows, and compare the two models",
    "try": "Measure one plan of yours on a run's best pipeline",
    "report": "Write a run's report.html in full",
    "explain": "Show which columns matter, or why one row got its prediction",
    "export": "Write a run as a folder of code that works without spio",
    "audit": "Run the validators on any pipeline",
    "episodes": "Run an LLM agent through the GRACE-DS environment",
    "bench": "Sweep tables, variants and seeds",
}

HELP = "\n".join(
    [
        "usage: spio COMMAND [KEY=VALUE ...]\n",
        "AutoML for tables. To try it on a table that comes with it: spio fit\n",
        *(f"  {name:<11}{what}" for name, what in COMMANDS.items()),
        "\n`spio COMMAND --help` lists a command's keys; `spio --version` prints the version.",
    ]
)


def seconds_since_start() -> float:
    return time.monotonic() - _started


def main() -> int:
    """Runs as a whole process; `dispatch` is the part that can be called from Python."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # A scheduler's polite stop saves the model, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # `python -m spio` finds a metric or validator in the working folder; so should `spio`.
    sys.path.append(os.getcwd())
    # Our workers and threads use the cores; a pool of BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(20_000)  # importing the libraries makes many objects and no garbage
    status = dispatch(sys.argv[1:], _started)
    gc.freeze()  # or exiting walks every object that the libraries made
    return status


def dispatch(arguments: list[str], started: float | None = None) -> int:
    """A budget counts from `started`, or else from this call."""
    global _started
    _started = time.monotonic() if started is None else started
    try:
        status = _run(arguments)
        sys.stdout.flush()
        return status
    except InputError as error:
        complain(str(error))
        return 2
    except KeyboardInterrupt:
        complain("Interrupted.")
        return 130
    except BrokenPipeError:  # such as `spio predict ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        complain(_system_message(error, arguments[0]))
    except MemoryError:
        complain("Out of memory. Try fewer rows or columns, or a smaller `jobs`.")
    except PlanError as error:
        complain(str(error))
    return 1


def _run(arguments: list[str]) -> int:
    name, *overrides = arguments or ["--help"]
    if name == "help" and overrides:
        return _run([overrides[0], "--help"])
    if name in ("-h", "--help", "help", "--version"):
        print(f"spio {__version__}" if name == "--version" else HELP)
        return 0
    if name not in COMMANDS:
        hint = did_you_mean(name, COMMANDS) or f" Start with one of: {', '.join(COMMANDS)}."
        raise InputError(f"Unknown command '{name}'.{hint}")
    if {"-h", "--help"} & set(overrides):
        # Read, not imported: a command's libraries take seconds to load.
        source = Path(__file__).with_name("commands").joinpath(f"{name}.py").read_text("utf-8")
        print(declared(source)["HELP"].strip("\n"))
        return 0
    return int(import_module(f"spio.cli.commands.{name}").run(overrides))


def _system_message(error: OSError, command: str) -> str:
    where = f" ({error.filename})" if error.filename else ""
    if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"{error.strerror or error}{where}."
    again = "again with resume=true and the same out=" if command == "fit" else "it again"
    return (
        f"Cannot write{where}: {error.strerror}. Make room on that disk and in the temporary "
        f"folder, then run {again}."
    )
