"""Loads a plan's source as a module, so that its classes pickle by name and never by value."""

import hashlib
import linecache
import sys
import threading
from types import ModuleType

_LOCK = threading.RLock()


def module_name(code: str) -> str:
    return "spio_plan_" + hashlib.sha256(code.encode()).hexdigest()[:16]


def load_plan(code: str) -> ModuleType:
    """Execute `code`, once a process, as a module named by its content."""
    name = module_name(code)
    with _LOCK:
        if name not in sys.modules:
            file = f"<{name}>"
            linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
            module = sys.modules[name] = ModuleType(name)
            try:
                exec(compile(code, file, "exec", dont_inherit=True), module.__dict__)
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]
