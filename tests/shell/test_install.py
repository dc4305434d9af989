"""What pip installs is whole, claims only the name `spio`, and works away from the checkout."""

import os
import shutil
import site
import subprocess
import sys
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MAPPED = ("conf", "datasets", "ensembles", "modules")

pytestmark = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tracked():
    return run("git", "ls-files", "-z", cwd=ROOT).split("\0")[:-1]


def shipped():
    """The tracked files that an install needs, by their place in it."""
    names = [name for name in tracked() if name.split("/")[0] in ("spio", *MAPPED)]
    links = {f"spio/{name}" for name in MAPPED}
    return {name if name.startswith("spio/") else f"spio/{name}" for name in names} - links


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The tracked files as they are now, committed in a repository of their own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in tracked():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "--force", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run("git", *identity, *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from the source archive, so that it tests that too."""
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--no-isolation", "-o", folder, repository, cwd=folder)
    return next(folder.glob("*.whl"))


def test_every_package_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    packages = {".".join(Path(name).parent.parts) for name in shipped() if name.endswith(".py")}
    assert packages - set(listed) == set()


@pytest.mark.slow
def test_the_wheel_holds_the_tracked_files_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == shipped()


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_fits_beside_the_users_own_modules_and_conf(source, wheel, repository, tmp_path):
    venv.create(tmp_path / "env")
    programs = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    python = programs / "python"
    packages = run(
        python, "-c", "import sysconfig as s; print(s.get_path('purelib'))", cwd=tmp_path
    )
    # Lends this environment's libraries, but not its .pth files, which lead to the checkout.
    Path(packages.strip(), "libraries.pth").write_text("\n".join(site.getsitepackages()))
    what = wheel if source == "wheel" else f"git+{repository.as_uri()}"
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed"]
    run(python, "-m", "pip", "install", *options, what, cwd=tmp_path)

    project = tmp_path / "project"
    for name in MAPPED:
        (project / name / "optimizer").mkdir(parents=True)
        (project / name / "__init__.py").write_text("raise SystemExit('not for spio to import')")
    (project / "conf" / "optimizer" / "s.yaml").write_text("name: not for spio to read")
    where = run(python, "-c", "import spio.modules; print(spio.modules.__file__)", cwd=project)
    assert Path(where.strip()).is_relative_to(packages.strip())
    spio = [python, "-m", "spio"] if source == "wheel" else [programs / "spio"]
    keys = ["optimizer=s", "search.rounds=1", "modules.candidates=0", "out=run"]
    assert "Validation roc_auc: 0.9" in run(*spio, "fit", *keys, cwd=project)
    assert (project / "run" / "report.html").is_file()
