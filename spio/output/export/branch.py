"""Commits a folder on a new branch, leaving the working tree, index and current branch alone."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from spio.runtime.errors import InputError

# Set while a git hook runs, these would aim the commands at another repository or index.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_NOBODY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "SPIO"), ("EMAIL", "spio@localhost"))
}


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def open(cls, path: Path) -> "Repository":
        given = cls(path.resolve())
        try:
            top = given._git("rev-parse", "--show-toplevel")
        except InputError as error:
            raise InputError(
                f"repo={path} must be a checked-out git repository, as `git init` or `git clone` "
                f"makes. {error}"
            ) from error
        return cls(Path(top).resolve())

    @property
    def knows_author(self) -> bool:
        return all(self._answer("var", f"GIT_{role}_IDENT") for role in ("AUTHOR", "COMMITTER"))

    def tracks(self, path: str) -> bool:
        """Whether the current commit has this file or folder."""
        return self._answer("rev-parse", "--verify", f"HEAD:{path}") is not None

    def has_folder(self, path: str) -> bool:
        return self._answer("cat-file", "-t", f"HEAD:{path}") == "tree"

    def new_branch(self, wanted: str | None, default: str) -> str:
        """The name asked for, which must be free; or `default`, numbered if that is taken."""
        if wanted is None:
            if self._has_branch(default.partition("/")[0]):  # git cannot have both a and a/b
                default = default.replace("/", "-")
            names = (default if number == 1 else f"{default}-{number}" for number in count(1))
            return next(name for name in names if not self._has_branch(name))
        if (
            wanted.startswith("-")
            or self._answer("check-ref-format", f"refs/heads/{wanted}") is None
        ):
            raise InputError(f"Git does not allow a branch named '{wanted}'. Try branch={default}.")
        if self._has_branch(wanted):
            raise InputError(f"The branch '{wanted}' exists already. Give another name as branch=.")
        return wanted

    def commit(self, folder: Path, place: str, branch: str, message: str) -> None:
        """Make `branch`: the current commit, with the files of `folder` at the path `place`."""
        head = self._answer("rev-parse", "--verify", "HEAD^{commit}")
        files = [f.relative_to(folder).as_posix() for f in sorted(folder.rglob("*")) if f.is_file()]
        listed = "".join(f"{folder.resolve() / file}\n" for file in files)
        blobs = self._git("hash-object", "-w", "--no-filters", "--stdin-paths", given=listed)
        entries = [
            f"100644 {blob}\t{place}/{file}\0"
            for blob, file in zip(blobs.split(), files, strict=True)
        ]
        with tempfile.TemporaryDirectory() as scratch:
            index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
            if head is not None:
                self._git("read-tree", head, env=index)
                earlier = self._git("ls-tree", "-rz", "--name-only", head, "--", place)
                gone = [f"0 {'0' * len(head)}\t{name}\0" for name in earlier.split("\0") if name]
                entries = [*gone, *entries]
            self._git("update-index", "-z", "--index-info", given="".join(entries), env=index)
            tree = self._git("write-tree", env=index)
        parents = [] if head is None else ["-p", head]
        author = {} if self.knows_author else _NOBODY
        commit = self._git("commit-tree", tree, *parents, given=message, env=author)
        self._git("update-ref", f"refs/heads/{branch}", commit, "")  # "": only if it is new

    def _has_branch(self, name: str) -> bool:
        ref = f"refs/heads/{name}"
        unborn = self._answer("symbolic-ref", "HEAD") == ref
        return unborn or self._answer("rev-parse", "--verify", ref) is not None

    def _answer(self, *arguments: str) -> str | None:
        try:
            return self._git(*arguments)
        except InputError:
            return None

    def _git(self, *arguments: str, given: str = "", env: Mapping[str, str] | None = None) -> str:
        environment = {key: value for key, value in os.environ.items() if key not in _INHERITED}
        try:
            done = subprocess.run(
                ["git", "--literal-pathspecs", "-C", str(self.root), *arguments],
                input=given.encode(errors="surrogateescape"),
                capture_output=True,
                env={**environment, **(env or {})},
            )
        except FileNotFoundError as error:
            raise InputError("git is not on the PATH: install it, or leave out repo=.") from error
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())
            raise InputError(f"git {arguments[0]} said: {said}")
        return done.stdout.decode(errors="surrogateescape").rstrip("\n")
