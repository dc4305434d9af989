"""Confines a worker before it runs generated code: Landlock for files, seccomp for the rest.

The worker itself sets the limits on memory and time and starts with a scrubbed environment;
this module makes those limits stick. See docs/confinement.md.
"""

import ctypes
import errno
import os
import site
import sys
import sysconfig
from collections.abc import Sequence
from functools import cache
from pathlib import Path

UNCONFINED = "none"

# Not all of /usr, where containers keep applications and their data, and not all of /proc, where
# the parent's environment is.
_SYSTEM_READS = (
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/usr/share/zoneinfo",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/dev/urandom",
    "/proc/self",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup",
)

_DENIED_CALLS = {
    "the network": "socket socketpair connect bind listen io_uring_setup",
    "new processes": "fork vfork execve execveat setsid setpgid unshare setns",
    "other processes": "ptrace process_vm_readv process_vm_writev pidfd_open pidfd_getfd "
    "pidfd_send_signal tkill rt_sigqueueinfo rt_tgsigqueueinfo setpriority ioprio_set",
    "changes to files that Landlock does not see": "chmod fchmod fchmodat chown fchown lchown "
    "fchownat utime utimes utimensat futimesat truncate setxattr lsetxattr fsetxattr removexattr "
    "lremovexattr fremovexattr open_by_handle_at",
    "memory that is shared or uncounted": "memfd_create shmget shmat msgget msgsnd msgrcv semget "
    "mq_open",
    "the kernel's keys and probes": "keyctl add_key request_key bpf perf_event_open userfaultfd",
}
# Older libseccomp lacks these names. The numbers are the same on every architecture.
_DENIED_NUMBERS = {"fchmodat2": 452, "setxattrat": 463, "removexattrat": 466, "file_setattr": 469}
_OPENAT2 = 437

_ACCESS_MODE = 3  # open's two bits for it; with both set, it neither reads nor writes
_CLONE_THREAD = 0x10000
_MAP_SHARED_ANONYMOUS = 0x21
_PR_SET_PDEATHSIG = 1
_CAPABILITY_VERSION = 0x20080522
_CAP_DAC_READ_SEARCH = 1 << 2
_LARGEST_FILE = 8 * 2**30


def available() -> str | None:
    """The confinement that this machine gives, in words, or None if it gives none."""
    if obstacle():
        return None
    from py_landlock import get_abi_version

    return (
        f"Landlock (ABI {get_abi_version()}) and seccomp: no network, no new processes, "
        "reads of the Python installation only, writes to a scratch folder only"
    )


@cache
def obstacle() -> str | None:
    """Why this machine gives no confinement, or None if it does. Half of it counts as none."""
    if sys.platform != "linux":
        return "confinement needs Linux"
    try:
        import py_landlock
        import pyseccomp
    except (ImportError, RuntimeError, OSError) as error:
        return f"py-landlock, pyseccomp or the system's libseccomp is missing ({error})"
    try:
        py_landlock.get_abi_version()
    except (py_landlock.LandlockError, OSError) as error:
        return f"the kernel gives no Landlock, which needs Linux 5.13 or later ({error})"
    if pyseccomp.get_api() < 2:
        return "the kernel gives no seccomp filters"
    return None


def confine(scratch: Path, reads: Sequence[Path] = ()) -> str:
    """Confine this process for good, and say how. Earlier threads keep their file access."""
    description = available()
    if description is None:
        return UNCONFINED
    _work_alone()
    _fix_limits()
    _restrict_files(scratch, reads)
    _drop_capabilities()
    _restrict_calls()
    return description


def readable(path: Path) -> bool:
    """Whether confined code could read this, as it can whatever lies among the libraries."""
    folders = (*map(Path, _SYSTEM_READS), *library_folders())
    return any(path.resolve().is_relative_to(folder) for folder in folders)


