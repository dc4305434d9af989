"""How much memory this process may use."""

from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

# By the controllers of a line in /proc/self/cgroup, of which version 2 names none.
_LIMITS = {"": ("", "memory.max"), "memory": ("memory", "memory.limit_in_bytes")}


def total_memory(root: Path = Path("/")) -> int:
    """The machine's bytes, or a container's: the lowest limit of our cgroup and those above it."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError):  # only Linux has cgroups
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            group = PurePosixPath(path.lstrip("/"))
            for mount, name in (_LIMITS[key] for key in controllers.split(",") if key in _LIMITS):
                for folder in (group, *group.parents):
                    with suppress(OSError, ValueError):  # hidden from a container, or "max"
                        limit = root / "sys/fs/cgroup" / mount / folder / name
                        limits.append(int(limit.read_text()))
    return min(limits)