@cache
def library_folders() -> set[Path]:
    """Where imports come from. Not sys.path, which holds the user's working folder."""
    paths = sysconfig.get_paths()
    names = [paths[key] for key in ("stdlib", "platstdlib", "purelib", "platlib")]
    names += [os.path.join(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix)]
    names += site.getsitepackages()
    names += [name for name in sys.path if name.endswith(("site-packages", "dist-packages"))]
    package = Path(__file__).parents[1]
    parts = [package / part for part in ("modules", "ensembles")]  # links, in a checkout
    return {folder.resolve() for folder in (*map(Path, names), package, *parts)}


def _work_alone() -> None:
    """Have `n_jobs` run in sequence. joblib's pools need /dev/shm, which all folds would share."""
    from joblib.parallel import SequentialBackend, register_parallel_backend

    for name in ("loky", "multiprocessing", "threading"):
        register_parallel_backend(name, SequentialBackend)
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # or joblib starts a process to count the cores
    sys.dont_write_bytecode = True


def _fix_limits() -> None:
    import resource

    memory, _ = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    size, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
    size = _LARGEST_FILE if size == resource.RLIM_INFINITY else size
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def _restrict_files(scratch: Path, reads: Sequence[Path]) -> None:
    from py_landlock import AccessFs, Landlock

    rules = Landlock(strict=False)
    for path in (*map(Path, _SYSTEM_READS), *library_folders(), *reads):
        if os.path.isdir(path):
            rules.allow_read(path)
        elif os.path.exists(path):
            rules.add_path_rule(path, access=AccessFs.READ_FILE)
    rules.add_path_rule(os.devnull, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE)
    rules.allow_read_write(scratch).add_path_rule(scratch, access=AccessFs.REFER).apply()


def _drop_capabilities() -> None:
    """Root could raise its own limits. It may still read another user's Python installation."""
    libc = ctypes.CDLL(None, use_errno=True)
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0)
    held = (ctypes.c_uint32 * 6)()
    if libc.capget(header, held) == 0:
        kept = held[0] & _CAP_DAC_READ_SEARCH
        if libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)) == 0:
            return
    raise OSError(ctypes.get_errno(), "could not drop the worker's capabilities")


def _restrict_calls() -> None:
    import pyseccomp as seccomp

    def known(name: str) -> bool:  # ARM has no fork, chmod or open
        return bool(seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0)

    deny = seccomp.ERRNO(errno.EPERM)
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    rules.set_attr(seccomp.Attr.CTL_TSYNC, 1)
    for name in filter(known, " ".join(_DENIED_CALLS.values()).split()):
        rules.add_rule(deny, name)
    for number in _DENIED_NUMBERS.values():
        rules.add_rule(deny, number)
    # Threads stay possible. A filter cannot read clone3's flags; libc then falls back on clone.
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    rules.add_rule(deny, "clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_THREAD, 0))
    for name in ("kill", "tgkill"):  # Landlock scopes signals only from ABI 6
        rules.add_rule(deny, name, seccomp.Arg(0, seccomp.NE, os.getpid()))
    rules.add_rule(deny, "prlimit64", seccomp.Arg(0, seccomp.NE, 0))
    rules.add_rule(deny, "prctl", seccomp.Arg(0, seccomp.MASKED_EQ, 0xFFFFFFFF, _PR_SET_PDEATHSIG))
    shared = seccomp.Arg(3, seccomp.MASKED_EQ, _MAP_SHARED_ANONYMOUS, _MAP_SHARED_ANONYMOUS)
    rules.add_rule(deny, "mmap", shared)  # RLIMIT_DATA does not count such memory
    # Before ABI 3, Landlock lets O_TRUNC empty a file that is not opened for writing.
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), _OPENAT2)  # whose flags a filter cannot read
    for name, flags in (("open", 1), ("openat", 2)):
        for mode in (os.O_RDONLY, _ACCESS_MODE) if known(name) else ():
            mask, emptying = _ACCESS_MODE | os.O_TRUNC, mode | os.O_TRUNC
            rules.add_rule(deny, name, seccomp.Arg(flags, seccomp.MASKED_EQ, mask, emptying))
    rules.load()
